"""Makes a row for each tag in a list."""

from collections.abc import Iterator

import millrace


# This runs once, before any row. Parameters after `*` are the step's settings.
@millrace.setup
def setup(*, separator: str = ",") -> object:
    if not separator:
        raise millrace.SettingsError("separator is empty")

    # Positional parameters name the columns to read. The other columns follow each new row.
    @millrace.transform({"tag": "text"}, drops=["tags"])
    def split(tags: str | None) -> Iterator[str]:
        for piece in (tags or "").split(separator):
            if tag := piece.strip(" "):
                yield tag

    return split
