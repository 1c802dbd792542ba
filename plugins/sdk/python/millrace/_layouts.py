"""How raw values lie in buffers. A raw value is a number, str, bytes, or a tuple of them; None is null."""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise
from typing import Any

from ._wire import Buffers

Raw = Any


class Layout:
    """Reads and writes whole columns."""

    blank: Raw
    """What is written in the place of a null."""

    def read(self, buffers: Iterator[Buffers]) -> tuple[list[Raw], list[int] | None]:
        """Takes one column from `buffers`, and returns its values and its dictionary keys."""
        column = next(buffers)
        raws = self.unpack(column, buffers)
        if column.validity:
            valid = _unpack_bits(column.validity, column.length)
            raws = [raw if bit == "1" else None for raw, bit in zip(raws, valid, strict=True)]
        return raws, column.keys

    def write(self, raws: Sequence[Raw]) -> list[Buffers]:
        if None not in raws:
            return self.pack(raws)
        buffers = self.pack([self.blank if raw is None else raw for raw in raws])
        buffers[0].validity = _pack_bits([raw is not None for raw in raws])
        return buffers

    def size(self, raw: Raw) -> int:
        """Roughly the bytes that a value takes."""
        return 8

    def unpack(self, column: Buffers, rest: Iterator[Buffers]) -> list[Raw]:
        raise NotImplementedError

    def pack(self, raws: Sequence[Raw]) -> list[Buffers]:
        raise NotImplementedError


class Booleans(Layout):
    blank = False

    def unpack(self, column: Buffers, rest: Iterator[Buffers]) -> list[Raw]:
        return [bit == "1" for bit in _unpack_bits(column.values, column.length)]

    def pack(self, raws: Sequence[Raw]) -> list[Buffers]:
        return [Buffers(len(raws), b"", [], _pack_bits(raws))]


@dataclass
class Numbers(Layout):
    code: str
    """As in `struct`."""
    blank = 0

    def unpack(self, column: Buffers, rest: Iterator[Buffers]) -> list[Raw]:
        return list(struct.unpack_from(f"<{column.length}{self.code}", column.values))

    def pack(self, raws: Sequence[Raw]) -> list[Buffers]:
        return [Buffers(len(raws), b"", [], struct.pack(f"<{len(raws)}{self.code}", *raws))]


class SixteenBytes(Layout):
    blank = bytes(16)

    def unpack(self, column: Buffers, rest: Iterator[Buffers]) -> list[Raw]:
        return [column.values[start : start + 16] for start in range(0, column.length * 16, 16)]

    def pack(self, raws: Sequence[Raw]) -> list[Buffers]:
        return [Buffers(len(raws), b"", [], b"".join(raws))]


class Binary(Layout):
    blank: Raw = b""

    def size(self, raw: Raw) -> int:
        return len(raw)

    def unpack(self, column: Buffers, rest: Iterator[Buffers]) -> list[Raw]:
        return _cut(column.values, column.offsets)

    def pack(self, raws: Sequence[Raw]) -> list[Buffers]:
        return [Buffers(len(raws), b"", _offsets(raws), b"".join(raws))]


class Strings(Binary):
    """In ASCII a byte is a character, so the whole column is converted at once."""

    blank = ""

    def unpack(self, column: Buffers, rest: Iterator[Buffers]) -> list[Raw]:
        if column.values.isascii():
            return _cut(column.values.decode(), column.offsets)
        return list(map(bytes.decode, _cut(column.values, column.offsets)))

    def pack(self, raws: Sequence[Raw]) -> list[Buffers]:
        joined = "".join(raws)
        if joined.isascii():
            return [Buffers(len(raws), b"", _offsets(raws), joined.encode())]
        return super().pack(list(map(str.encode, raws)))


@dataclass
class Arrays(Layout):
    item: Layout
    blank = ()

    def size(self, raw: Raw) -> int:
        return sum(4 if item is None else 4 + self.item.size(item) for item in raw)

    def unpack(self, column: Buffers, rest: Iterator[Buffers]) -> list[Raw]:
        items, _ = self.item.read(rest)
        return _cut(tuple(items), column.offsets)

    def pack(self, raws: Sequence[Raw]) -> list[Buffers]:
        return [Buffers(len(raws), b"", _offsets(raws), b""), *self.item.write(list(chain.from_iterable(raws)))]


def _cut(whole: Sequence[Any], offsets: list[int]) -> list[Raw]:
    return [whole[start:end] for start, end in pairwise(offsets)]


def _offsets(raws: Sequence[Raw]) -> list[int]:
    return list(accumulate(map(len, raws), initial=0))


def _unpack_bits(packed: bytes, length: int) -> str:
    return f"{int.from_bytes(packed, 'little'):0{length}b}"[::-1][:length]


_DIGITS = bytes.maketrans(b"\0\1", b"01")


def _pack_bits(bits: Sequence[bool]) -> bytes:
    return int(b"0" + bytes(bits).translate(_DIGITS)[::-1], 2).to_bytes((len(bits) + 7) // 8, "little")
