/** The types by which a plugin's declared columns and settings give its functions their types. */

import type { Column } from "./columns.ts";
import type { JSON_NULL, Json } from "./json.ts";
import type { Interval, Timestamp } from "./time.ts";

interface Read {
  bool: boolean;
  int16: number;
  int32: number;
  int64: bigint;
  float32: number;
  float64: number;
  /** Decimal digits, `NaN`, `Infinity` or `-Infinity`. */
  numeric: string;
  text: string;
  bytes: Uint8Array;
  uuid: string;
  /** Midnight in UTC. */
  date: Timestamp;
  /** Microseconds since midnight. */
  time: number;
  /** The wall clock's time, read with the `getUTC…` methods. */
  timestamp: Timestamp;
  timestamptz: Timestamp;
  interval: Interval;
  json: Json | typeof JSON_NULL;
  /** Zeros and ones. */
  bits: string;
}

/** What may be written, where that is more than what is read. */
interface Written {
  int16: number | bigint;
  int32: number | bigint;
  int64: number | bigint;
  numeric: string | number | bigint;
  date: Date;
  timestamp: Date;
  timestamptz: Date;
  interval: { months?: number; days?: number; microseconds?: number | bigint };
  json: unknown;
}

type Scalar = keyof Read;

export type TypeName = Scalar | `${Scalar}[]`;

/** What a column of a type holds. */
export type Value<T extends TypeName = TypeName> =
  null | (T extends Scalar ? Read[T] : T extends `${infer Item extends Scalar}[]` ? (Read[Item] | null)[] : never);

type WrittenScalar<T extends Scalar> = null | (T extends keyof Written ? Written[T] : Read[T]);

/** What a plugin may give for a column of a type. */
export type Result<T extends TypeName> = T extends Scalar
  ? WrittenScalar<T>
  : T extends `${infer Item extends Scalar}[]`
    ? null | readonly WrittenScalar<Item>[] | ReadonlySet<WrittenScalar<Item>>
    : never;

export type Fields = Readonly<Record<string, TypeName>>;

/** Columns with their types, which are then checked, or only their names. */
export type Reads = Fields | readonly string[];

/** One row's values, by column. */
export type Row<R extends Reads = Fields> = R extends Fields
  ? { -readonly [Name in keyof R]: Value<R[Name]> }
  : R extends readonly string[]
    ? Record<R[number], Value>
    : never;

export type Columns<R extends Reads> = { [Name in keyof Row<R>]: Column<Row<R>[Name]> };

export type Results<O extends Fields> = { [Name in keyof O]: Result<O[Name]> };

/** For each setting its default, or `String`, `Number`, `Boolean`, `Array` or `Object` if it must be given. */
export type Defaults = Readonly<Record<string, unknown>>;

export type Settings<D extends Defaults> = { readonly [Name in keyof D]: Setting<D[Name]> };

type Setting<D> = D extends StringConstructor
  ? string
  : D extends NumberConstructor
    ? number
    : D extends BooleanConstructor
      ? boolean
      : D extends ArrayConstructor | never[]
        ? unknown[]
        : D extends ObjectConstructor
          ? Record<string, unknown>
          : D extends null
            ? unknown
            : D extends (infer Item)[]
              ? Setting<Item>[]
              : D;
