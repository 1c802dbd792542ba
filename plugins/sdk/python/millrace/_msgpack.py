"""Reads the MessagePack that settings come in. The `msgpack` package would be one more thing to install."""

import struct
from io import BytesIO
from typing import Any

_CONSTANTS = {0xC0: None, 0xC2: False, 0xC3: True}
_NUMBERS = dict(zip(range(0xCA, 0xD4), "fdBHIQbhiq", strict=True))
_SIZED = {
    **{0xC4 + step: (bytes, code) for step, code in enumerate("BHI")},
    **{0xD9 + step: (str, code) for step, code in enumerate("BHI")},
    **{0xDC + step: (list, code) for step, code in enumerate("HI")},
    **{0xDE + step: (dict, code) for step, code in enumerate("HI")},
}


def decode(data: bytes) -> Any:
    return _value(BytesIO(data))


def _number(data: BytesIO, code: str) -> Any:
    return struct.unpack(f">{code}", data.read(struct.calcsize(f">{code}")))[0]


def _value(data: BytesIO) -> Any:
    tag = _number(data, "B")
    if tag < 0x80 or tag >= 0xE0:
        return tag if tag < 0x80 else tag - 0x100
    if tag in _CONSTANTS:
        return _CONSTANTS[tag]
    if tag in _NUMBERS:
        return _number(data, _NUMBERS[tag])
    kind: type
    if tag < 0xC0:
        kind, length = (str, tag & 0x1F) if tag >= 0xA0 else (list if tag >= 0x90 else dict, tag & 0x0F)
    elif tag in _SIZED:
        kind, length = _SIZED[tag][0], _number(data, _SIZED[tag][1])
    else:
        raise ValueError(f"the settings hold the MessagePack type {tag:#x}, which this SDK does not know")
    if kind is dict:
        return {_value(data): _value(data) for _ in range(length)}
    if kind is list:
        return [_value(data) for _ in range(length)]
    return data.read(length).decode() if kind is str else data.read(length)
