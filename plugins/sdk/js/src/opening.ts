/** Checks what a step asks for against what the host offers. */

import { Shape, decode, type AnyRow } from "./columns.ts";
import { Misuse, SettingsError, eachRow, kindOf, unknown } from "./errors.ts";
import { decodeMessagePack } from "./msgpack.ts";
import type { Defaults, Reads } from "./schema.ts";
import { named } from "./types.ts";
import type { Field, Request } from "./wire.ts";

/** For a declared type, the narrower ones that give the same JavaScript values. */
const WIDENS = new Map([
  ["int32", ["int16"]],
  ["float64", ["int16", "int32", "float32"]],
]);

export class Opening {
  readonly input: Map<string, string>;
  readonly #request: Request;
  readonly #settings: Map<string, unknown>;
  readonly #known = new Set<string>();

  constructor(request: Request) {
    this.#request = request;
    this.input = new Map(request.input.map(({ name, typeName }) => [name, typeName]));
    this.#settings = new Map(Object.entries(decodeMessagePack(request.settings) as object));
  }

  typeOf(name: string): string {
    const typeName = this.input.get(name);
    if (typeName === undefined) throw new SettingsError(unknown("input column", name, this.input.keys()));
    return typeName;
  }

  /** Without `reads`, a step reads every column. */
  shape(reads: Reads = [...this.input.keys()]): Shape {
    if (typeof reads !== "object") throw new Misuse("`reads` wants an array of names, or an object of their types");
    if (Array.isArray(reads)) {
      for (const name of reads as string[]) this.typeOf(name);
      return new Shape([...new Set<string>(reads)]);
    }
    for (const [name, wanted] of Object.entries(reads)) {
      named(wanted);
      const found = this.typeOf(name);
      if (found !== wanted && !WIDENS.get(wanted)?.includes(found)) {
        throw new SettingsError(`the input column \`${name}\` is ${found}, but the plugin reads it as ${wanted}`);
      }
    }
    return new Shape(Object.keys(reads));
  }

  settings(defaults: Defaults = {}): AnyRow {
    const entries = Object.entries(defaults).map(([name, fallback]) => {
      this.#known.add(name);
      if (!this.#settings.has(name)) {
        if (KINDS.has(fallback)) throw new SettingsError(`the setting \`${name}\` is missing`);
        if (!Array.isArray(fallback) || !KINDS.has(fallback[0])) return [name, fallback] as const;
        return [name, []] as const;
      }
      checkSetting(this.#settings.get(name), fallback, name);
      return [name, this.#settings.get(name)] as const;
    });
    return Object.fromEntries(entries);
  }

  refuseUnknownSettings(): void {
    for (const name of this.#settings.keys()) {
      if (!this.#known.has(name)) throw new SettingsError(unknown("setting", name, this.#known));
    }
  }

  get runsOrderedSteps(): boolean {
    return this.#request.extensions.some(([name]) => name === "host.ordered");
  }

  get lookups(): string[] {
    return this.#request.lookups.map(({ name }) => name);
  }

  lookup(name: string): AnyRow[] {
    const found = this.#request.lookups.find((lookup) => lookup.name === name);
    if (!found) throw new SettingsError(unknown("lookup", name, this.lookups));
    const shape = new Shape(found.fields.map((field) => field.name));
    return eachRow(found.data.rows, shape.rows(decode(found.fields, found.data)));
  }
}

const KINDS = new Map<unknown, string>([
  [String, "string"],
  [Number, "number"],
  [Boolean, "boolean"],
  [Array, "Array"],
  [Object, "Object"],
]);

const WORDS: Record<string, string | undefined> = {
  string: "a string",
  number: "a number",
  boolean: "true or false",
  Array: "a list",
  Object: "a table",
};

/** A setting must be of its default's kind, and the items of a list of the kind of the default's first. */
function checkSetting(value: unknown, example: unknown, path: string): void {
  const kind = KINDS.get(example) ?? kindOf(example);
  const words = WORDS[kind];
  if (words && kindOf(value) !== kind) throw new SettingsError(`the setting \`${path}\` must be ${words}`);
  if (Array.isArray(example) && Array.isArray(value)) {
    for (const [at, item] of value.entries()) checkSetting(item, example[0], `${path}[${String(at)}]`);
  }
}

export function fieldsOf(output: unknown): Field[] {
  if (kindOf(output) !== "Object") throw new Misuse('`output` wants names and types, such as { speed: "text" }');
  return Object.entries(output as Record<string, string>).map(([name, typeName]) => ({ name, typeName }));
}

/** Plain JavaScript has no compiler to catch a misspelt option, which would otherwise be ignored. */
export function checkOptions(options: object, functions: string[], others: string[]): void {
  const known = [...functions, ...others];
  for (const name of Object.keys(options)) {
    if (!known.includes(name)) throw new Misuse(unknown("option", name, known));
  }
  if (functions.filter((name) => typeof (options as AnyRow)[name] === "function").length !== 1) {
    throw new Misuse(`a step needs one function ${functions.map((name) => `\`${name}\``).join(" or ")}`);
  }
}
