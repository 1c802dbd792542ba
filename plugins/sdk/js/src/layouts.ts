/** How raw values lie in buffers. */

import { decodeUtf8, encodeUtf8, fromByteString, isAscii, toByteString } from "./text.ts";
import type { Buffers } from "./wire.ts";

/** A value as it is stored. Bytes are byte strings, so that every scalar can be a Map's key. */
export type Raw = null | boolean | number | bigint | string | Raw[];

export interface Layout {
  /** What is written in the place of a null. */
  blank: Raw;
  /** `rest` holds the buffers that follow the column's own. */
  unpack(column: Buffers, rest: Buffers[]): Raw[];
  pack(raws: Raw[]): [Buffers, ...Buffers[]];
}

/** Takes one column from the front of `buffers`. */
export function read(layout: Layout, buffers: Buffers[]): { raws: Raw[]; keys: number[] | null } {
  const column = buffers.shift();
  if (!column) throw new Error("a batch has too few columns");
  const raws = layout.unpack(column, buffers);
  const { validity, length } = column;
  for (let byte = 0; byte < validity.length; byte++) {
    if (validity[byte] === 0xff) continue;
    for (let at = byte * 8; at < byte * 8 + 8 && at < length; at++) if (!bit(validity, at)) raws[at] = null;
  }
  return { raws, keys: column.keys };
}

export function write(layout: Layout, raws: Raw[]): Buffers[] {
  if (!raws.includes(null)) return layout.pack(raws);
  const buffers = layout.pack(raws.map((raw) => raw ?? layout.blank));
  buffers[0].validity = packBits(raws.map((raw) => raw !== null));
  return buffers;
}

/** Roughly the bytes that a value takes. */
export function size(raw: Raw): number {
  if (typeof raw === "string") return raw.length;
  return Array.isArray(raw) ? raw.reduce<number>((sum, item) => sum + size(item), 4) : 8;
}

export const BOOLEANS: Layout = {
  blank: false,
  unpack: ({ values, length }) => Array.from({ length }, (_, at) => bit(values, at)),
  pack: (raws) => [buffers(raws, packBits(raws))],
};

interface NumberArray {
  new (source: never): ArrayBufferView & { set(values: never): void };
  BYTES_PER_ELEMENT: number;
}

export function numbers(Numbers: NumberArray, blank: 0 | 0n): Layout {
  return {
    blank,
    unpack({ values, length }) {
      // The copy is aligned, which the original need not be.
      const copy = values.slice(0, length * Numbers.BYTES_PER_ELEMENT).buffer;
      return Array.prototype.slice.call(new Numbers(copy as never)) as Raw[];
    },
    pack(raws) {
      // `set` is five times as fast as the constructor, which iterates.
      const packed = new Numbers(raws.length as never);
      packed.set(raws as never);
      return [buffers(raws, new Uint8Array(packed.buffer))];
    },
  };
}

export const SIXTEEN_BYTES: Layout = {
  blank: "\0".repeat(16),
  unpack({ values, length }) {
    const bytes = toByteString(values);
    return Array.from({ length }, (_, at) => bytes.slice(at * 16, at * 16 + 16));
  },
  pack: (raws: string[]) => [buffers(raws, fromByteString(raws.join("")))],
};

export const BINARY: Layout = {
  blank: "",
  unpack: ({ values, offsets }) => cut(toByteString(values), offsets),
  pack: (raws: string[]) => [buffers(raws, fromByteString(raws.join("")), offsetsOf(raws))],
};

/** In ASCII a byte is a character, so the whole column is converted at once. */
export const STRINGS: Layout = {
  blank: "",
  unpack({ values, offsets }) {
    const bytes = toByteString(values);
    const pieces = cut(bytes, offsets);
    return isAscii(bytes) ? pieces : pieces.map(decodeUtf8);
  },
  pack: (raws: string[]) => BINARY.pack(isAscii(raws.join("")) ? raws : raws.map(encodeUtf8)),
};

export function arrays(item: Layout): Layout {
  return {
    blank: [],
    unpack: ({ offsets }, rest) => cut(read(item, rest).raws, offsets),
    pack: (raws: Raw[][]) => [buffers(raws, new Uint8Array(), offsetsOf(raws)), ...write(item, raws.flat())],
  };
}

function buffers(raws: Raw[], values: Uint8Array, offsets: number[] = []): Buffers {
  return { length: raws.length, validity: new Uint8Array(), offsets, values, keys: null };
}

function cut<T>(whole: { slice(start?: number, end?: number): T }, offsets: number[]): T[] {
  const pieces: T[] = [];
  for (let at = 0, end = offsets.length - 1; at < end; at++) pieces[at] = whole.slice(offsets[at], offsets[at + 1]);
  return pieces;
}

function offsetsOf(raws: { length: number }[]): number[] {
  let end = 0;
  return [0].concat(raws.map((raw) => (end += raw.length)));
}

function bit(packed: Uint8Array, at: number): boolean {
  return (packed[at >> 3] & (1 << (at & 7))) !== 0;
}

function packBits(bits: Raw[]): Uint8Array {
  const packed = new Uint8Array((bits.length + 7) >> 3);
  for (let at = 0; at < bits.length; at++) if (bits[at]) packed[at >> 3] |= 1 << (at & 7);
  return packed;
}
