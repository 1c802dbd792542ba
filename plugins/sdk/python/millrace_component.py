"""The component's entry: joins `plugin.py` to the bindings that componentize-py generates.

The top level runs once, during the build, and its memory becomes the component's. Only then can files be read.
"""

import contextlib
import encodings
import importlib
import linecache
import pkgutil
import sys
from collections.abc import Iterator

from componentize_py_types import Err
from millrace import _session, _wire
from wit_world import exports
from wit_world.imports import types as wit


def _load_what_is_imported_late() -> None:
    """The standard library imports these on first use, when it will be too late."""
    late = ["_strptime", "_suggestions", "annotationlib", "ast", "copy", "heapq", "unicodedata", "warnings"]
    late += [f"encodings.{module.name}" for module in pkgutil.iter_modules(encodings.__path__)]
    for name in late:
        # Some encodings are for other systems.
        with contextlib.suppress(ImportError):
            importlib.import_module(name)


def _keep_sources(folder: str) -> None:
    """Lets a stack show the plugin's own lines."""
    for module in list(sys.modules.values()):
        path = getattr(module, "__file__", None)
        if path and path.startswith(folder):
            lines = linecache.getlines(path)
            # An entry without a time is never checked against its file.
            linecache.cache[path] = (0, None, lines, path)


# PostgreSQL's numbers are longer than Python cares to convert by default.
sys.set_int_max_str_digits(0)
sys.dont_write_bytecode = True
_load_what_is_imported_late()
_module = importlib.import_module("plugin")
_plugin = _session.find(_module)
_keep_sources("/".join(str(_module.__file__).split("/")[:2]) + "/")


class Step(exports.Step):
    _opened: _session.Session

    def open(self, request: wit.Request) -> wit.Plan:
        lookups = {each.name: (_fields(each.fields), _lift(each.data)) for each in request.lookups}
        lifted = _wire.Request(request.settings, _fields(request.input), lookups, dict(request.extensions))
        with _failures():
            Step._opened = _session.Session(_plugin, lifted)
        plan = self._opened.plan
        return wit.Plan(
            kind=wit.Kind[plan.kind.upper()],
            reads=plan.reads,
            output=[wit.Field(*field) for field in plan.output.items()],
            drops=plan.drops,
            key=plan.key,
            merge=list(plan.merge.items()),
            time=wit.TimeBucket(*plan.time) if plan.time else None,
            state_format=plan.state_format,
            older_state_formats=plan.older_state_formats,
            behaviour=plan.behaviour,
            extensions=list(plan.extensions.items()),
        )

    def push(self, input: wit.Batch) -> None:
        with _failures():
            self._opened.push(_lift(input))

    def next(self) -> wit.Output | None:
        with _failures():
            output = self._opened.next()
        if isinstance(output, _wire.Batch):
            return wit.Output_Rows(_lower(output))
        if isinstance(output, _wire.Derived):
            return wit.Output_Derived(wit.Derived(_lower(output.data), output.origins))
        return None if output is None else wit.Output_Mask(output)

    def flush(self) -> None:
        with _failures():
            self._opened.flush()

    def merge(self, stored: wit.Batch, fresh: wit.Batch) -> wit.Batch:
        with _failures():
            return _lower(self._opened.merge(_lift(stored), _lift(fresh)))


@contextlib.contextmanager
def _failures() -> Iterator[None]:
    try:
        yield
    except _wire.Failure as failure:
        # Half of a surrogate pair in a message would trap on its way out.
        message = failure.message.encode(errors="backslashreplace").decode()
        if failure.kind == "row":
            raise Err(wit.Failure_Row(wit.BadRow(failure.row, message))) from None
        raise Err(wit.Failure_Settings(message) if failure.kind == "settings" else wit.Failure_Other(message)) from None


def _fields(fields: list[wit.Field]) -> dict[str, str]:
    return {field.name: field.type_name for field in fields}


def _lift(batch: wit.Batch) -> _wire.Batch:
    return _wire.Batch(batch.rows, [_wire.Buffers(**vars(column)) for column in batch.columns])


def _lower(batch: _wire.Batch) -> wit.Batch:
    return wit.Batch(batch.rows, [wit.Column(**vars(column)) for column in batch.columns])
