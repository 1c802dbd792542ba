/** Each column type: its layout, and the JavaScript values that its raw values stand for. */

import { Misuse, kindOf, unknown } from "./errors.ts";
import { parseJson, writeJson } from "./json.ts";
import { BINARY, BOOLEANS, SIXTEEN_BYTES, STRINGS, arrays, numbers, type Layout, type Raw } from "./layouts.ts";
import { fromByteString, toByteString } from "./text.ts";
import { Timestamp, epochMicroseconds, type Interval } from "./time.ts";

export interface Type {
  layout: Layout;
  /** What a plugin may write, in words. */
  wanted: string;
  /** Throws if the value does not fit. Never given null. */
  dump(value: unknown): Raw;
  /** Missing if the raw value is the native one. Never given null. */
  load?(raw: Raw): unknown;
}

export const DAY = 86_400_000_000n;

export function named(name: string): Type {
  const scalar = name.replace(/\[\]$/, "");
  if (!Object.hasOwn(SCALARS, scalar)) throw new Misuse(unknown("type", name, Object.keys(SCALARS)));
  return scalar === name ? SCALARS[scalar] : array(SCALARS[scalar]);
}

export function load(type: Type, raw: Raw): unknown {
  return raw !== null && type.load ? type.load(raw) : raw;
}

function mismatch(value: unknown): never {
  throw new TypeError(`got ${kindOf(value)}`);
}

function refuse(why: string): never {
  throw new RangeError(why);
}

function array(item: Type): Type {
  return {
    layout: arrays(item.layout),
    wanted: `an array, each item null or ${item.wanted}`,
    load: (raws: Raw[]) => raws.map((raw) => load(item, raw)),
    dump(value) {
      if (!Array.isArray(value) && !(value instanceof Set)) mismatch(value);
      return Array.from(value, (each) =>
        each === null ? null : item.dump(each === undefined ? mismatch(each) : each),
      );
    },
  };
}

function whole(value: unknown, bits: number): number | bigint {
  if (typeof value !== "number" && typeof value !== "bigint") mismatch(value);
  if (typeof value === "number" && !Number.isSafeInteger(value)) {
    refuse(Number.isInteger(value) ? "a number past 2^53 is not exact; use a bigint" : "the number is not whole");
  }
  // QuickJS can be wrong when it compares a negative bigint with a large number, so the two are never mixed.
  const limit = 2 ** (bits - 1);
  const fits = typeof value === "bigint" ? BigInt.asIntN(bits, value) === value : value >= -limit && value < limit;
  return fits ? value : refuse("the number is out of range");
}

function float(layout: Layout, round: (value: number) => number): Type {
  return {
    layout,
    wanted: "a number",
    dump(value) {
      if (typeof value !== "number") mismatch(value);
      return Number.isFinite(value) && !Number.isFinite(round(value)) ? refuse("the number is out of range") : value;
    },
  };
}

function matching(value: unknown, pattern: RegExp): string {
  if (typeof value !== "string") mismatch(value);
  return pattern.test(value) ? value : refuse("got a string of another form");
}

/** Dates and timestamps: a count of `unit` microseconds since 1970, whose extremes are the infinities. */
function moment(layout: Layout, wanted: string, unit: bigint, bits: bigint): Type {
  const [least, most] = [-(1n << (bits - 1n)), (1n << (bits - 1n)) - 1n];
  const narrow = bits === 64n ? BigInt : Number;
  return {
    layout,
    wanted,
    load(raw: number | bigint) {
      const count = BigInt(raw);
      return Timestamp.fromMicroseconds(count === most ? Infinity : count === least ? -Infinity : count * unit);
    },
    dump(value) {
      const at = value instanceof Date ? epochMicroseconds(value) : mismatch(value);
      if (typeof at === "number") return narrow(at > 0 ? most : at < 0 ? least : refuse("got an invalid Date"));
      if (at % unit) refuse("got one with a time of day");
      return at / unit > least && at / unit < most ? narrow(at / unit) : refuse("the time is out of range");
    },
  };
}

function loadInterval(raw: string): Interval {
  const view = new DataView(fromByteString(raw).buffer);
  return { months: view.getInt32(0, true), days: view.getInt32(4, true), microseconds: view.getBigInt64(8, true) };
}

