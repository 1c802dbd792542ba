/** Turns exceptions into failures that a person can act on. */

import { originalStack } from "./stack.ts";
import type { Failure } from "./wire.ts";

/** Throw it while setting up to say that the settings, lookups or input do not suit the plugin. */
export class SettingsError extends Error {
  override name = "SettingsError";
}

/** The plugin gave the SDK something wrong. The message says it all, so no stack is shown. */
export class Misuse extends Error {}

/** Blames its cause on one row of the pushed batch. */
export class AtRow extends Error {
  readonly row: number;

  constructor(row: number, cause: unknown) {
    super("a row failed", { cause });
    this.row = row;
  }
}

/** Calls `make` for each row, and blames an exception on the row that raised it. */
export function eachRow<T>(length: number, make: (row: number) => T): T[] {
  const results: T[] = [];
  let row = 0;
  try {
    for (; row < length; row++) results[row] = make(row);
  } catch (error) {
    throw new AtRow(row, error);
  }
  return results;
}

/** Says that there is no such name, and what there is. */
export function unknown(what: string, name: string, known: Iterable<string>): string {
  return `there is no ${what} \`${name}\`; there are ${[...known].join(", ") || "none"}`;
}

/** What kind of value this is. Messages leave out the value itself, which may be private. */
export function kindOf(value: unknown): string {
  if (value === null) return "null";
  if (typeof value !== "object") return typeof value;
  return (Object.getPrototypeOf(value) as object | null)?.constructor.name ?? "Object";
}

/** `during` says which failures can be meant: row numbers count only for a pushed batch. */
export function toFailure(thrown: unknown, during: "open" | "rows" | "other"): Failure {
  let error = thrown;
  let row: number | undefined;
  while (error instanceof AtRow) [row, error] = [error.row, error.cause];
  if (during === "open" && error instanceof SettingsError)
    return { tag: "settings", val: error.message.toWellFormed() };
  const message = describe(error).toWellFormed();
  return during === "rows" && row !== undefined
    ? { tag: "row", val: { row, message } }
    : { tag: "other", val: message };
}

/** The message and the stack, and those of the first few causes. */
export function describe(error: unknown, causes = 4): string {
  if (error instanceof Misuse) return error.message;
  if (!(error instanceof Error)) {
    return typeof error === "object" && error !== null ? `a thrown ${kindOf(error)}, not an Error` : String(error);
  }
  const lines = [`${error.name}: ${error.message}`, ...originalStack(error.stack ?? "")];
  if (error.cause !== undefined && causes > 0) lines.push(`caused by ${describe(error.cause, causes - 1)}`);
  return lines.join("\n");
}
