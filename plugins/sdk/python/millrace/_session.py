"""The life of a step, from `open` on."""

from collections.abc import Callable, Iterator
from dataclasses import astuple
from inspect import Parameter
from types import ModuleType
from typing import Any

from . import _msgpack
from ._columns import Lookup, Table
from ._errors import Misuse, reporting
from ._settings import Binder, Context, parameters
from ._steps import MARK, F, Step, marking
from ._wire import STARTS_GROUP, Batch, Output, Request

_SETUP = "__millrace_setup__"


def setup(function: F) -> F:
    """Marks a function that runs once, before any row, and returns a step of any kind.

    Use it to prepare lookups, to check settings, or when the columns depend on them. It takes settings and lookups as
    keyword-only parameters, and a `Context` if it has a positional one.
    """
    setattr(function, _SETUP, True)
    mark: Callable[[F], F] = marking(_run_setup)
    return mark(function)


def _run_setup(binder: Binder, function: Callable[..., Any]) -> Step:
    takes_context = any(each.kind <= Parameter.POSITIONAL_OR_KEYWORD for each in parameters(function).values())
    bound = binder.bind(function)
    made = bound(binder.context) if takes_context else bound()
    if not hasattr(made, MARK):
        raise Misuse(f"`{function.__name__}` must return a decorated step, such as a filter or a map")
    return _open(binder, made)


def _open(binder: Binder, marked: object) -> Step:
    step: Step = getattr(marked, MARK)(binder)
    return step


def find(module: ModuleType) -> object:
    """A module's plugin: its `setup` function, or else its only step."""
    marked = {id(each): each for each in vars(module).values() if callable(each) and hasattr(each, MARK)}.values()
    found = [each for each in marked if hasattr(each, _SETUP)] or list(marked)
    if len(found) != 1:
        raise Misuse(
            f"{module.__name__}.py has {len(found)} steps, but needs one: a function or class under "
            "@millrace.filter, map, transform, aggregator, ordered or setup"
        )
    return found[0]


def _check_strings(part: object) -> None:
    """The bindings trap without a word on anything else in a plan."""
    if isinstance(part, (dict, list, tuple)):
        for each in part.items() if isinstance(part, dict) else part:
            if each is not None or isinstance(part, list):
                _check_strings(each)
    elif not isinstance(part, str):
        raise Misuse(f"names, types, rules and versions are strings: got {part!r}")


class Session:
    """An opened plugin. The constructor and each method raise only `Failure`."""

    def __init__(self, plugin: object, request: Request) -> None:
        with reporting(opening=True):
            lookups = {
                name: Lookup(Table(fields, data).rows(list(fields))) for name, (fields, data) in request.lookups.items()
            }
            context = Context(request.input, lookups)
            settings = _msgpack.decode(request.settings)
            binder = Binder(context, settings, runs_ordered_steps="host.ordered" in request.extensions)
            self._step = _open(binder, plugin)
            binder.refuse_unknown()
            _check_strings(astuple(self._step.plan))
        self.plan = self._step.plan
        self._fields = {name: request.input[name] for name in self.plan.reads}
        if "ordered.order" in self.plan.extensions:
            self._fields[STARTS_GROUP] = "bool"
        self._pending: Iterator[Output] = iter(())

    def push(self, batch: Batch) -> None:
        with reporting(rows=True):
            self._pending = self._step.push(Table(self._fields, batch))

    def next(self) -> Output | None:
        with reporting(rows=True):
            return next(self._pending, None)

    def flush(self) -> None:
        with reporting():
            self._pending = self._step.flush()

    def merge(self, stored: Batch, fresh: Batch) -> Batch:
        with reporting():
            return self._step.merge(stored, fresh)
