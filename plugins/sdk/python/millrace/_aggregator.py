"""Aggregators."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any, Literal, TypeVar

from ._buckets import Bucket, truncation
from ._columns import Table
from ._errors import AtRow, Misuse, SettingsError, each_row, unknown
from ._layouts import Raw
from ._output import OutputColumn, Writer
from ._reader import Reader
from ._settings import Binder
from ._steps import Step, marking
from ._wire import Batch, Output, Plan

C = TypeVar("C", bound=type)

Rule = Literal["sum", "min", "max", "bit_or", "union", "first", "last", "plugin"]
"""How two partial results of a column combine."""

MAX_GROUPS = 50_000
"""A batch that leaves this many groups has them all yielded, so memory does not grow with the number of keys."""


@dataclass(frozen=True)
class Key:
    """An aggregator's key column that a function computes. Its parameters name columns and settings, as a map's do."""

    name: str
    type: str
    function: Callable[..., Any]
    reads: Sequence[str] | None = None


def aggregator(
    output: Mapping[str, tuple[str, Rule]],
    *,
    by: Sequence[str | Bucket | Key] = (),
    reads: Sequence[str] | None = None,
    state_format: str = "",
    older_state_formats: Sequence[str] = (),
    behaviour: str = "",
) -> Callable[[C], C]:
    """Makes an aggregator of a class, of which each group of rows gets an instance.

    Its `add` method is called for each row, with parameters as for a filter. Each output column is then read from the
    attribute or property of its name. If a rule is `plugin`, the static method `merge(stored, fresh)` combines two
    Rows of those columns; it must be associative and commutative. `__init__`, `add` and `merge` may each take settings.

    Args:
        output: The name, type and merge rule of each column besides the key.
        by: The key: input columns, at most one `Bucket`, and computed `Key`s. Without one, there is one row in all.
        reads: The columns to pass to `add`, where the names of its parameters will not do.
        state_format: Names the format of the `plugin` columns. Change it when stored values mean something else.
        older_state_formats: The other formats that `merge` can still read.
        behaviour: As for `filter`.
    """

    def open_step(binder: Binder, group: type) -> Step:
        if isinstance(by, (str, Bucket, Key)):
            raise Misuse("`by` wants a list")
        plan = Plan("aggregator", [], behaviour)
        plan.state_format, plan.older_state_formats = state_format, list(older_state_formats)
        keys = [_open_key(binder, plan, key) for key in by]
        for name, column in output.items():
            if not isinstance(column, tuple) or len(column) != 2:
                raise Misuse(f'the output column `{name}` wants a type and a merge rule, such as ("int64", "sum")')
            _declare(plan, name, column[0])
            plan.merge[name] = column[1]
        return _Aggregator(binder, group, reads, plan, keys)

    return marking(open_step)


_KeyReader = Callable[[Table], list[Raw]]


def _declare(plan: Plan, name: str, type_name: str) -> None:
    if name in plan.output:
        raise Misuse(f"there are two output columns named `{name}`")
    plan.output[name] = type_name


def _open_key(binder: Binder, plan: Plan, key: str | Bucket | Key) -> _KeyReader:
    """Adds a key column to the plan. Rows are grouped by raw values, which are hashable whatever their type."""
    if isinstance(key, Key):
        reader, column = Reader(binder, key.function, key.reads), OutputColumn(key.name, key.type)
        _declare(plan, key.name, key.type)
        plan.key.append(key.name)
        plan.reads += reader.names
        return lambda table: each_row(column.dump, each_row(reader.call, *reader.arguments(table)))

    source, name = (key, key) if isinstance(key, str) else (key.source, key.name or key.grain)
    input = binder.context.input
    if source not in input:
        raise SettingsError(unknown("input column", source, input))
    _declare(plan, name, input[source])
    plan.key.append(name)
    plan.reads.append(source)
    if isinstance(key, str):
        return lambda table: table.raws(source)
    if plan.time:
        raise Misuse("an aggregator has at most one Bucket")
    plan.time = (name, key.grain, key.zone.key if key.zone else "UTC", source)
    truncate = truncation(key, input[source])
    return lambda table: list(map(truncate, table.raws(source)))


class _Aggregator(Step):
    def __init__(
        self, binder: Binder, group: Any, reads: Sequence[str] | None, plan: Plan, keys: list[_KeyReader]
    ) -> None:
        self._merged = {name: plan.output[name] for name, rule in plan.merge.items() if rule == "plugin"}
        if not hasattr(group, "add"):
            raise Misuse(f"the class {group.__name__} needs a method `add`")
        if self._merged and not (hasattr(group, "merge") and plan.state_format):
            raise Misuse("the rule `plugin` needs a static method `merge(stored, fresh)` and a `state_format`")
        self._start = binder.bind(group)
        self._add = Reader(binder, group.add, reads, method=True)
        self._merge = binder.bind(group.merge) if self._merged else None
        self._keys, self._writer = keys, Writer(plan.output)
        self._groups: dict[tuple[Raw, ...], Any] = {}
        plan.reads = list(dict.fromkeys(plan.reads + self._add.names))
        self.plan = plan

    def push(self, table: Table) -> Iterator[Output]:
        groups, members = self._groups, []
        columns = [read(table) for read in self._keys]
        for row, key in enumerate(zip(*columns, strict=True) if columns else repeat((), table.length)):
            group = groups.get(key)
            if group is None:
                try:
                    group = groups[key] = self._start()
                except Exception as error:
                    raise AtRow(row) from error
            members.append(group)
        each_row(self._add.call, members, *self._add.arguments(table))
        return self.flush() if len(groups) >= MAX_GROUPS else iter(())

    def flush(self) -> Iterator[Output]:
        groups, self._groups = self._groups, {}
        return self._drain(groups)

    def _drain(self, groups: dict[tuple[Raw, ...], Any]) -> Iterator[Output]:
        writer = self._writer
        columns = writer.columns[len(self._keys) :]
        for key, group in groups.items():
            if writer.add_raw([*key, *(column.dump(getattr(group, column.name)) for column in columns)]):
                yield writer.take()
        if writer:
            yield writer.take()

    def merge(self, stored: Batch, fresh: Batch) -> Batch:
        if self._merge is None:
            raise Misuse("no column has the rule `plugin`")
        writer, names = Writer(self._merged), list(self._merged)
        for pair in zip(Table(self._merged, stored).rows(names), Table(self._merged, fresh).rows(names), strict=True):
            writer.add(self._merge(*pair))
        return writer.take()
