"""Ordered steps."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import timedelta
from typing import Any, TypeVar

from ._columns import Table
from ._errors import AtRow, Misuse, SettingsError, unknown
from ._layouts import Raw
from ._output import Writer
from ._reader import Reader, names
from ._settings import Binder
from ._steps import Step, marking
from ._wire import STARTS_GROUP, Output, Plan

C = TypeVar("C", bound=type)


def ordered(
    output: Mapping[str, str],
    *,
    by: Sequence[str] = (),
    order: Sequence[str],
    key: Sequence[str] | None = None,
    not_null: Sequence[str] = (),
    time: str | None = None,
    gap: timedelta | None = None,
    preceding: int | None = None,
    reads: Sequence[str] | None = None,
    behaviour: str = "",
) -> Callable[[C], C]:
    """Makes an ordered step of a class, of which each group of rows gets an instance.

    Its `add` method is called for each of the group's rows in order, with parameters as for a filter, and then its
    `finish` method, if it has one. Both may yield rows, as a transform does. They and `__init__` may take settings.

    Args:
        output: The name and type of each column besides those in `by`, which are written for you.
        by: The input columns in which a group's rows agree. Without any, all rows are one group.
        order: The input columns that order a group's rows, ascending with nulls last.
        key: The output columns that identify a row in its group; `[]` if a group gives at most one row.
        not_null: Rows with a null in any of these input columns are left out.
        time: The output column that holds the time of one of the rows that its row was made from. That time is the
            first `order` column, and rows without it are left out. `gap` and `preceding` need it.
        gap: Promises that consecutive rows further apart than this never affect the same output row.
        preceding: Promises instead that an output row has the time of one input row, and depends only on that row
            and so many before it.
        reads, behaviour: As for `aggregator`.
    """

    def open_step(binder: Binder, group: type) -> Step:
        if not binder.runs_ordered_steps:
            raise SettingsError("the plugin is an ordered step, which needs a newer Millrace")
        input = binder.context.input
        columns = {"by": names(by, "by"), "order": names(order, "order"), "not-null": names(not_null, "not_null")}
        for name in (name for listed in columns.values() for name in listed):
            if name not in input:
                raise SettingsError(unknown("input column", name, input))
        if repeated := next((name for name in by if name in output), None):
            raise Misuse(f"`{repeated}` is in `by`, so it is written for you; leave it out of the output columns")

        plan = Plan("aggregator", [], behaviour, {name: input[name] for name in by} | dict(output))
        plan.key = [] if key is None else list(dict.fromkeys([*by, *names(key, "key")]))
        plan.extensions = {f"ordered.{part}": json.dumps(listed) for part, listed in columns.items()}
        if time is not None:
            plan.extensions["ordered.time"] = time
        if gap is not None:
            if not isinstance(gap, timedelta):
                raise Misuse("`gap` wants a timedelta")
            plan.extensions["ordered.gap"] = str(gap // timedelta(microseconds=1))
        if preceding is not None:
            plan.extensions["ordered.preceding"] = str(preceding)
        return _Ordered(binder, group, reads, plan, columns["by"])

    return marking(open_step)


class _Ordered(Step):
    def __init__(self, binder: Binder, group: Any, reads: Sequence[str] | None, plan: Plan, by: list[str]) -> None:
        if not hasattr(group, "add"):
            raise Misuse(f"the class {group.__name__} needs a method `add`")
        self._start = binder.bind(group)
        self._add = Reader(binder, group.add, reads, method=True)
        self._finish = binder.bind(group.finish) if hasattr(group, "finish") else None
        self._by = by
        self._writer = Writer(plan.output)
        self._own = Writer({name: type_name for name, type_name in plan.output.items() if name not in by})
        self._group: Any = None
        self._group_values: list[Raw] = []
        plan.reads = list(dict.fromkeys(by + self._add.names))
        self.plan = plan

    def push(self, table: Table) -> Iterator[Output]:
        by, add = [table.raws(name) for name in self._by], self._add.call
        rows = zip(table.values(STARTS_GROUP), zip(*self._add.arguments(table), strict=True), strict=True)
        for row, (starts, arguments) in enumerate(rows):
            if starts:
                yield from self._end_group()
            try:
                if self._group is None:
                    self._group, self._group_values = self._start(), [column[row] for column in by]
                yield from self._write(add(self._group, *arguments))
            except Exception as error:
                raise AtRow(row) from error
        if self._writer:
            yield self._writer.take()

    def flush(self) -> Iterator[Output]:
        yield from self._end_group()
        if self._writer:
            yield self._writer.take()

    def _end_group(self) -> Iterator[Output]:
        group, self._group = self._group, None
        if group is not None and self._finish:
            yield from self._write(self._finish(group))

    def _write(self, results: Any) -> Iterator[Output]:
        if results is None:
            return
        if isinstance(results, (str, bytes, dict, tuple)) or not hasattr(results, "__iter__"):
            raise Misuse(f"`add` and `finish` yield their rows or return a list: got {type(results).__name__}")
        for result in results:
            values = zip(self._own.columns, self._own.split(result), strict=True)
            if self._writer.add_raw([*self._group_values, *(column.dump(value) for column, value in values)]):
                yield self._writer.take()
