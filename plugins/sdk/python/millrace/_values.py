"""Values for which Python has no exact type."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from enum import Enum
from functools import total_ordering
from typing import Final, Self

DAY: Final = 86_400_000_000
MICROSECOND: Final = timedelta(microseconds=1)
EPOCH: Final = datetime(1970, 1, 1)
EPOCH_UTC: Final = EPOCH.replace(tzinfo=UTC)


def microseconds(value: date | time) -> int:
    """Since 1970, or for a time since midnight."""
    if isinstance(value, datetime):
        return (value - (EPOCH if value.utcoffset() is None else EPOCH_UTC)) // MICROSECOND
    if isinstance(value, date):
        return (value.toordinal() - EPOCH.toordinal()) * DAY
    return ((value.hour * 60 + value.minute) * 60 + value.second) * 1_000_000 + value.microsecond


@total_ordering
@dataclass(frozen=True)
class OutOfRange:
    """A date or time that `datetime` cannot hold: an infinity, a year outside 1 to 9999, or 24:00:00.

    It compares with dates and times as it should, and can be written back unchanged.
    """

    microseconds: int | float
    """Since 1970, or for a time since midnight."""

    def __lt__(self, other: "OutOfRange | date | time") -> bool:
        if isinstance(other, OutOfRange):
            return self.microseconds < other.microseconds
        if isinstance(other, (date, time)):
            return self.microseconds < microseconds(other)
        return NotImplemented

    def __neg__(self) -> "OutOfRange":
        return OutOfRange(-self.microseconds)


INFINITY: Final = OutOfRange(math.inf)
"""The date or timestamp `infinity`; `-INFINITY` is the other."""

END_OF_DAY: Final = OutOfRange(DAY)
"""The time 24:00:00."""


class JsonNull(Enum):
    JSON_NULL = "null"

    def __bool__(self) -> bool:
        return False


JSON_NULL: Final = JsonNull.JSON_NULL
"""A whole JSON document that is `null`, since `None` there means SQL's null. Within a document, null is `None`."""


@dataclass(frozen=True)
class Interval:
    """PostgreSQL's interval, whose months and days have no fixed length."""

    months: int = 0
    days: int = 0
    microseconds: int = 0

    def __add__(self, other: "Interval") -> "Interval":
        return Interval(self.months + other.months, self.days + other.days, self.microseconds + other.microseconds)

    def to_timedelta(self) -> timedelta:
        """Takes a day as 24 hours. Raises ValueError if there are months."""
        if self.months:
            raise ValueError("an interval with months has no fixed length")
        return timedelta(days=self.days, microseconds=self.microseconds)


class Bits:
    """A string of bits, such as `Bits("0110")`. `|` and `&` pad the shorter with zeros on the right."""

    __slots__ = ("_length", "_number")

    def __init__(self, digits: str = "") -> None:
        if digits.strip("01"):
            raise ValueError("bits are written with 0 and 1 only")
        self._number, self._length = int(digits or "0", 2), len(digits)

    @classmethod
    def from_int(cls, number: int, length: int) -> Self:
        """The first bit is the most significant."""
        if number < 0 or number.bit_length() > length:
            raise ValueError(f"the number does not fit in {length} bits")
        bits = cls()
        bits._number, bits._length = number, length
        return bits

    def count(self) -> int:
        """How many bits are set."""
        return self._number.bit_count()

    def __int__(self) -> int:
        return self._number

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: int) -> bool:
        return bool(self._number >> (self._length - 1 - range(self._length)[index]) & 1)

    def __iter__(self) -> Iterator[bool]:
        return (digit == "1" for digit in str(self))

    def __or__(self, other: "Bits") -> "Bits":
        length = max(self._length, other._length)
        return Bits.from_int(self._padded(length) | other._padded(length), length)

    def __and__(self, other: "Bits") -> "Bits":
        length = max(self._length, other._length)
        return Bits.from_int(self._padded(length) & other._padded(length), length)

    def _padded(self, length: int) -> int:
        return self._number << (length - self._length)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Bits) and (self._number, self._length) == (other._number, other._length)

    def __hash__(self) -> int:
        return hash((self._number, self._length))

    def __str__(self) -> str:
        return f"{self._number:0{self._length}b}" if self._length else ""

    def __repr__(self) -> str:
        return f'Bits("{self}")'
