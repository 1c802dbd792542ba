"""Turns exceptions into failures that a person can act on."""

import re
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from os.path import dirname
from typing import Any, TypeVar

from ._wire import Failure

T = TypeVar("T")

_SDK = dirname(__file__)


class SettingsError(Exception):
    """Raise it while setting up to say that the settings, lookups or input do not suit the plugin."""


class Misuse(Exception):
    """The plugin gave the SDK something wrong. The message says it all, so no stack is shown."""


class AtRow(Exception):
    """Blames its cause on one row of the pushed batch."""

    def __init__(self, row: int) -> None:
        self.row = row


def each_row(function: Callable[..., T], *columns: Iterable[Any]) -> list[T]:
    """Calls `function` for each row, and blames an exception on the row that raised it."""
    results: list[T] = []
    try:
        # `extend` keeps what came before an exception, so the loop needs no counter and stays in C.
        results.extend(map(function, *columns))
    except Exception as error:
        raise AtRow(len(results)) from error
    # It also takes a stray StopIteration for the end of the rows.
    if len(results) < min(len(column) for column in columns if isinstance(column, (list, range))):
        raise AtRow(len(results)) from RuntimeError("the function raised StopIteration")
    return results


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Says that there is no such name, and what there is."""
    names = list(known)
    if close := get_close_matches(name, names, 1):
        return f"there is no {what} `{name}`; the closest name is `{close[0]}`"
    return f"there is no {what} `{name}`; there {'are ' + ', '.join(names) if names else 'are none'}"


@contextmanager
def reporting(*, opening: bool = False, rows: bool = False) -> Iterator[None]:
    """Lets only `Failure` out. `rows` says that row numbers are those of a pushed batch."""
    try:
        yield
    except BaseException as raised:
        error, row = raised, None
        while isinstance(error, AtRow) and error.__cause__:
            row, error = error.row, error.__cause__
        if opening and isinstance(error, SettingsError):
            raise Failure("settings", str(error)) from None
        if rows and row is not None:
            raise Failure("row", _describe(error), row) from None
        raise Failure("other", _describe(error)) from None


def _describe(error: BaseException) -> str:
    """The message, then the stack without the SDK's frames."""
    if isinstance(error, Misuse):
        return str(error)
    report = traceback.TracebackException.from_exception(error)
    link: traceback.TracebackException | None = report
    while link:
        link.stack[:] = [frame for frame in link.stack if dirname(frame.filename) != _SDK and _is_source(frame)]
        link = link.__cause__ or link.__context__
    text = "".join(report.format_exception_only())
    if isinstance(error, ImportError):
        text += "help: a running plugin has no files, so import at the top of a module\n"
    if report.stack:
        text += "".join(report.format())
    # componentize-py mounts each source folder under a number.
    return re.sub(r'(?<=File ")/\d+/', "", text).rstrip()


def _is_source(frame: traceback.FrameSummary) -> bool:
    return not frame.filename.endswith(("contextlib.py", "millrace_component.py"))
