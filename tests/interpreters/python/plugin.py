"""Does what only a real component can show. js/plugin.js does the same, for the same cases."""

import decimal
import sys
from datetime import datetime

import millrace

decimal.getcontext().prec = 50
print("built")


@millrace.setup
def setup(context, *, job: str):
    print("opened", job, "é")
    print("to stderr", file=sys.stderr)
    # Both need what the top level left behind.
    assert datetime.strptime("2030", "%Y").year == 2030
    assert decimal.getcontext().prec == 50
    if job == "echo":
        return millrace.map(context.input)(lambda row: row)
    if job == "lookup":
        blocked = {row.name for row in context.lookups["blocked"]}
        return millrace.filter(columns=True)(lambda name: name.map(lambda each: each not in blocked))
    if job == "months":
        return Months
    return millrace.transform({"i": "int16"})(count)


def count(n):
    if n < 0:
        raise ValueError("n is negative \ud800")
    return range(n)


@millrace.aggregator({"n": ("int64", "sum")}, by=[millrace.Bucket("at", "month")])
class Months:
    n = 0

    def add(self):
        self.n += 1
