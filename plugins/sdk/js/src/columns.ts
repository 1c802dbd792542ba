/** What a plugin reads: rows and columns. */

import { AtRow, eachRow, unknown } from "./errors.ts";
import { read, type Raw } from "./layouts.ts";
import { load, named, type Type } from "./types.ts";
import type { Batch, Field } from "./wire.ts";

/** One column of a batch. */
export interface Column<T> extends Iterable<T> {
  readonly length: number;
  /** A value or null for each row. */
  readonly values: readonly T[];
  /** Gives `make(value)` for each row, but calls it only once for a value that rows share. */
  map<R>(make: (value: T) => R): R[];
}

export class DecodedColumn implements Column<unknown> {
  readonly #type: Type;
  readonly #raws: Raw[];
  readonly #keys: number[] | null;
  #values: unknown[] | undefined;

  constructor(type: Type, { raws, keys }: ReturnType<typeof read>) {
    this.#type = type;
    this.#raws = raws;
    this.#keys = keys;
  }

  get length(): number {
    return (this.#keys ?? this.#raws).length;
  }

  get raws(): Raw[] {
    const raws = this.#raws;
    return this.#keys?.map((key) => raws[key]) ?? raws;
  }

  /** Each row has an object of its own, which a plugin may change. */
  get values(): unknown[] {
    if (this.#values) return this.#values;
    const [type, raws] = [this.#type, this.raws];
    return (this.#values = type.load ? eachRow(raws.length, (row) => load(type, raws[row])) : raws);
  }

  map<R>(make: (value: unknown) => R): R[] {
    const [type, raws, keys] = [this.#type, this.#raws, this.#keys];
    const slots = keys ?? raws;
    const known = new Map<Raw, R>();
    const results: R[] = [];
    let row = 0;
    try {
      for (const end = slots.length; row < end; row++) {
        // A Map would take -0 for 0.
        const slot = !keys && Object.is(slots[row], -0) ? "-0" : slots[row];
        let result = known.get(slot);
        if (result === undefined) known.set(slot, (result = make(load(type, raws[keys ? keys[row] : row]))));
        results[row] = result;
      }
    } catch (error) {
      throw new AtRow(row, error);
    }
    return results;
  }

  [Symbol.iterator](): Iterator<unknown> {
    return this.values[Symbol.iterator]();
  }
}

export type AnyRow = Record<string, unknown>;

/** A batch, decoded. */
export interface Table {
  length: number;
  columns: Map<string, DecodedColumn>;
}

export function decode(fields: Field[], batch: Batch): Table {
  const buffers = [...batch.columns];
  const columns = fields.map(({ name, typeName }) => {
    const type = named(typeName);
    return [name, new DecodedColumn(type, read(type.layout, buffers))] as const;
  });
  return { length: batch.rows, columns: new Map(columns) };
}

export function columnOf(table: Table, name: string): DecodedColumn {
  const column = table.columns.get(name);
  if (!column) throw new Error(unknown("column", name, table.columns.keys()));
  return column;
}

/** Makes objects with given columns. Reading any other throws, where a misspelt name would give `undefined`. */
export class Shape {
  readonly names: string[];
  readonly #maker: (...columns: unknown[][]) => (row: number) => AnyRow;

  constructor(names: string[]) {
    this.names = names;
    const guard = new Proxy(Object.prototype, {
      get(target, name, receiver): unknown {
        if (typeof name === "symbol" || name in target || name === "toJSON") return Reflect.get(target, name, receiver);
        throw new TypeError(unknown("column", name, names));
      },
    });
    // An object literal is several times faster than assigning in a loop. Names enter it only as JSON strings.
    const members = names.map((name, at) => `[${JSON.stringify(name)}]: c${String(at)}[row]`);
    const parameters = names.map((_, at) => `c${String(at)}`);
    const source = `return (${parameters.join()}) => (row) => ({ __proto__: guard, ${members.join()} })`;
    // eslint-disable-next-line @typescript-eslint/no-implied-eval
    this.#maker = (new Function("guard", source) as (guard: object) => () => () => AnyRow)(guard);
  }

  /** The function from a row's number to the row. */
  rows(table: Table): (row: number) => AnyRow {
    return this.#maker(...this.names.map((name) => columnOf(table, name).values));
  }

  columns(table: Table): AnyRow {
    return this.#maker(...this.names.map((name) => [columnOf(table, name)]))(0);
  }
}
