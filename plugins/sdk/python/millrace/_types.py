"""Each column type: its layout, and the Python values that its raw values stand for."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from . import _json
from ._errors import Misuse, unknown
from ._layouts import Arrays, Binary, Booleans, Layout, Numbers, Raw, SixteenBytes, Strings
from ._values import DAY, END_OF_DAY, EPOCH, EPOCH_UTC, INFINITY, Bits, Interval, OutOfRange, microseconds


@dataclass(frozen=True)
class Type:
    name: str
    layout: Layout
    native: type
    """The class of the values that a plugin reads."""
    wanted: str
    """What a plugin may write, in words."""
    dump: Callable[[Any], Raw]
    """Raises one of `REFUSALS` for a value that does not fit. Never given None."""
    load: Callable[[Raw], Any] | None = None
    """None if the raw value is the native one."""
    mutable: bool = False
    """Whether a plugin could change a value, so that rows must not share one."""


REFUSALS = (TypeError, ValueError, OverflowError, struct.error)


def named(name: str) -> Type:
    item = _SCALARS.get(name.removesuffix("[]"))
    if item is None:
        raise Misuse(unknown("type", name, _SCALARS))
    return _array(item) if name.endswith("[]") else item


def _mismatch(value: object) -> TypeError:
    return TypeError(f"got {type(value).__name__}")


def _array(item: Type) -> Type:
    def load(raw: tuple[Raw, ...]) -> list[Any]:
        return [None if each is None else item.load(each) for each in raw] if item.load else list(raw)

    def dump(value: object) -> Raw:
        if not isinstance(value, (list, tuple, set, frozenset)):
            raise _mismatch(value)
        # A set's own order would differ from one build to the next.
        items = value if isinstance(value, (list, tuple)) else sorted(value, key=lambda each: (each is None, each))
        return tuple(None if each is None else item.dump(each) for each in items)

    wanted = f"a list, each item None or {item.wanted}"
    return Type(f"{item.name}[]", Arrays(item.layout), list, wanted, dump, load, mutable=True)


def _dump_bool(value: object) -> bool:
    if not isinstance(value, bool):
        raise _mismatch(value)
    return value


def _integer(bits: int, code: str) -> Type:
    limit = 1 << (bits - 1)

    def dump(value: object) -> int:
        if not isinstance(value, int) or isinstance(value, bool):
            raise _mismatch(value)
        if not -limit <= value < limit:
            raise ValueError("the number is out of range")
        return value

    return Type(f"int{bits}", Numbers(code), int, "an int", dump)


def _float(bits: int, code: str) -> Type:
    check_range = struct.Struct(f"<{code}").pack

    def dump(value: object) -> float:
        if not isinstance(value, (float, int)) or isinstance(value, bool):
            raise _mismatch(value)
        check_range(value)
        return value

    return Type(f"float{bits}", Numbers(code), float, "a float or an int", dump)


def _dump_numeric(value: object) -> str:
    if not isinstance(value, (Decimal, int, float)) or isinstance(value, bool):
        raise _mismatch(value)
    number = Decimal(repr(value) if isinstance(value, float) else value)
    return "NaN" if number.is_nan() else str(number).replace("E", "e")


def _dump_text(value: object) -> str:
    if not isinstance(value, str):
        raise _mismatch(value)
    if not value.isascii():
        value.encode()  # refuses half of a surrogate pair
    return value


def _dump_bytes(value: object) -> bytes:
    if not isinstance(value, (bytes, bytearray, memoryview)):
        raise _mismatch(value)
    return bytes(value)


def _dump_uuid(value: object) -> bytes:
    if not isinstance(value, UUID):
        raise _mismatch(value)
    return value.bytes


def _moment(name: str, wanted: str, epoch: date, unit: int, bits: int) -> Type:
    """Dates and timestamps: a count of `unit` microseconds from `epoch`, whose extremes are the infinities."""
    limit = 1 << (bits - 1)
    infinities = {limit - 1: INFINITY, -limit: -INFINITY}
    extremes = {value: raw for raw, value in infinities.items()}
    step = timedelta(microseconds=unit)
    zoned = epoch is EPOCH_UTC

    def load(raw: int) -> date | OutOfRange:
        try:
            return epoch + step * raw
        except OverflowError:
            return infinities.get(raw) or OutOfRange(raw * unit)

    def dump(value: object) -> int:
        if isinstance(value, OutOfRange):
            if value in extremes:
                return extremes[value]
            raw, rest = divmod(int(value.microseconds), unit)
            if rest or value == END_OF_DAY or not -limit < raw < limit - 1:
                raise ValueError(f"the value is not a {name}")
            return raw
        if not isinstance(value, date) or isinstance(value, datetime) != isinstance(epoch, datetime):
            raise _mismatch(value)
        if isinstance(value, datetime) and (value.utcoffset() is not None) != zoned:
            raise ValueError("got one without" if zoned else "got one with a time zone")
        return microseconds(value) // unit

    return Type(name, Numbers("q" if bits == 64 else "i"), type(epoch), wanted, dump, load)


def _load_time(raw: int) -> time | OutOfRange:
    return END_OF_DAY if raw == DAY else (EPOCH + timedelta(microseconds=raw)).time()


def _dump_time(value: object) -> int:
    if value == END_OF_DAY:
        return DAY
    if not isinstance(value, time):
        raise _mismatch(value)
    if value.tzinfo is not None:
        raise ValueError("got one with a time zone")
    return microseconds(value)


_INTERVAL = struct.Struct("<iiq")


def _dump_interval(value: object) -> bytes:
    if isinstance(value, timedelta):
        # A timedelta holds minus one hour as -1 day and 23 hours, which is another interval where clocks change.
        sign, size = -1 if value.days < 0 else 1, abs(value)
        return _INTERVAL.pack(0, sign * size.days, sign * (size.seconds * 1_000_000 + size.microseconds))
    if not isinstance(value, Interval):
        raise _mismatch(value)
    return _INTERVAL.pack(value.months, value.days, value.microseconds)


def _load_bits(raw: bytes) -> Bits:
    return Bits.from_int(int.from_bytes(raw[1:]) >> raw[0], (len(raw) - 1) * 8 - raw[0])


def _dump_bits(value: object) -> bytes:
    if not isinstance(value, Bits):
        raise _mismatch(value)
    unused = -len(value) % 8
    return bytes([unused]) + (int(value) << unused).to_bytes((len(value) + unused) // 8)


class _BitStrings(Binary):
    blank = b"\0"


_SCALARS = {
    each.name: each
    for each in [
        Type("bool", Booleans(), bool, "a bool", _dump_bool),
        _integer(16, "h"),
        _integer(32, "i"),
        _integer(64, "q"),
        _float(32, "f"),
        _float(64, "d"),
        Type("numeric", Strings(), Decimal, "a Decimal, an int or a float", _dump_numeric, Decimal),
        Type("text", Strings(), str, "a str", _dump_text),
        Type("bytes", Binary(), bytes, "bytes", _dump_bytes),
        Type("uuid", SixteenBytes(), UUID, "a UUID", _dump_uuid, lambda raw: UUID(bytes=raw)),
        _moment("date", "a date", EPOCH.date(), DAY, 32),
        Type("time", Numbers("q"), time, "a time without a time zone", _dump_time, _load_time),
        _moment("timestamp", "a datetime without a time zone", EPOCH, 1, 64),
        _moment("timestamptz", "a datetime with a time zone", EPOCH_UTC, 1, 64),
        Type(
            "interval",
            SixteenBytes(),
            Interval,
            "an Interval or a timedelta",
            _dump_interval,
            lambda raw: Interval(*_INTERVAL.unpack(raw)),
        ),
        Type(
            "json",
            Strings(),
            object,
            "dicts, lists, strings, finite numbers and bools",
            lambda value: _dump_text(_json.write(value)),
            _json.parse,
            mutable=True,
        ),
        Type("bits", _BitStrings(), Bits, "Bits", _dump_bits, _load_bits),
    ]
}
