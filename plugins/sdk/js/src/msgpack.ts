/** Reads the MessagePack that settings come in. A package for it would make every plugin need `npm install`. */

import { decodeUtf8, toByteString } from "./text.ts";

/** An integer that a number cannot hold is given as a bigint. */
export function decodeMessagePack(bytes: Uint8Array): unknown {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  let position = 0;

  const skip = (length: number): number => (position += length) - length;
  const take = (length: number): Uint8Array => bytes.slice(skip(length), position);
  const unsigned = (length: number): bigint => BigInt(`0x${take(length).toHex()}`);
  const narrow = (value: bigint): number | bigint => (Number.isSafeInteger(Number(value)) ? Number(value) : value);
  const count = (length: number): number => Number(unsigned(length));
  const text = (length: number): string => decodeUtf8(toByteString(take(length)));
  const list = (length: number): unknown[] => Array.from({ length }, value);
  const table = (length: number): object =>
    Object.fromEntries(Array.from({ length }, () => [String(value()), value()]));

  function value(): unknown {
    const tag = view.getUint8(skip(1));
    if (tag < 0x80) return tag;
    if (tag < 0x90) return table(tag - 0x80);
    if (tag < 0xa0) return list(tag - 0x90);
    if (tag < 0xc0) return text(tag - 0xa0);
    if (tag >= 0xe0) return tag - 0x100;
    if (tag === 0xc0) return null;
    if (tag === 0xc2 || tag === 0xc3) return tag === 0xc3;
    if (tag >= 0xc4 && tag <= 0xc6) return take(count(1 << (tag - 0xc4)));
    if (tag === 0xca) return view.getFloat32(skip(4));
    if (tag === 0xcb) return view.getFloat64(skip(8));
    if (tag >= 0xcc && tag <= 0xcf) return narrow(unsigned(1 << (tag - 0xcc)));
    if (tag >= 0xd0 && tag <= 0xd3) return narrow(BigInt.asIntN(8 << (tag - 0xd0), unsigned(1 << (tag - 0xd0))));
    if (tag >= 0xd9 && tag <= 0xdb) return text(count(1 << (tag - 0xd9)));
    if (tag >= 0xdc) return (tag < 0xde ? list : table)(count(2 << (tag & 1)));
    throw new Error(`the settings hold the MessagePack type 0x${tag.toString(16)}, which this SDK does not know`);
  }

  return value();
}
