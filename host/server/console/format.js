// Numbers and times as people read them.

import { now } from "./api.js";

const whole = new Intl.NumberFormat();
const short = new Intl.NumberFormat(undefined, { notation: "compact", maximumFractionDigits: 1 });
const clock = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" });

export const localZone = clock.resolvedOptions().timeZone;

/** @param {number} number */
export const count = (number) => whole.format(number);

/** @param {number} number */
export const roughly = (number) => short.format(Math.round(number));

/**
 * @param {number} number
 * @param {string} noun
 */
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number[]} numbers */
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {string} time */
export const moment = (time) => clock.format(new Date(time));

/** @param {number} size */
export function bytes(size) {
  const power = Math.min(4, Math.floor(Math.log2(size || 1) / 10));
  return power ? `${(size / 1024 ** power).toFixed(1)} ${"KMGT".charAt(power - 1)}iB` : `${size} B`;
}

/**
 * In whole seconds at best, for what changes while one looks.
 * @param {number} seconds
 */
export function span(seconds) {
  const total = Math.max(0, Math.floor(seconds));
  const [days, hours, minutes] = [
    Math.floor(total / 86400),
    Math.floor(total / 3600) % 24,
    Math.floor(total / 60) % 60,
  ];
  if (days) return hours ? `${days} d ${hours} h` : `${days} d`;
  if (hours) return minutes ? `${hours} h ${minutes} min` : `${hours} h`;
  return minutes ? `${minutes} min` : `${total} s`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 1) return `${Math.max(0, Math.round(seconds * 1000))} ms`;
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  return seconds < 3600 ? `${span(seconds)} ${Math.floor(seconds % 60)} s` : span(seconds);
}

/**
 * @param {string} start
 * @param {string | null} [end] Default: now.
 */
export const secondsBetween = (start, end) => ((end ? Date.parse(end) : now()) - Date.parse(start)) / 1000;

/** @param {string} time */
export function relative(time) {
  const seconds = secondsBetween(time);
  if (Math.abs(seconds) < 1) return "now";
  return seconds > 0 ? `${span(seconds)} ago` : `in ${span(-seconds)}`;
}

/**
 * The instant that a `datetime-local` field names, if it is filled.
 * @param {string | null | undefined} local
 */
export const instant = (local) => (local ? (new Date(local).toJSON() ?? local) : null);

/** @type {Record<string, number>} */
const UNIT_SECONDS = { year: 31_557_600, month: 2_630_016, day: 86_400, h: 3600, m: 60, s: 1 };

/**
 * The server writes `365d` as `11months 30days 3h 50m 24s`. This gives whole days back as days.
 * @param {string | null | undefined} length
 */
export function inDays(length) {
  const parts = (length ?? "").split(" ").map((part) => /^(\d+)(?:(year|month|day)s?|([hms]))$/.exec(part) ?? []);
  const days =
    sum(parts.map(([, number, long, short]) => Number(number) * (UNIT_SECONDS[long ?? short ?? ""] ?? NaN))) / 86_400;
  return Number.isInteger(days) ? `${days} ${days === 1 ? "day" : "days"}` : length;
}

/** @param {unknown} error */
export const explain = (error) => capital(error instanceof Error ? error.message : String(error));
