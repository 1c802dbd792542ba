"""Finds each path's outages: runs of failed requests, which a success or five quiet minutes end."""

from collections.abc import Iterator
from datetime import datetime, timedelta

import millrace

QUIET = timedelta(minutes=5)


@millrace.ordered(
    {"started_at": "timestamptz", "failures": "int64"},
    by=["path"],
    order=["at"],
    not_null=["status"],
    # With these two, a late row makes Millrace recompute only the rows around it, and not the whole group.
    time="started_at",
    gap=QUIET,
)
class Outages:
    """One path's rows, in order."""

    def __init__(self, *, min_failures: int = 2) -> None:
        self.min_failures = min_failures
        self.failures = 0
        self.started_at = self.latest = datetime.min

    # Positional parameters name the columns to read.
    def add(self, at: datetime, status: int) -> Iterator[tuple[datetime, int]]:
        if self.failures and (status < 500 or at - self.latest >= QUIET):
            yield from self.finish()
        if status >= 500:
            if not self.failures:
                self.started_at = at
            self.failures += 1
            self.latest = at

    # Called after the group's last row.
    def finish(self) -> Iterator[tuple[datetime, int]]:
        if self.failures and self.failures >= self.min_failures:
            yield self.started_at, self.failures
        self.failures = 0