function dumpInterval(value: unknown): string {
  if (kindOf(value) !== "Object") mismatch(value);
  const { months = 0, days = 0, microseconds = 0, ...rest } = value as Record<string, unknown>;
  for (const name in rest) refuse(`got one with \`${name}\``);
  const view = new DataView(new ArrayBuffer(16));
  view.setInt32(0, Number(whole(months, 32)), true);
  view.setInt32(4, Number(whole(days, 32)), true);
  view.setBigInt64(8, BigInt(whole(microseconds, 64)), true);
  return toByteString(new Uint8Array(view.buffer));
}

function loadUuid(raw: string): string {
  const hex = fromByteString(raw).toHex();
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-${hex.slice(12, 16)}-${hex.slice(16, 20)}-${hex.slice(20)}`;
}

function loadBits(raw: string): string {
  const digits = Array.from(raw.slice(1), (byte) => byte.charCodeAt(0).toString(2).padStart(8, "0")).join("");
  return digits.slice(0, digits.length - raw.charCodeAt(0));
}

function dumpBits(value: unknown): string {
  if (typeof value !== "string") mismatch(value);
  if (/[^01]/.test(value)) refuse("got a string of another form");
  const bytes = value.replace(/.{1,8}/g, (byte) => String.fromCharCode(parseInt(byte.padEnd(8, "0"), 2)));
  return String.fromCharCode(-value.length & 7) + bytes;
}

const NUMERIC = /^(?:-?(?:\d+(?:\.\d+)?(?:[eE][+-]?\d+)?|Infinity)|NaN)$/;
const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i;
const INT32 = numbers(Int32Array, 0);
const INT64 = numbers(BigInt64Array, 0n);

const SCALARS: Record<string, Type> = {
  bool: {
    layout: BOOLEANS,
    wanted: "a boolean",
    dump: (value) => (typeof value === "boolean" ? value : mismatch(value)),
  },
  int16: { layout: numbers(Int16Array, 0), wanted: "a whole number", dump: (value) => Number(whole(value, 16)) },
  int32: { layout: INT32, wanted: "a whole number", dump: (value) => Number(whole(value, 32)) },
  int64: { layout: INT64, wanted: "a bigint or a whole number", dump: (value) => BigInt(whole(value, 64)) },
  float32: float(numbers(Float32Array, 0), Math.fround),
  float64: float(numbers(Float64Array, 0), Number),
  numeric: {
    layout: STRINGS,
    wanted: 'a string such as "12.50", a number or a bigint',
    dump: (value) =>
      typeof value === "number" || typeof value === "bigint" ? String(value) : matching(value, NUMERIC),
  },
  text: {
    layout: STRINGS,
    wanted: "a string",
    dump(value) {
      if (typeof value !== "string") mismatch(value);
      return value.isWellFormed() ? value : refuse("got one with half of a surrogate pair");
    },
  },
  bytes: {
    layout: BINARY,
    wanted: "a Uint8Array",
    load: fromByteString,
    dump: (value) => (value instanceof Uint8Array ? toByteString(value) : mismatch(value)),
  },
  uuid: {
    layout: SIXTEEN_BYTES,
    wanted: "a string that holds a UUID",
    load: loadUuid,
    dump: (value) => toByteString(Uint8Array.fromHex(matching(value, UUID).replaceAll("-", ""))),
  },
  date: moment(INT32, "a Date at midnight in UTC", DAY, 32n),
  time: {
    layout: INT64,
    wanted: "a number of microseconds since midnight",
    load: Number,
    dump(value) {
      const at = BigInt(whole(value, 64));
      return at >= 0n && at <= DAY ? at : refuse("the number is out of range");
    },
  },
  timestamp: moment(INT64, "a Date", 1n, 64n),
  timestamptz: moment(INT64, "a Date", 1n, 64n),
  interval: { layout: SIXTEEN_BYTES, wanted: "{ months, days, microseconds }", load: loadInterval, dump: dumpInterval },
  json: { layout: STRINGS, wanted: "a value that JSON can hold", load: parseJson, dump: writeJson },
  bits: { layout: { ...BINARY, blank: "\0" }, wanted: "a string of zeros and ones", load: loadBits, dump: dumpBits },
};
