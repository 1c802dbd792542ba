"""Checks what a plugin yields, and packs it in batches of bounded size."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ._columns import Row
from ._errors import Misuse, each_row, unknown
from ._layouts import Raw
from ._types import REFUSALS, named
from ._wire import Batch

MAX_ROWS = 8192
MAX_BYTES = 4 << 20
"""A batch ends with the row that takes it past this size."""


class OutputColumn:
    def __init__(self, name: str, type_name: str) -> None:
        self.name, self.type = name, named(type_name)
        self.size = self.type.layout.size

    def dump(self, value: object) -> Raw:
        if value is None:
            return None
        try:
            return self.type.dump(value)
        except REFUSALS as error:
            raise Misuse(f"column `{self.name}` is {self.type.name} and wants {self.type.wanted}: {error}") from None


class Writer:
    """Gathers rows. Each is converted at once, so a plugin may go on to change what it yielded."""

    def __init__(self, output: Mapping[str, str]) -> None:
        self.columns = [OutputColumn(name, type_name) for name, type_name in output.items()]
        self._numbered = list(enumerate(self.columns))
        self._names = dict.fromkeys(output).keys()
        self._takes_dict = list(output.values()) == ["json"]
        self._rows: list[Sequence[Raw]] = []
        self._bytes = 0

    def __len__(self) -> int:
        return len(self._rows)

    def split(self, result: object) -> Sequence[Any]:
        """One item a column, from a tuple, a dict or a Row; or from the item itself if there is one column."""
        if isinstance(result, tuple):
            if len(result) != len(self.columns):
                raise Misuse(f"got a tuple of {len(result)} for the output columns {self._listed()}")
            return result
        if isinstance(result, Row):
            return self._by_name(vars(result))
        if isinstance(result, dict) and not self._takes_dict:
            return self._by_name(result)
        if len(self.columns) == 1:
            return (result,)
        raise Misuse(f"got {type(result).__name__}, not a tuple or dict of the output columns {self._listed()}")

    def _by_name(self, values: Mapping[str, Any]) -> list[Any]:
        if values.keys() != self._names:
            for name in values:
                if name not in self._names:
                    raise Misuse(unknown("output column", str(name), self._names))
            missing = next(name for name in self._names if name not in values)
            raise Misuse(f"there is no value for the output column `{missing}`; None stands for null")
        return [values[name] for name in self._names]

    def _listed(self) -> str:
        return f"({', '.join(self._names)})"

    def add(self, result: object) -> bool:
        """Returns whether it is time to `take`."""
        raws, values = [], self.split(result)
        for at, column in self._numbered:
            raws.append(raw := column.dump(values[at]))
            if raw is not None:
                self._bytes += column.size(raw)
        self._rows.append(raws)
        return self._bytes >= MAX_BYTES or len(self._rows) >= MAX_ROWS

    def add_raw(self, raws: Sequence[Raw]) -> bool:
        """As `add`, for values that are already checked."""
        self._bytes += sum(column.size(raws[at]) for at, column in self._numbered if raws[at] is not None)
        self._rows.append(raws)
        return self._bytes >= MAX_BYTES or len(self._rows) >= MAX_ROWS

    def take(self) -> Batch:
        rows, self._rows, self._bytes = self._rows, [], 0
        return self._pack(len(rows), list(zip(*rows, strict=True)) or [()] * len(self.columns))

    def whole_columns(self, length: int, result: object) -> Iterator[Batch]:
        """The batches for a result that has, in the place of each value, one for every row."""
        raws = []
        for column, values in zip(self.columns, self.split(result), strict=True):
            raws.append(each_row(column.dump, listed(values, length, f"column `{column.name}`")))
        return self._halve(length, raws)

    def _halve(self, length: int, raws: list[list[Raw]]) -> Iterator[Batch]:
        pairs = zip(self.columns, raws, strict=True)
        size = sum(sum(map(column.size, filter(None, values))) for column, values in pairs)
        if length > MAX_ROWS or (length > 1 and size > MAX_BYTES):
            half = length // 2
            yield from self._halve(half, [values[:half] for values in raws])
            yield from self._halve(length - half, [values[half:] for values in raws])
        elif length:
            yield self._pack(length, raws)

    def _pack(self, length: int, raws: Sequence[Sequence[Raw]]) -> Batch:
        pairs = zip(self.columns, raws, strict=True)
        return Batch(length, [buffers for column, values in pairs for buffers in column.type.layout.write(values)])


def listed(values: object, length: int, what: str) -> list[Any]:
    """Checks that there is a value for each row."""
    if not isinstance(values, Iterable) or isinstance(values, (str, bytes, dict)):
        raise Misuse(f"{what} wants a value for each row: got {type(values).__name__}")
    found = list(values)
    if len(found) != length:
        raise Misuse(f"{what} has {len(found)} values for {length} rows")
    return found
