"""Hands settings and lookups to keyword-only parameters, converted as their annotations say."""

import inspect
import re
from collections import abc
from collections.abc import Callable, Mapping
from dataclasses import dataclass, is_dataclass
from datetime import date, datetime, time
from decimal import Decimal
from enum import EnumType
from functools import partial
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from ._columns import Lookup
from ._errors import Misuse, SettingsError, unknown


@dataclass(frozen=True)
class Context:
    """What a step is given before any row, besides its settings."""

    input: Mapping[str, str]
    """The name and type of each column that the step may read."""
    lookups: Mapping[str, Lookup]


class Binder:
    """Gives each function the settings that it asks for, and remembers which those were."""

    def __init__(self, context: Context, settings: dict[str, Any], *, runs_ordered_steps: bool) -> None:
        self.context, self._settings = context, settings
        self.runs_ordered_steps = runs_ordered_steps
        self._known: dict[str, None] = {}

    def bind(self, function: Callable[..., Any]) -> Callable[..., Any]:
        arguments: dict[str, Any] = {}
        for name, parameter in parameters(function).items():
            if parameter.kind is parameter.VAR_KEYWORD:
                arguments = self._settings | arguments
                self._known |= dict.fromkeys(self._settings)
            elif parameter.kind is not parameter.KEYWORD_ONLY:
                continue
            elif Lookup in alternatives(parameter.annotation):
                if name in self.context.lookups:
                    arguments[name] = self.context.lookups[name]
                elif parameter.default is parameter.empty:
                    raise SettingsError(unknown("lookup", name, self.context.lookups))
            else:
                self._known[name] = None
                if name in self._settings:
                    arguments[name] = _convert(self._settings[name], parameter.annotation, name)
                elif parameter.default is parameter.empty:
                    raise SettingsError(f"the setting `{name}` is missing")
        return partial(function, **arguments) if arguments else function

    def refuse_unknown(self) -> None:
        for name in self._settings:
            if name not in self._known:
                raise SettingsError(unknown("setting", name, self._known))


def parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """With annotations evaluated, and `Any` where there is none."""
    found = inspect.signature(function, eval_str=True).parameters
    return {
        name: each.replace(annotation=Any) if each.annotation is each.empty else each for name, each in found.items()
    }


def alternatives(annotation: Any) -> tuple[Any, ...]:
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


_WORDS: dict[Any, str] = {bool: "true or false", int: "an integer", str: "a string", NoneType: "null"}
_PARSERS: dict[Any, tuple[str, tuple[type, ...], Callable[[Any], Any]]] = {
    float: ("a number", (int, float), float),
    Decimal: ("a number", (int, float, str), lambda value: Decimal(str(value))),
    re.Pattern: ("a regular expression", (str,), re.compile),
    date: ("a date such as 2030-01-31", (str,), date.fromisoformat),
    datetime: ("a time such as 2030-01-31T08:00:00Z", (str,), datetime.fromisoformat),
    time: ("a time such as 08:00", (str,), time.fromisoformat),
}
_COLLECTIONS: dict[Any, type] = {each: each for each in (list, tuple, set, frozenset)} | {abc.Sequence: list}


def _convert(value: Any, annotation: Any, path: str) -> Any:
    def wrong(wanted: str) -> SettingsError:
        return SettingsError(f"the setting `{path}` must be {wanted}")

    kind, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if kind in (Any, object):
        return value
    if kind in (Union, UnionType):
        errors = []
        for alternative in sorted(arguments, key=lambda each: each is NoneType):
            try:
                return _convert(value, alternative, path)
            except SettingsError as error:
                errors.append(error)
        raise errors[0]
    if kind in _WORDS:
        if type(value) is not kind:
            raise wrong(_WORDS[kind])
        return value
    if kind in _PARSERS:
        words, sources, parse = _PARSERS[kind]
        if type(value) not in sources:
            raise wrong(words)
        try:
            return parse(value)
        except (ValueError, ArithmeticError, re.error) as error:
            raise wrong(f"{words}: {error}" if kind is re.Pattern else words) from None
    if kind is Literal or isinstance(kind, EnumType):
        choices = [(each, each) for each in arguments] or [(each.value, each) for each in annotation]
        for written, choice in choices:
            if type(written) is type(value) and written == value:
                return choice
        raise wrong("one of " + ", ".join(str(written) for written, _ in choices))
    if kind in _COLLECTIONS:
        fixed = kind is tuple and arguments and arguments[-1] is not ...
        if not isinstance(value, list) or (fixed and len(value) != len(arguments)):
            raise wrong(f"a list of {len(arguments)}" if fixed else "a list")
        items = zip(value, arguments if fixed else (arguments[:1] or (Any,)) * len(value), strict=True)
        return _COLLECTIONS[kind](_convert(item, each, f"{path}[{at}]") for at, (item, each) in enumerate(items))
    if kind in (dict, abc.Mapping) or is_dataclass(kind):
        if not isinstance(value, dict):
            raise wrong("a table")
        if isinstance(kind, type) and is_dataclass(kind):
            return _record(value, kind, path)
        return {key: _convert(item, arguments[1] if arguments else Any, f"{path}.{key}") for key, item in value.items()}
    raise Misuse(f"the setting `{path}` is annotated as {annotation}, which settings cannot be converted to")


def _record(value: dict[str, Any], kind: type, path: str) -> Any:
    known, hints = inspect.signature(kind).parameters, get_type_hints(kind)
    for name in value:
        if name not in known:
            raise SettingsError(unknown("setting", f"{path}.{name}", (f"{path}.{each}" for each in known)))
    for name, parameter in known.items():
        if name not in value and parameter.default is parameter.empty:
            raise SettingsError(f"the setting `{path}.{name}` is missing")
    return kind(**{name: _convert(item, hints[name], f"{path}.{name}") for name, item in value.items()})
