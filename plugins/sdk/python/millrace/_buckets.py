"""Time buckets."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, timedelta, tzinfo
from functools import lru_cache
from typing import Literal
from zoneinfo import ZoneInfo

from ._errors import Misuse, SettingsError, unknown
from ._values import DAY, EPOCH_UTC, microseconds

Grain = Literal["second", "minute", "hour", "day", "week", "month", "quarter", "year"]

_LENGTHS = {"second": 1_000_000, "minute": 60_000_000, "hour": 3_600_000_000, "day": DAY, "week": 7 * DAY}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_CYCLE = 146_097 * DAY
"""400 years, after which dates and weekdays repeat."""


@dataclass(frozen=True)
class Bucket:
    """An aggregator's key column that holds the start of the hour, day or other grain in which a time falls.

    It has the type of its source. Weeks begin on Monday.
    """

    source: str
    grain: Grain
    name: str | None = None
    """By default, the grain."""
    zone: ZoneInfo | None = None
    """By default, UTC. Make it at the top of a module, where the files of the `tzdata` package can be read."""


def truncation(bucket: Bucket, type_name: str) -> Callable[[int | None], int | None]:
    """The function from a raw time to the raw start of its bucket."""
    grain = bucket.grain
    if grain not in _LENGTHS | _MONTHS:
        raise Misuse(unknown("grain", grain, _LENGTHS | _MONTHS))
    if type_name not in ("date", "timestamp", "timestamptz"):
        raise SettingsError(
            f"the input column `{bucket.source}` is {type_name}, but a bucket needs a date or timestamp"
        )
    unit, limit = (DAY, 1 << 31) if type_name == "date" else (1, 1 << 63)
    zone = bucket.zone if type_name == "timestamptz" else None
    length = _LENGTHS[grain] if zone is None and grain in _LENGTHS else None
    by_calendar = lru_cache(4096)(lambda second: _start(second * 1_000_000, grain, zone or UTC))

    def truncate(raw: int | None) -> int | None:
        if raw is None or not -limit < raw < limit - 1:
            return raw
        at = raw * unit
        # 1970 began three days after a Monday.
        return (at - (at + 3 * DAY) % length if length else by_calendar(at // 1_000_000)) // unit

    return truncate


def _start(at: int, grain: Grain, zone: tzinfo) -> int:
    # A year that datetime cannot hold is moved by whole cycles to one that it can, on the same side of today.
    shift = 0 if -4 * _CYCLE < at < 19 * _CYCLE else (at // _CYCLE - (18 if at > 0 else -4)) * _CYCLE
    at -= shift
    local = (EPOCH_UTC + timedelta(microseconds=at)).astimezone(zone)
    if grain in ("second", "minute", "hour"):
        return shift + at - microseconds(local.time()) % _LENGTHS[grain]
    start = local.replace(hour=0, minute=0, second=0, fold=0)
    if grain == "week":
        start -= timedelta(days=start.weekday())
    elif grain in _MONTHS:
        start = start.replace(month=start.month - (start.month - 1) % _MONTHS[grain], day=1)
    return shift + microseconds(start)
