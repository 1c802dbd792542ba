/** Values for which JavaScript has no exact type. */

/** PostgreSQL's interval, whose months and days have no fixed length. */
export interface Interval {
  months: number;
  days: number;
  microseconds: bigint;
}

/** The most microseconds, either side of 1970, that a Date holds. */
const DATE_LIMIT = 8_640_000_000_000_000_000n;

/**
 * A Date that also holds microseconds, PostgreSQL's infinities, and years past 275760.
 *
 * `<` and `>` are right, to the millisecond, for all of them. To Date's own methods, an infinity or such a year is an
 * invalid date.
 */
export class Timestamp extends Date {
  #microseconds = 0;
  #beyond: bigint | number | undefined;

  /** From microseconds since 1970, or from `Infinity` or `-Infinity`. */
  static fromMicroseconds(count: bigint | number): Timestamp {
    const exact = count === Infinity || count === -Infinity ? undefined : BigInt(count);
    if (exact === undefined || exact > DATE_LIMIT || exact < -DATE_LIMIT) {
      const beyond = new Timestamp(NaN);
      beyond.#beyond = exact ?? count;
      return beyond;
    }
    const rest = ((exact % 1000n) + 1000n) % 1000n;
    const timestamp = new Timestamp(Number((exact - rest) / 1000n));
    timestamp.#microseconds = Number(rest);
    return timestamp;
  }

  /** Exact microseconds since 1970. A number only if it is `Infinity`, `-Infinity`, or `NaN` for an invalid date. */
  get epochMicroseconds(): bigint | number {
    const milliseconds = this.getTime();
    if (Number.isNaN(milliseconds)) return this.#beyond ?? NaN;
    return BigInt(milliseconds) * 1000n + BigInt(this.#microseconds);
  }

  /** Setting the milliseconds clears the microseconds, so that `setUTCMinutes(0, 0, 0)` gives a whole hour. */
  #cleared(milliseconds: number, given: boolean): number {
    if (given) this.#microseconds = 0;
    return milliseconds;
  }

  override setTime(time: number): number {
    return this.#cleared(super.setTime(time), true);
  }

  override setUTCMilliseconds(milliseconds: number): number {
    return this.#cleared(super.setUTCMilliseconds(milliseconds), true);
  }

  override setUTCSeconds(...parts: Parameters<Date["setUTCSeconds"]>): number {
    return this.#cleared(super.setUTCSeconds(...parts), parts.length > 1);
  }

  override setUTCMinutes(...parts: Parameters<Date["setUTCMinutes"]>): number {
    return this.#cleared(super.setUTCMinutes(...parts), parts.length > 2);
  }

  override setUTCHours(...parts: Parameters<Date["setUTCHours"]>): number {
    return this.#cleared(super.setUTCHours(...parts), parts.length > 3);
  }

  // A plugin's local time is UTC.
  override setMilliseconds(milliseconds: number): number {
    return this.setUTCMilliseconds(milliseconds);
  }

  override setSeconds(...parts: Parameters<Date["setSeconds"]>): number {
    return this.setUTCSeconds(...parts);
  }

  override setMinutes(...parts: Parameters<Date["setMinutes"]>): number {
    return this.setUTCMinutes(...parts);
  }

  override setHours(...parts: Parameters<Date["setHours"]>): number {
    return this.setUTCHours(...parts);
  }

  override valueOf(): number {
    const milliseconds = this.getTime();
    return Number.isNaN(milliseconds) ? Number(this.#beyond) / 1000 : milliseconds;
  }

  /** As for a Date, but with microseconds if there are any, and `infinity` or `-infinity` for those. */
  override toJSON(): string {
    if (Math.abs(this.valueOf()) === Infinity) return this.valueOf() > 0 ? "infinity" : "-infinity";
    const text = this.toISOString();
    return this.#microseconds ? `${text.slice(0, -1)}${String(this.#microseconds).padStart(3, "0")}Z` : text;
  }
}

/** As `Timestamp.epochMicroseconds`, for any Date. */
export function epochMicroseconds(date: Date): bigint | number {
  if (date instanceof Timestamp) return date.epochMicroseconds;
  return Number.isNaN(date.getTime()) ? NaN : BigInt(date.getTime()) * 1000n;
}
