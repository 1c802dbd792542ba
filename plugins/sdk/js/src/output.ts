/** Checks what a plugin yields, and packs it in batches of bounded size. */

import type { AnyRow } from "./columns.ts";
import { Misuse, kindOf, unknown } from "./errors.ts";
import { size, write, type Raw } from "./layouts.ts";
import { named, type Type } from "./types.ts";
import type { Batch, Field } from "./wire.ts";

export const MAX_ROWS = 8192;
/** A batch ends with the row that takes it past this size. */
export const MAX_BYTES = 4 << 20;

export class OutputColumn {
  readonly name: string;
  readonly typeName: string;
  readonly type: Type;

  constructor({ name, typeName }: Field) {
    this.name = name;
    this.typeName = typeName;
    this.type = named(typeName);
  }

  dump(value: unknown): Raw {
    if (value === null) return null;
    if (value === undefined)
      throw new Misuse(`there is no value for the output column \`${this.name}\`; null is allowed`);
    try {
      return this.type.dump(value);
    } catch (error) {
      const why = error instanceof Error ? error.message : String(error);
      throw new Misuse(`column \`${this.name}\` is ${this.typeName} and wants ${this.type.wanted}: ${why}`);
    }
  }
}

/** Gathers rows. Each is converted at once, so a plugin may go on to change what it yielded. */
export class Writer {
  readonly columns: OutputColumn[];
  length = 0;
  #raws: Raw[][];
  #bytes = 0;

  constructor(output: Field[]) {
    this.columns = output.map((field) => new OutputColumn(field));
    this.#raws = output.map(() => []);
  }

  /** Checks that a result is an object with nothing but output columns. */
  check(result: unknown): AnyRow {
    const columns = this.columns;
    const given = typeof result === "object" && result !== null ? Object.keys(result) : undefined;
    // A wrong name among as many is found when its column has no value.
    if (given?.length === columns.length) return result as AnyRow;
    const names = columns.map(({ name }) => name);
    if (!given || Array.isArray(result) || result instanceof Promise) {
      throw new Misuse(`got ${kindOf(result)}, not an object such as { ${names.join(", ")} }`);
    }
    const stranger = given.find((name) => !names.includes(name));
    if (stranger !== undefined) throw new Misuse(unknown("output column", stranger, names));
    return result as AnyRow;
  }

  /** Returns whether it is time to `take`. */
  add(result: unknown): boolean {
    return this.addAfter(NO_KEY, this.check(result));
  }

  /** Adds a row whose first columns are already raw. */
  addAfter(key: readonly Raw[], row: AnyRow): boolean {
    const columns = this.columns;
    for (let at = 0; at < columns.length; at++) {
      const raw = at < key.length ? key[at] : columns[at].dump(row[columns[at].name]);
      this.#raws[at].push(raw);
      this.#bytes += size(raw);
    }
    return ++this.length >= MAX_ROWS || this.#bytes >= MAX_BYTES;
  }

  take(): Batch {
    const columns = this.columns.flatMap((column, at) => write(column.type.layout, this.#raws[at]));
    const batch = { rows: this.length, columns };
    this.#raws = this.columns.map(() => []);
    this.length = this.#bytes = 0;
    return batch;
  }
}

const NO_KEY: readonly Raw[] = [];

/** Checks that there is a value for each row. */
export function listed(values: unknown, length: number, what: string): unknown[] {
  if (typeof values !== "object" || values === null || !(Symbol.iterator in values)) {
    throw new Misuse(`${what} wants a value for each row: got ${kindOf(values)}`);
  }
  const found = Array.isArray(values) ? (values as unknown[]) : [...(values as Iterable<unknown>)];
  if (found.length !== length)
    throw new Misuse(`${what} has ${String(found.length)} values for ${String(length)} rows`);
  return found;
}
