"""Millrace plugins in Python.

Decorate one function or class in `plugin.py`. Its positional parameters name the columns that it reads, and its
keyword-only parameters are its settings and lookups:

    @millrace.filter
    def keep(path: str | None, *, prefix: str = "/health") -> bool:
        return path is None or not path.startswith(prefix)
"""

from ._aggregator import Key, Rule, aggregator
from ._buckets import Bucket, Grain
from ._columns import Column, Lookup, Row
from ._errors import SettingsError
from ._ordered import ordered
from ._session import setup
from ._settings import Context
from ._steps import filter, map, transform
from ._values import END_OF_DAY, INFINITY, JSON_NULL, Bits, Interval, OutOfRange

__all__ = [
    "END_OF_DAY",
    "INFINITY",
    "JSON_NULL",
    "Bits",
    "Bucket",
    "Column",
    "Context",
    "Grain",
    "Interval",
    "Key",
    "Lookup",
    "OutOfRange",
    "Row",
    "Rule",
    "SettingsError",
    "aggregator",
    "filter",
    "map",
    "ordered",
    "setup",
    "transform",
]
