"""Replaces personal data in text and JSON columns, before it reaches a metrics table."""

import hmac
from collections.abc import Callable
from typing import Any

import millrace

from finders import Kind, replace


@millrace.setup
def setup(
    context: millrace.Context,
    *,
    columns: list[str],
    kinds: frozenset[Kind] = frozenset(Kind),
    secret: str | None = None,
) -> object:
    if not columns:
        raise millrace.SettingsError("`columns` is empty")
    if secret == "":
        raise millrace.SettingsError("`secret` is empty; leave it out to have no pseudonyms")
    output = {name: context.input.get(name, "missing") for name in columns}
    for name, found in output.items():
        if found not in ("text", "text[]", "json"):
            raise millrace.SettingsError(f"the column `{name}` is {found}, not text, text[] or json")

    def label(kind: Kind, found: str) -> str:
        if secret is None:
            return f"[{kind}]"
        return f"[{kind}:{hmac.digest(secret.encode(), found.encode(), 'sha256')[:8].hex()}]"

    def clean(value: Any) -> Any:
        return each_string(value, lambda text: replace(text, kinds, label))

    # Log messages repeat, and `Column.map` cleans each distinct one once.
    @millrace.map(output, reads=list(output), columns=True, behaviour="1")
    def redact(*values: millrace.Column[Any]) -> tuple[list[Any], ...]:
        return tuple(column.map(clean) for column in values)

    return redact


def each_string(value: Any, change: Callable[[str], str]) -> Any:
    """Changes the strings in a value. The keys of an object stay, since two could become the same."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [each_string(item, change) for item in value]
    if isinstance(value, dict):
        return {key: each_string(item, change) for key, item in value.items()}
    return value
