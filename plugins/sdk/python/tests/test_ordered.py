from datetime import timedelta

import millrace
import msgpack
import pytest
from millrace._output import MAX_ROWS
from millrace._session import Session
from millrace._wire import Failure, Request

from host import batch, open_step, push, rows_of

INPUT = {"user": "text", "at": "timestamptz", "n": "int32"}
PUSHED = {"user": "text", "n": "int32", "starts": "bool"}


def totals(**options):
    @millrace.ordered({"total": "int64"}, by=["user"], order=["at"], **options)
    class Totals:
        total = 0

        def add(self, n):
            self.total += n
            yield self.total

        def finish(self, *, copies: int = 1):
            return [-self.total] * copies

    return Totals


def test_groups_follow_the_marks_across_batches_and_flushes():
    session = open_step(totals(), INPUT)
    pieces = push(session, batch(PUSHED, [("a", 1, True)]))
    pieces += push(session, batch(PUSHED, [("A", 2, False), (None, 4, True), (None, 8, True)]))
    session.flush()
    pieces += iter(session.next, None)
    pieces += push(session, batch(PUSHED, [("b", 16, True)]))
    found = [row for piece in pieces for row in rows_of(session.plan.output, piece)]
    assert found == [("a", 1), ("a", 3), ("a", -3), (None, 4), (None, -4), (None, 8), (None, -8), ("b", 16)]


def test_many_rows_leave_in_pieces():
    session = open_step(totals(), INPUT, {"copies": MAX_ROWS + 1})
    push(session, batch(PUSHED, [("a", 1, True)]))
    session.flush()
    assert [piece.rows for piece in iter(session.next, None)] == [MAX_ROWS, 1]


def test_the_plan_states_the_grouping():
    plan = open_step(totals(key=["total"], not_null=["n"], time="t", gap=timedelta(seconds=2)), INPUT).plan
    assert (plan.reads, plan.key) == (["user", "n"], ["user", "total"])
    assert plan.extensions == {
        "ordered.by": '["user"]',
        "ordered.order": '["at"]',
        "ordered.not-null": '["n"]',
        "ordered.time": "t",
        "ordered.gap": "2000000",
    }
    assert open_step(totals(key=[]), INPUT).plan.key == ["user"]
    plan = open_step(totals(preceding=0), INPUT).plan
    assert (plan.key, plan.extensions["ordered.preceding"]) == ([], "0")


def test_an_exception_is_blamed_on_its_row():
    with pytest.raises(Failure) as raised:
        push(open_step(totals(), INPUT), batch(PUSHED, [("a", 1, True), ("a", None, False)]))
    assert (raised.value.kind, raised.value.row) == ("row", 1)


def test_an_older_host_is_refused():
    with pytest.raises(Failure) as raised:
        Session(totals(), Request(msgpack.packb({}), INPUT, {}))
    assert raised.value.kind == "settings"
    assert "needs a newer Millrace" in raised.value.message
