/** Time buckets. */

import { Misuse, SettingsError, unknown } from "./errors.ts";
import type { Raw } from "./layouts.ts";
import { DAY } from "./types.ts";

export type Grain = "second" | "minute" | "hour" | "day" | "week" | "month" | "quarter" | "year";

/** A time zone. The engine has no zone data, so a plugin brings it, as from the package moment-timezone. */
export interface Zone {
  /** The IANA name. */
  name: string;
  /** How many minutes its clocks are ahead of UTC, at some milliseconds since 1970. */
  offset(milliseconds: number): number;
}

export interface Bucket {
  source: string;
  grain: Grain;
  name: string;
  zone?: Zone;
}

/**
 * An aggregator's key column that holds the start of the hour, day or other grain in which a time falls.
 *
 * It has the type of its source, and by default the grain's name and the zone UTC. Weeks begin on Monday.
 */
export function bucket(source: string, grain: Grain, { name, zone }: { name?: string; zone?: Zone } = {}): Bucket {
  return { source, grain, name: name ?? grain, zone };
}

const MINUTE = 60_000_000n;
const LENGTHS = new Map([
  ["second", 1_000_000n],
  ["minute", MINUTE],
  ["hour", 60n * MINUTE],
  ["day", DAY],
  ["week", 7n * DAY],
]);
const MONTHS = new Map([
  ["month", 1],
  ["quarter", 3],
  ["year", 12],
]);
/** 400 years, after which dates repeat. */
const CYCLE = 146_097n * DAY;

/** The function from a raw time to the raw start of its bucket. */
export function truncation({ source, grain, zone }: Bucket, typeName: string): (raw: Raw) => Raw {
  const start = startOnWallClock(grain);
  if (typeName === "date") {
    return (raw) =>
      typeof raw === "number" && Math.abs(raw) < 2 ** 31 - 1 ? Number(start(BigInt(raw) * DAY) / DAY) : raw;
  }
  if (typeName !== "timestamp" && typeName !== "timestamptz") {
    throw new SettingsError(`the input column \`${source}\` is ${typeName}, but a bucket needs a date or timestamp`);
  }
  const most = 2n ** 63n - 1n;
  const truncate = zone && typeName === "timestamptz" ? startInZone(start, grain, zone) : start;
  return (raw) => (typeof raw === "bigint" && raw < most && raw > -most ? truncate(raw) : raw);
}

function modulo(value: bigint, by: bigint): bigint {
  const rest = value % by;
  return rest < 0n ? rest + by : rest;
}

function startOnWallClock(grain: Grain): (at: bigint) => bigint {
  const [length, months] = [LENGTHS.get(grain), MONTHS.get(grain)];
  // 1970 began three days after a Monday.
  if (length) return (at) => at - modulo(at + 3n * DAY, length);
  if (!months) throw new Misuse(unknown("grain", grain, [...LENGTHS.keys(), ...MONTHS.keys()]));
  return (at) => {
    const within = modulo(at, CYCLE);
    const date = new Date(Number(within / 1000n));
    const first = Date.UTC(date.getUTCFullYear(), date.getUTCMonth() - (date.getUTCMonth() % months));
    return at - within + BigInt(first) * 1000n;
  };
}

function startInZone(start: (at: bigint) => bigint, grain: Grain, zone: Zone): (at: bigint) => bigint {
  const offset = (at: bigint): bigint =>
    BigInt(Math.round(zone.offset(Number((at - modulo(at, 1000n)) / 1000n)) * 60)) * 1_000_000n;
  const withinDay = ["second", "minute", "hour"].includes(grain);
  return (at) => {
    const ahead = offset(at);
    const midnight = start(at + ahead);
    if (withinDay) return midnight - ahead;
    // Where clocks change, the day begins at the first of two midnights, or where the missing one would have been.
    const [before, after] = [offset(midnight - DAY), offset(midnight + DAY)];
    const early = offset(midnight - before) === before || offset(midnight - after) !== after;
    return midnight - (early ? before : after);
  };
}
