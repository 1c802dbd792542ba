/** The parts of the web platform that plugins and their packages expect, and that QuickJS lacks. */

import { describe } from "./errors.ts";
import { decodeUtf8, encodeUtf8, fromByteString, toByteString } from "./text.ts";

export type Print = (bytes: Uint8Array) => void;

export function globals(stdout: Print, stderr: Print): object {
  const printer =
    (print: Print) =>
    (...values: unknown[]): void => {
      print(new Encoder().encode(`${format(values)}\n`));
    };
  const [out, error] = [printer(stdout), printer(stderr)];
  const console = { log: out, info: out, debug: out, warn: error, error, trace: error };
  return { console, TextEncoder: Encoder, TextDecoder: Decoder };
}

class Encoder {
  readonly encoding = "utf-8";

  encode(text = ""): Uint8Array {
    return fromByteString(encodeUtf8(text.toWellFormed()));
  }
}

/** Decodes whole UTF-8 texts, and is always `fatal`. */
class Decoder {
  readonly encoding = "utf-8";

  constructor(label = "utf-8") {
    if (!/^utf-?8$/i.test(label)) throw new RangeError("a plugin's TextDecoder reads only UTF-8");
  }

  decode(source: ArrayBuffer | ArrayBufferView = new Uint8Array()): string {
    const view = ArrayBuffer.isView(source) ? source : new Uint8Array(source);
    try {
      return decodeUtf8(toByteString(new Uint8Array(view.buffer, view.byteOffset, view.byteLength))).replace(
        /^\ufeff/,
        "",
      );
    } catch {
      throw new TypeError("the bytes are not UTF-8");
    }
  }
}

function format(values: unknown[]): string {
  const plain = (value: unknown): string => (typeof value === "string" ? value : show(value, 4));
  const [first, ...rest] = values;
  if (typeof first !== "string") return values.map(plain).join(" ");
  const start = first.replace(/%[sdifoOj]/g, (mark) => (rest.length ? plain(rest.shift()) : mark));
  return [start, ...rest.map(plain)].join(" ");
}

function show(value: unknown, depth: number): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "bigint") return `${String(value)}n`;
  if (typeof value === "function") return `[Function ${value.name}]`;
  if (typeof value !== "object" || value === null || value instanceof RegExp) return String(value);
  if (value instanceof Error) return describe(value);
  if (value instanceof Date) return Math.abs(+value) <= 8.64e15 || !isFinite(+value) ? value.toJSON() : String(+value);
  if (depth === 0) return "…";
  if (Symbol.iterator in value && !("next" in value)) {
    return `[${Array.from(value as Iterable<unknown>, (item) => show(item, depth - 1)).join(", ")}]`;
  }
  const members = Object.entries(value).map(([name, item]) => `${name}: ${show(item, depth - 1)}`);
  return members.length ? `{ ${members.join(", ")} }` : "{}";
}
