"""Works out from a function's positional parameters which columns it reads."""

from collections.abc import Callable, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from inspect import Parameter
from types import NoneType
from typing import Any, get_args, get_origin
from uuid import UUID

from ._columns import Column, Row, Table
from ._errors import Misuse, SettingsError, unknown
from ._settings import Binder, alternatives, parameters
from ._types import named
from ._values import Bits, Interval, OutOfRange

_NATIVE = {bool, int, float, Decimal, str, bytes, UUID, date, time, datetime, Interval, Bits, list, dict}


class Reader:
    """A function of the plugin, with its settings bound and the columns that it is to be called with."""

    def __init__(
        self, binder: Binder, function: Callable[..., Any], reads: Sequence[str] | None, *, method: bool = False
    ) -> None:
        every = list(parameters(function).values())[method:]
        positional = [each for each in every if each.kind <= Parameter.POSITIONAL_OR_KEYWORD]
        variadic = any(each.kind is Parameter.VAR_POSITIONAL for each in every)
        input = binder.context.input

        self._takes_row = len(positional) == 1 and (
            positional[0].annotation is Row or (positional[0].name == "row" and positional[0].annotation is Any)
        )
        if reads is None:
            reads = list(input) if self._takes_row else [each.name for each in positional]
        self.names = names(reads, "reads")
        for name in self.names:
            if name not in input:
                raise SettingsError(unknown("input column", name, input))
        if not self._takes_row:
            if len(self.names) < len(positional) or (len(self.names) > len(positional) and not variadic):
                raise Misuse(f"`reads` names {len(self.names)} columns for a function that takes {len(positional)}")
            for name, parameter in zip(self.names, positional, strict=False):
                _check_annotation(name, input[name], parameter.annotation)

        bound = binder.bind(function)
        # With nothing to read, the function is still called once a row, so it is given the row's number to discard.
        reads_nothing = not self._takes_row and not self.names
        self.call: Callable[..., Any] = (lambda *arguments: bound(*arguments[:-1])) if reads_nothing else bound
        self._bound = bound

    def arguments(self, table: Table) -> list[Sequence[Any]]:
        """For each parameter of `call`, its value in each row."""
        if self._takes_row:
            return [table.rows(self.names)]
        return [table.values(name) for name in self.names] or [range(table.length)]

    def call_with_columns(self, table: Table) -> Any:
        if self._takes_row:
            return self._bound(Row({name: table.columns[name] for name in self.names}))
        return self._bound(*(table.columns[name] for name in self.names))


def names(given: Sequence[str], what: str) -> list[str]:
    if isinstance(given, str):
        raise Misuse(f'`{what}` wants a list of names, such as ["{given}"]')
    return list(given)


def _check_annotation(name: str, type_name: str, annotation: Any) -> None:
    """Refuses a column whose values cannot be what the parameter says, where that is plain to see."""
    if get_origin(annotation) is Column:
        annotation = get_args(annotation)[0]
    native = named(type_name).native
    wanted = [get_origin(each) or each for each in alternatives(annotation) if each not in (NoneType, OutOfRange)]
    if native is object or not wanted or not _NATIVE.issuperset(wanted):
        return
    if not issubclass(native, tuple(wanted)) and not (native is int and float in wanted):
        words = " or ".join(each.__name__ for each in wanted)
        raise SettingsError(f"the input column `{name}` is {type_name}, but the plugin reads it as {words}")
