"""Ignores requests to some paths."""

import millrace


# Positional parameters name the columns to read. Those after `*` are the step's settings.
@millrace.filter
def keep(path: str | None, *, prefixes: tuple[str, ...] = ("/health",)) -> bool:
    return path is None or not path.startswith(prefixes)
