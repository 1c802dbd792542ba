"""Follows each user through a list of steps, and yields a row for each step reached."""

from collections.abc import Iterator
from datetime import datetime, timedelta

import millrace


@millrace.setup
def funnel(
    context: millrace.Context,
    *,
    by: list[str],
    steps: list[str],
    time: str = "at",
    event: str = "event",
    within_hours: float | None = None,
) -> type:
    if not steps:
        raise millrace.SettingsError("`steps` is empty; list the events in the order in which they should happen")
    if within_hours is not None and not 0 < within_hours <= 1_000_000:
        raise millrace.SettingsError("`within_hours` must be above 0 and at most 1000000")
    window = timedelta.max if within_hours is None else timedelta(hours=within_hours)
    time_type = context.input.get(time, "timestamptz")

    @millrace.ordered(
        {"step": "int32", "name": "text", "entered_at": time_type, "reached_at": time_type},
        by=by,
        order=[time],
        not_null=[event],
        key=["step"],
        time="reached_at",
        reads=[time, event],
        behaviour="1",
    )
    class Progress:
        reached = 0
        entered_at: datetime | None = None

        def add(self, at: datetime, name: str) -> Iterator[tuple[int, str, datetime, datetime]]:
            if self.reached == len(steps) or name != steps[self.reached]:
                return
            self.entered_at = self.entered_at or at
            if at - self.entered_at <= window:
                self.reached += 1
                yield self.reached, name, self.entered_at, at

    return Progress
