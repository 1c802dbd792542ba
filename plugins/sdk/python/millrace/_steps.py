"""Filters, maps and transforms."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar, overload

from ._columns import Table
from ._errors import AtRow, Misuse, each_row
from ._output import Writer, listed
from ._reader import Reader, names
from ._settings import Binder
from ._wire import Batch, Derived, Output, Plan

F = TypeVar("F", bound=Callable[..., Any])

MARK = "__millrace_step__"
"""The attribute under which a decorator leaves the function that opens its step."""


class Step:
    """An opened step."""

    plan: Plan

    def push(self, table: Table) -> Iterator[Output]:
        raise NotImplementedError

    def flush(self) -> Iterator[Output]:
        return iter(())

    def merge(self, stored: Batch, fresh: Batch) -> Batch:
        raise Misuse("only an aggregator merges")


def marking(open_step: Callable[[Binder, Any], Step]) -> Callable[[F], F]:
    """A decorator that leaves what it decorates callable as before, as unit tests want it."""

    def mark(function: F) -> F:
        setattr(function, MARK, lambda binder: open_step(binder, function))
        return function

    return mark


@overload
def filter(function: F, /) -> F: ...
@overload
def filter(*, reads: Sequence[str] | None = None, columns: bool = False, behaviour: str = "") -> Callable[[F], F]: ...
def filter(
    function: F | None = None, /, *, reads: Sequence[str] | None = None, columns: bool = False, behaviour: str = ""
) -> F | Callable[[F], F]:
    """Makes a filter of a function that returns True to keep a row and False to ignore it.

    Args:
        reads: The columns to pass, where the names of the parameters will not do.
        columns: Call the function once a batch, with a `Column` for each parameter, for a result for each row.
        behaviour: A version that you change when results would change. Without it, every build counts as a change.
    """
    mark: Callable[[F], F] = marking(lambda binder, keep: _Filter(Reader(binder, keep, reads), columns, behaviour))
    return mark if function is None else mark(function)


def map(
    output: Mapping[str, str],
    *,
    reads: Sequence[str] | None = None,
    drops: Sequence[str] = (),
    columns: bool = False,
    behaviour: str = "",
) -> Callable[[F], F]:
    """Makes a map of a function that returns a row's new values: a tuple, a dict, or the only column's value.

    Args:
        output: The name and type of each column to add or replace.
        drops: Input columns to remove.
        reads, columns, behaviour: As for `filter`.
    """
    _check_output(output)

    def open_step(binder: Binder, function: Callable[..., Any]) -> Step:
        reader = Reader(binder, function, reads)
        return _Map(reader, Plan("map", _unique(reader), behaviour, dict(output), names(drops, "drops")), columns)

    return marking(open_step)


def transform(
    output: Mapping[str, str], *, reads: Sequence[str] | None = None, drops: Sequence[str] = (), behaviour: str = ""
) -> Callable[[F], F]:
    """Makes a transform of a function that yields any number of rows for a row, each as a map would return it.

    The columns that it does not name follow each new row. The arguments are as for `map`.
    """
    _check_output(output)

    def open_step(binder: Binder, function: Callable[..., Any]) -> Step:
        reader = Reader(binder, function, reads)
        return _Transform(reader, Plan("transform", _unique(reader), behaviour, dict(output), names(drops, "drops")))

    return marking(open_step)


def _check_output(output: object) -> None:
    if not isinstance(output, Mapping):
        raise TypeError('give the output columns first, as in `@millrace.map({"speed": "text"})`')


def _unique(reader: Reader) -> list[str]:
    return list(dict.fromkeys(reader.names))


class _Filter(Step):
    def __init__(self, reader: Reader, columns: bool, behaviour: str) -> None:
        self.plan = Plan("filter", _unique(reader), behaviour)
        self._reader, self._columns = reader, columns

    def push(self, table: Table) -> Iterator[Output]:
        if self._columns:
            kept = listed(self._reader.call_with_columns(table), table.length, "a filter")
        else:
            kept = each_row(self._reader.call, *self._reader.arguments(table))
        # Were None taken for False, a forgotten `return` would ignore rows without a word.
        for row, verdict in enumerate(kept):
            if verdict is not True and verdict is not False:
                raise AtRow(row) from Misuse(f"a filter returns True or False: got {type(verdict).__name__}")
        yield bytes(kept)


class _Map(Step):
    def __init__(self, reader: Reader, plan: Plan, columns: bool) -> None:
        self.plan, self._reader, self._columns = plan, reader, columns
        self._writer = Writer(plan.output)

    def push(self, table: Table) -> Iterator[Output]:
        call, writer = self._reader.call, self._writer
        if self._columns:
            yield from writer.whole_columns(table.length, self._reader.call_with_columns(table))
            return
        for row, arguments in enumerate(zip(*self._reader.arguments(table), strict=True)):
            try:
                full = writer.add(call(*arguments))
            except Exception as error:
                raise AtRow(row) from error
            if full:
                yield writer.take()
        if writer:
            yield writer.take()


class _Transform(Step):
    def __init__(self, reader: Reader, plan: Plan) -> None:
        self.plan, self._reader = plan, reader
        self._writer = Writer(plan.output)

    def push(self, table: Table) -> Iterator[Output]:
        call, writer = self._reader.call, self._writer
        origins: list[int] = []
        for row, arguments in enumerate(zip(*self._reader.arguments(table), strict=True)):
            try:
                results = call(*arguments)
                if isinstance(results, (str, bytes, dict, tuple)) or not hasattr(results, "__iter__"):
                    raise Misuse(f"a transform yields its rows or returns a list: got {type(results).__name__}")
                for result in results:
                    origins.append(row)
                    if writer.add(result):
                        yield Derived(writer.take(), origins)
                        origins = []
            except Exception as error:
                raise AtRow(row) from error
        if writer:
            yield Derived(writer.take(), origins)
