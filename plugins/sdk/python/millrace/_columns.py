"""What a plugin reads: rows, columns and lookups."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar, overload

from ._errors import AtRow, each_row, unknown
from ._layouts import Raw
from ._types import Type, named
from ._wire import Batch

T = TypeVar("T")
R = TypeVar("R")


class Row:
    """Values by column name, as `row.path` or `row["path"]`. `vars(row)` gives them as a dict.

    It has no methods, so that none can hide a column.
    """

    def __init__(self, values: Mapping[str, Any] | Iterable[tuple[str, Any]] = (), /, **more: Any) -> None:
        self.__dict__ = dict(values, **more)

    def __getitem__(self, name: str) -> Any:
        try:
            return self.__dict__[name]
        except KeyError:
            raise KeyError(unknown("column", name, self.__dict__)) from None

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(unknown("column", name, self.__dict__))

    def __iter__(self) -> Iterator[str]:
        return iter(self.__dict__)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Row) and self.__dict__ == other.__dict__

    def __repr__(self) -> str:
        return f"Row({self.__dict__})"


class Lookup(list[Row]):
    """The rows of a lookup. A keyword-only parameter of this type receives the lookup that has its name."""


class Column(Sequence[T]):
    """One column of a batch, with a value or None for each row."""

    def __init__(self, type: Type, raws: list[Raw], keys: list[int] | None) -> None:
        self._type, self._raws, self._keys = type, raws, keys

    def map(self, function: Callable[[T], R]) -> list[R]:
        """Gives `function(value)` for each row, but calls it only once for a value that rows share."""
        if self._keys is None and self._type.name.startswith("float"):
            # A dict would take -0.0 for 0.0.
            return each_row(function, self._values)
        slots = self._raws if self._keys is None else self._keys
        results: dict[Raw, Any] = dict.fromkeys(slots)
        for slot in results:
            try:
                results[slot] = function(self._load(slot if self._keys is None else self._raws[slot]))
            except Exception as error:
                raise AtRow(slots.index(slot)) from error
        return list(map(results.__getitem__, slots))

    def _load(self, raw: Raw) -> Any:
        return raw if raw is None or self._type.load is None else self._type.load(raw)

    def _spread(self, values: list[Any]) -> list[Any]:
        return values if self._keys is None else list(map(values.__getitem__, self._keys))

    @cached_property
    def _values(self) -> list[T]:
        if self._type.load is None:
            return self._spread(self._raws)
        if self._type.mutable or self._keys is None or len(self._keys) < len(self._raws):
            return each_row(self._load, self._spread(self._raws))
        return self._spread(list(map(self._load, self._raws)))

    def __len__(self) -> int:
        return len(self._raws if self._keys is None else self._keys)

    def __iter__(self) -> Iterator[T]:
        return iter(self._values)

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> list[T]: ...
    def __getitem__(self, index: int | slice) -> T | list[T]:
        return self._values[index]


class Table:
    """A batch, decoded."""

    def __init__(self, fields: Mapping[str, str], batch: Batch) -> None:
        buffers = iter(batch.columns)
        types = {name: named(type_name) for name, type_name in fields.items()}
        self.length = batch.rows
        self.columns = {name: Column[Any](type, *type.layout.read(buffers)) for name, type in types.items()}

    def values(self, name: str) -> list[Any]:
        return self.columns[name]._values

    def raws(self, name: str) -> list[Raw]:
        column = self.columns[name]
        return column._spread(column._raws)

    def rows(self, names: Sequence[str]) -> list[Row]:
        if not names:
            return [Row() for _ in range(self.length)]
        return [Row(zip(names, values, strict=True)) for values in zip(*map(self.values, names), strict=True)]
