import itertools
import re
from dataclasses import dataclass
from types import ModuleType
from typing import Literal

import millrace
import msgpack
import pytest
from millrace import _msgpack
from millrace._errors import Misuse
from millrace._output import MAX_BYTES, MAX_ROWS
from millrace._session import find
from millrace._wire import Batch, Failure

from host import batch, column, open_step, push, rows_of, run

INPUT = {"n": "int32", "path": "text"}
ROWS = [(1, "/a"), (2, None), (3, "/b")]


def failure(*arguments, **more):
    with pytest.raises(Failure) as raised:
        run(*arguments, **more)
    return raised.value


def test_parameters_name_the_columns_or_take_the_row():
    assert open_step(millrace.filter(lambda path: True), INPUT).plan.reads == ["path"]
    assert run(millrace.filter(lambda row: row.n > 1 and row["path"] is not None), INPUT, ROWS) == [0, 0, 1]
    assert run(millrace.filter(reads=["path", "n"])(lambda a, b: (a, b) == ("/a", 1)), INPUT, ROWS) == [1, 0, 0]


def test_a_column_that_is_missing_or_of_another_type_is_refused_at_once():
    def keep(n: str | None):
        return True

    assert "`n` is int32, but the plugin reads it as str" in failure(millrace.filter(keep), INPUT, []).message
    found = failure(millrace.filter(lambda pth: True), INPUT, [])
    assert (found.kind, found.message) == ("settings", "there is no input column `pth`; the closest name is `path`")


def test_an_exception_has_its_row_and_only_the_plugins_stack():
    @millrace.filter
    def keep(path):
        return path.startswith("/")

    found = failure(keep, INPUT, ROWS)
    assert (found.kind, found.row) == ("row", 1)
    assert found.message.startswith("AttributeError: ")
    assert re.findall(r", in (\w+)", found.message) == ["keep"]


@pytest.mark.parametrize("keep", [lambda n: True if n != 2 else None, lambda n: n != 2 or next(iter(()))])
def test_a_filter_must_answer_for_every_row(keep):
    assert failure(millrace.filter(keep), INPUT, ROWS).row == 1


def test_a_column_is_mapped_once_for_each_value_in_use():
    seen = []

    @millrace.map({"length": "int32"}, columns=True)
    def measure(path: millrace.Column[str]):
        return path.map(lambda value: seen.append(value) or len(value))

    [buffers] = column("text", ["unused", "/ab", "/a", None])
    buffers.keys = [2, 1, 2, 1]
    [piece] = push(open_step(measure, INPUT), Batch(4, [buffers]))
    assert (rows_of({"length": "int32"}, piece), seen) == ([(2,), (3,), (2,), (3,)], ["/a", "/ab"])
    buffers.keys = [2, 2, 3, 3]
    with pytest.raises(Failure) as raised:
        push(open_step(measure, INPUT), Batch(4, [buffers]))
    assert raised.value.row == 2


def test_rows_do_not_share_a_value_that_can_change():
    [buffers] = column("json", [[1]])
    buffers.keys = [0, 0]
    plugin = millrace.map({"last": "int32"})(lambda items: items.pop())
    [piece] = push(open_step(plugin, {"items": "json"}), Batch(2, [buffers]))
    assert rows_of({"last": "int32"}, piece) == [(1,), (1,)]


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ({"a": 1}, "no value for the output column `b`"),
        ({"a": 1, "b": 2, "c": 3}, "no output column `c`"),
        ((1,), "a tuple of 1"),
        (None, "got NoneType"),
    ],
)
def test_a_row_must_have_the_output_columns(result, message):
    assert message in failure(millrace.map({"a": "int32", "b": "int32"})(lambda: result), INPUT, ROWS).message


def test_a_transform_is_drawn_on_only_as_far_as_a_piece_needs():
    session = open_step(millrace.transform({"i": "int64"}, drops=["n"])(lambda n: itertools.count()), INPUT)
    session.push(batch({"n": "int32"}, [(1,)]))
    session.next()
    piece = session.next()
    assert (piece.origins, rows_of({"i": "int64"}, piece)[0]) == ([0] * MAX_ROWS, (MAX_ROWS,))
    assert session.plan.drops == ["n"]


@pytest.mark.parametrize("columns", [False, True])
def test_large_values_come_in_small_pieces(columns):
    large = "x" * (MAX_BYTES // 2)
    plugin = millrace.map({"s": "text"}, columns=columns)(lambda n: [large] * len(n) if columns else large)
    pieces = push(open_step(plugin, INPUT), batch({"n": "int32"}, [(1,)] * 8))
    assert [piece.rows for piece in pieces] == [2, 2, 2, 2]


@dataclass
class Rule:
    matches: re.Pattern[str]
    action: Literal["keep", "ignore"] = "ignore"


@millrace.setup
def by_rules(context, *, rules: list[Rule], allowed: millrace.Lookup, least: int = 0):
    numbers = {row.n for row in allowed}
    assert context.input == INPUT
    return millrace.filter(lambda n, path: n in numbers and n >= least and not rules[0].matches.search(path or ""))


ALLOWED = {"allowed": ({"n": "int64"}, [(1,), (3,)])}


def test_settings_and_lookups_reach_keyword_parameters():
    assert run(by_rules, INPUT, ROWS, {"rules": [{"matches": "a$"}]}, ALLOWED) == [0, 0, 1]
    assert failure(by_rules, INPUT, [], {"rules": []}).message == "there is no lookup `allowed`; there are none"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "the setting `rules` is missing"),
        ({"rules": [], "lest": 1}, "there is no setting `lest`; the closest name is `least`"),
        ({"rules": [], "least": True}, "the setting `least` must be an integer"),
        ({"rules": "a"}, "the setting `rules` must be a list"),
        ({"rules": [{}]}, "the setting `rules[0].matches` is missing"),
        ({"rules": [{"matches": "("}]}, "the setting `rules[0].matches` must be a regular expression"),
        ({"rules": [{"matches": "", "action": "x"}]}, "the setting `rules[0].action` must be one of keep, ignore"),
    ],
)
def test_wrong_settings_are_named(settings, message):
    found = failure(by_rules, INPUT, [], settings, ALLOWED)
    assert found.kind == "settings"
    assert found.message.startswith(message)


def test_messagepack_is_read_as_the_reference_package_writes_it():
    numbers = [sign * (1 << bits) + step for sign in (1, -1) for bits in range(63) for step in (-1, 0)]
    sized = [["é" * n, b"x" * n, [0] * n, {str(key): 1 for key in range(n)}] for n in (0, 15, 16, 200, 70_000)]
    value = [None, True, False, 0.1, (1 << 64) - 1, numbers, sized]
    assert _msgpack.decode(msgpack.packb(value)) == value


def test_a_module_has_one_plugin():
    module = ModuleType("plugin")
    module.one, module.two = millrace.filter(lambda: True), millrace.filter(lambda: False)
    with pytest.raises(Misuse, match="has 2 steps"):
        find(module)
    module.setup = by_rules
    assert find(module) is by_rules


def test_a_plan_holds_only_strings():
    assert "strings: got 1" in failure(millrace.filter(behaviour=1)(lambda: True), INPUT, []).message
