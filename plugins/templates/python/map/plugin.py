"""Labels each request as slow or fast."""

import millrace


# Positional parameters name the columns to read. Those after `*` are the step's settings.
@millrace.map({"speed": "text"})
def speed(ms: int | None, *, slow_ms: int = 500) -> str | None:
    if ms is None:
        return None
    if ms < 0:
        raise ValueError("ms is negative")
    return "slow" if ms >= slow_ms else "fast"
