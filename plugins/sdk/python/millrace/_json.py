"""JSON whose numbers survive: one that a float would change is read as a Decimal, and written back as it was."""

import json
from decimal import Decimal
from typing import Any

from ._values import JSON_NULL


def _number(text: str) -> float | Decimal:
    number = float(text)
    return number if repr(number) == text or Decimal(repr(number)) == Decimal(text) else Decimal(text)


_decode = json.JSONDecoder(parse_float=_number).decode
_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def parse(text: str) -> Any:
    value = _decode(text)
    return JSON_NULL if value is None else value


def write(value: Any) -> str:
    try:
        return _encode(value)
    except TypeError:
        return _write_exactly(value)


def _write_exactly(value: Any) -> str:
    """Slower than the standard encoder, which cannot be made to write a Decimal as a number."""
    if value is JSON_NULL:
        return "null"
    if isinstance(value, Decimal) and value.is_finite():
        return str(value)
    if isinstance(value, (list, tuple)):
        return f"[{','.join(map(_write_exactly, value))}]"
    if isinstance(value, dict):
        members = (_encode({key: 0})[1:-2] + _write_exactly(item) for key, item in value.items())
        return f"{{{','.join(members)}}}"
    return _encode(value)
