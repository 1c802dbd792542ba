"""Counts the requests to each path, and finds the slowest."""

import millrace


# Each output column has a type, and a rule that combines it with what earlier runs stored.
@millrace.aggregator(
    {"requests": ("int64", "sum"), "slowest_ms": ("int32", "plugin"), "slowest_id": ("int64", "plugin")},
    by=["path"],
    state_format="slowest-1",
)
class Requests:
    """One path's rows. The output columns are read from the attributes of the same names."""

    requests = 0
    slowest_ms: int | None = None
    slowest_id: int | None = None

    # Positional parameters name the columns to read.
    def add(self, id: int | None, ms: int | None) -> None:
        self.requests += 1
        if is_slower(ms, id, self.slowest_ms, self.slowest_id):
            self.slowest_ms, self.slowest_id = ms, id

    # Combines the columns whose rule is `plugin`. The order of the two must not matter.
    @staticmethod
    def merge(stored: millrace.Row, fresh: millrace.Row) -> millrace.Row:
        slower = is_slower(fresh.slowest_ms, fresh.slowest_id, stored.slowest_ms, stored.slowest_id)
        return fresh if slower else stored


def is_slower(ms: int | None, id: int | None, other_ms: int | None, other_id: int | None) -> bool:
    """A tie goes to the lower id."""
    if ms is None or id is None:
        return False
    return other_ms is None or other_id is None or (ms, -id) > (other_ms, -other_id)
