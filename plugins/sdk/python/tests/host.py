"""Plays the host's part, so that the SDK's logic is tested without building a component."""

import msgpack
from millrace._columns import Table
from millrace._session import Session
from millrace._types import named
from millrace._wire import Batch, Derived, Request


def column(type_name, values):
    type = named(type_name)
    return type.layout.write([None if value is None else type.dump(value) for value in values])


def batch(fields, rows):
    columns = [column(type_name, [row[at] for row in rows]) for at, type_name in enumerate(fields.values())]
    return Batch(len(rows), [buffers for each in columns for buffers in each])


def rows_of(fields, data):
    table = Table(fields, data.data if isinstance(data, Derived) else data)
    return list(zip(*map(table.values, fields), strict=True))


def open_step(plugin, input, settings=None, lookups=None):
    tables = {name: (fields, batch(fields, rows)) for name, (fields, rows) in (lookups or {}).items()}
    return Session(plugin, Request(msgpack.packb(settings or {}), input, tables, {"host.ordered": "1"}))


def push(session, data):
    session.push(data)
    return list(iter(session.next, None))


def run(plugin, input, rows, settings=None, lookups=None):
    """The mask of a filter, or the rows that another step yields."""
    session = open_step(plugin, input, settings, lookups)
    reads = session.plan.reads
    picked = [[row[list(input).index(name)] for name in reads] for row in rows]
    pieces = push(session, batch({name: input[name] for name in reads}, picked))
    if session.plan.kind == "filter":
        return list(*pieces)
    session.flush()
    return [row for piece in [*pieces, *iter(session.next, None)] for row in rows_of(session.plan.output, piece)]
