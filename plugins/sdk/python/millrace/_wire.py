"""The records of `plugin.wit`, apart from its generated bindings so that the SDK also runs outside a component."""

from dataclasses import dataclass, field
from typing import Literal

STARTS_GROUP = "#starts_group"
"""Names the column that ends an ordered step's batches, and is true on the first row of each group."""


@dataclass
class Buffers:
    length: int
    validity: bytes
    offsets: list[int]
    values: bytes
    keys: list[int] | None = None


@dataclass
class Batch:
    rows: int
    columns: list[Buffers]


@dataclass
class Derived:
    data: Batch
    origins: list[int]


Output = bytes | Batch | Derived
"""A filter's mask, the rows of a transform, or those of any other step."""


@dataclass
class Request:
    settings: bytes
    input: dict[str, str]
    lookups: dict[str, tuple[dict[str, str], Batch]]
    extensions: dict[str, str] = field(default_factory=dict)


@dataclass
class Plan:
    kind: Literal["filter", "map", "transform", "aggregator"]
    reads: list[str]
    behaviour: str
    output: dict[str, str] = field(default_factory=dict)
    drops: list[str] = field(default_factory=list)
    key: list[str] = field(default_factory=list)
    merge: dict[str, str] = field(default_factory=dict)
    time: tuple[str, str, str, str] | None = None
    """Column, grain, zone and source."""
    state_format: str = ""
    older_state_formats: list[str] = field(default_factory=list)
    extensions: dict[str, str] = field(default_factory=dict)


@dataclass
class Failure(Exception):
    kind: Literal["settings", "row", "other"]
    message: str
    row: int = 0
