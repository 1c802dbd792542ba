from datetime import date, datetime
from zoneinfo import ZoneInfo

import millrace
import pytest
from millrace import INFINITY, Bucket, Key, OutOfRange
from millrace._aggregator import MAX_GROUPS
from millrace._wire import Failure

from host import batch, open_step, push, rows_of, run

CYCLE = 146_097 * 86_400_000_000


def counter(*by):
    @millrace.aggregator({"n": ("int64", "sum")}, by=by)
    class Count:
        n = 0

        def add(self):
            self.n += 1

    return Count


def test_rows_are_grouped_by_columns_of_any_type_and_by_computed_keys():
    plugin = counter("tags", Key("odd", "bool", lambda id: id % 2 == 1))
    rows = [(["a"], 1), (None, 1), (["a"], 3), (["a"], 2)]
    found = run(plugin, {"tags": "text[]", "id": "int32"}, rows)
    assert found == [(["a"], True, 2), (None, True, 1), (["a"], False, 1)]
    assert run(counter(), {}, [(), ()]) == [(2,)]
    assert run(counter(), {}, []) == []


def test_many_groups_are_yielded_before_a_flush_and_only_once():
    session = open_step(counter("id"), {"id": "int32"})
    pieces = push(session, batch({"id": "int32"}, [(id,) for id in range(MAX_GROUPS)]))
    assert sum(piece.rows for piece in pieces) == MAX_GROUPS
    session.flush()
    assert session.next() is None


@pytest.mark.parametrize(
    ("grain", "zone", "at", "start"),
    [
        ("minute", None, "1969-12-31T23:59:59.5Z", "1969-12-31T23:59:00Z"),
        ("week", None, "2027-01-03T12:00Z", "2026-12-28T00:00Z"),
        ("quarter", None, "2027-06-30T12:00Z", "2027-04-01T00:00Z"),
        ("year", None, "0001-06-30T12:00Z", "0001-01-01T00:00Z"),
        ("hour", "Asia/Kolkata", "2027-01-01T00:10Z", "2026-12-31T23:30Z"),
        ("hour", "Europe/Berlin", "2027-10-31T01:30Z", "2027-10-31T01:00Z"),
        ("day", "Europe/Berlin", "2027-10-31T22:30Z", "2027-10-30T22:00Z"),
        ("day", "America/Sao_Paulo", "2018-11-04T12:00Z", "2018-11-04T03:00Z"),
        ("month", "Europe/Berlin", "2027-03-31T12:00Z", "2027-02-28T23:00Z"),
    ],
)
def test_a_bucket_begins_in_its_zone(grain, zone, at, start):
    plugin = counter(Bucket("at", grain, zone=zone and ZoneInfo(zone)))
    assert open_step(plugin, {"at": "timestamptz"}).plan.time == (grain, grain, zone or "UTC", "at")
    assert run(plugin, {"at": "timestamptz"}, [(datetime.fromisoformat(at),)]) == [(datetime.fromisoformat(start), 1)]


def test_every_date_has_a_bucket():
    far = [(OutOfRange(cycles * CYCLE + 86_400_000_000),) for cycles in (-10, 100)]
    found = run(counter(Bucket("on", "month")), {"on": "date"}, [(date(2027, 2, 9),), (INFINITY,), (None,), *far])
    starts = [date(2027, 2, 1), INFINITY, None, OutOfRange(-10 * CYCLE), OutOfRange(100 * CYCLE)]
    assert [start for start, _ in found] == starts


@millrace.aggregator({"top": ("int32[]", "plugin")}, state_format="top-2", older_state_formats=["top-1"])
class Top:
    def __init__(self, *, keep: int):
        self.keep, self.all = keep, []

    def add(self, n):
        self.all.append(+n)

    @property
    def top(self):
        return sorted(self.all)[-self.keep :]

    @staticmethod
    def merge(stored, fresh, *, keep: int):
        return sorted((stored.top or []) + fresh.top)[-keep:]


def test_merging_leaves_what_was_gathered():
    session, top = open_step(Top, {"n": "int32"}, {"keep": 2}), {"top": "int32[]"}
    assert (session.plan.state_format, session.plan.older_state_formats) == ("top-2", ["top-1"])
    push(session, batch({"n": "int32"}, [(3,), (1,), (2,)]))
    merged = session.merge(batch(top, [([5, 9],), (None,)]), batch(top, [([7],), ([4],)]))
    assert rows_of(top, merged) == [([7, 9],), ([4],)]
    session.flush()
    assert rows_of(top, session.next()) == [([2, 3],)]


def test_an_exception_in_add_has_its_row():
    with pytest.raises(Failure) as raised:
        run(Top, {"n": "int32"}, [(1,), (None,)], {"keep": 1})
    assert (raised.value.kind, raised.value.row) == ("row", 1)
