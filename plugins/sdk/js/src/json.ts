/** JSON whose numbers survive. */

import { kindOf } from "./errors.ts";

// TypeScript does not yet describe these parts of JSON.
const exact = JSON as unknown as {
  rawJSON(text: string): unknown;
  parse(text: string, reviver: (key: string, value: unknown, context: { source?: string }) => unknown): unknown;
};

export type Json = null | boolean | number | JsonNumber | string | Json[] | { [key: string]: Json };

/** A whole JSON document that is `null`, since null there means SQL's null. Within a document, null is null. */
export const JSON_NULL: unique symbol = Symbol("JSON null");

/** A number in JSON that a JavaScript number would change, such as a 19-digit id. It is written back as it was. */
export class JsonNumber {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }

  /** The nearest JavaScript number. */
  valueOf(): number {
    return Number(this.text);
  }

  toString(): string {
    return this.text;
  }

  toJSON(): unknown {
    return exact.rawJSON(this.text);
  }
}

/** Any number of up to 15 digits with a short exponent is safe, and most documents hold no other. */
const LONG_NUMBER = /\d(?:[\d.]{15}|[eE][+-]?\d{3})/;

export function parseJson(text: string): unknown {
  return (LONG_NUMBER.test(text) ? exact.parse(text, keepDigits) : JSON.parse(text)) ?? JSON_NULL;
}

function keepDigits(_key: string, value: unknown, { source = "" }: { source?: string }): unknown {
  return typeof value === "number" && digits(source) !== digits(String(value)) ? new JsonNumber(source) : value;
}

/** A number's significant digits. A number and its nearest double with the same digits have the same exponent too. */
function digits(number: string): string {
  const all = number.replace(/[eE].*|[-.]/g, "").replace(/^0+/, "");
  let end = all.length;
  while (all[end - 1] === "0") end--;
  return all.slice(0, end);
}

export function writeJson(value: unknown): string {
  return JSON.stringify(value, loseNothing);
}

/** Refuses what `JSON.stringify` would turn into null or `{}`. An undefined property is left out, as usual. */
function loseNothing(_key: string, value: unknown): unknown {
  switch (typeof value) {
    case "bigint":
      return exact.rawJSON(String(value));
    case "number":
      if (Number.isFinite(value)) return value;
      throw new RangeError("got a number that is not finite");
    case "object":
      if (!(value instanceof Map || value instanceof Set || value instanceof Promise)) return value;
      throw new TypeError(`got ${kindOf(value)}`);
    case "symbol":
    case "function":
      if (value === JSON_NULL) return null;
      throw new TypeError(`got ${kindOf(value)}`);
    default:
      return value;
  }
}
