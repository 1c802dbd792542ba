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

/**
 * An instant as a `datetime-local` field has it.
 * @param {string | null | undefined} time
 */
export function localInput(time) {
  const date = new Date(time ?? NaN);
  const wall = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
  return wall.toJSON()?.replace(/(:00)?\.\d+Z$/, "") ?? "";
}

/**
 * The tenant and the times that some work covers.
 * @param {Scope | null} scope
 */
export function scopeText(scope) {
  const { tenant, from, to } = scope ?? {};
  const parts = [
    tenant !== undefined && (tenant === null ? "rows with no tenant" : `tenant ${tenant}`),
    from && `from ${moment(from)}`,
    to && `before ${moment(to)}`,
  ];
  return parts.filter(Boolean).join(", ") || "all rows";
}

/** @type {Record<string, [name: string, seconds: number]>} */
const UNITS = {
  year: ["year", 31_557_600],
  month: ["month", 2_630_016],
  day: ["day", 86_400],
  h: ["hour", 3600],
  m: ["minute", 60],
  s: ["second", 1],
};

/**
 * A length of time in words that can be typed again. The server writes `365d` as `11months 30days 3h 50m 24s`.
 * @param {string} length
 */
export function spelt(length) {
  const parts = length.split(" ").map((part) => {
    const [, number, long, short] = /^(\d+)(?:(year|month|day)s?|([hms]))$/.exec(part) ?? [];
    const [name, seconds] = UNITS[long ?? short ?? ""] ?? ["", NaN];
    return { text: name ? `${number} ${name}${number === "1" ? "" : "s"}` : part, seconds: Number(number) * seconds };
  });
  const days = sum(parts.map((part) => part.seconds)) / 86_400;
  const isInDays = Number.isInteger(days) && parts.length > 1;
  return isInDays ? `${days} days` : parts.map((part) => part.text).join(" ");
}

/** What the options of `millrace run` are called here. */
const OPTIONS = {
  "--allow-loss": "“Allow loss of history”",
  "--keep-history": "“Keep sealed history”",
  "--from": "“From”",
  "--to": "“Before”",
  "--reset": "a reset",
};

/**
 * A message of the server, which also serves the command line, in the console's words and the browser's zone.
 * @param {string} message
 */
export function reworded(message) {
  const named = Object.entries(OPTIONS).reduce(
    (text, [option, name]) => text.replaceAll(`\`${option}\``, name),
    message,
  );
  return named
    .replace(/`millrace run (?:[\w-]+\s+)?--reset`/g, "a reset")
    .replace(/`millrace run (?:[\w-]+\s+)?--reset --allow-loss`/g, `a reset with ${OPTIONS["--allow-loss"]}`)
    .replace(/`millrace abort [\w-]+ --reset`/g, "“Drop” on its page")
    .replace(/`--from (\S+)`/g, "from $1")
    .replace(/(?<![`"])\d{4}-\d\d-\d\dT[\d:.]+\+00:00/g, (time) => (Date.parse(time) ? moment(time) : time))
    .replace(/\n\s*help: (.)/g, (_, /** @type {string} */ first) => `.\n${first.toUpperCase()}`);
}

/** @param {unknown} error */
export const explain = (error) => capital(reworded(error instanceof Error ? error.message : String(error)));
