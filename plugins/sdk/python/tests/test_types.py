import math
import struct
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import millrace
import pytest
from millrace import END_OF_DAY, INFINITY, JSON_NULL, Bits, Interval, OutOfRange
from millrace._wire import Batch, Failure

from host import column, rows_of, run

DAY = 86_400_000_000

# Each value with its bytes, as plugin.wit describes them.
LAYOUTS = [
    ("bool", True, b"\1"),
    ("int16", -2, b"\xfe\xff"),
    ("int32", 1 << 30, b"\0\0\0\x40"),
    ("int64", -(1 << 63), b"\0\0\0\0\0\0\0\x80"),
    ("float32", -math.inf, b"\0\0\x80\xff"),
    ("float64", 0.1, struct.pack("<d", 0.1)),
    ("numeric", Decimal("-12.50"), b"-12.50"),
    ("numeric", Decimal("1e-30"), b"1e-30"),
    ("numeric", Decimal("-Infinity"), b"-Infinity"),
    ("text", "é😀", b"\xc3\xa9\xf0\x9f\x98\x80"),
    ("bytes", b"\0\xff", b"\0\xff"),
    ("uuid", UUID("00010203-0405-0607-0809-0a0b0c0d0e0f"), bytes(range(16))),
    ("date", date(1969, 12, 31), b"\xff\xff\xff\xff"),
    ("date", INFINITY, b"\xff\xff\xff\x7f"),
    ("date", -INFINITY, b"\0\0\0\x80"),
    ("date", OutOfRange(2_000_000_000 * DAY), struct.pack("<i", 2_000_000_000)),
    ("time", time(0, 0, 1, 2), struct.pack("<q", 1_000_002)),
    ("time", END_OF_DAY, struct.pack("<q", DAY)),
    ("timestamp", datetime(1969, 12, 31, 23, 59, 59, 999_999), b"\xff" * 8),
    ("timestamp", OutOfRange(-800_000 * DAY + 1), struct.pack("<q", -800_000 * DAY + 1)),
    ("timestamptz", datetime(1970, 1, 2, tzinfo=UTC), struct.pack("<q", DAY)),
    ("timestamptz", INFINITY, b"\xff" * 7 + b"\x7f"),
    ("interval", Interval(1, -2, 3), struct.pack("<iiq", 1, -2, 3)),
    ("json", {"a": [None, 0.5, Decimal("0.10000000000000000001")]}, b'{"a":[null,0.5,0.10000000000000000001]}'),
    ("json", JSON_NULL, b"null"),
    ("bits", Bits("101000001"), b"\7\xa0\x80"),
    ("bits", Bits(""), b"\0"),
]


@pytest.mark.parametrize(("type_name", "value", "stored"), LAYOUTS)
def test_values_lie_as_the_contract_says(type_name, value, stored):
    [buffers] = column(type_name, [value])
    assert buffers.values == stored
    [(read,)] = rows_of({"x": type_name}, Batch(1, [buffers]))
    assert (read, type(read)) == (value, type(value))


@pytest.mark.parametrize(("type_name", "value", "_"), LAYOUTS)
def test_values_pass_through_a_map_with_nulls_and_in_arrays(type_name, value, _):
    fields = {"one": type_name, "many": f"{type_name}[]"}
    rows = [(value, [value, None]), (None, None), (value, [])] * 3
    assert run(millrace.map(fields)(lambda row: row), fields, rows) == rows


def test_values_out_of_range_compare_with_ordinary_ones():
    assert -INFINITY < OutOfRange(-800_000 * DAY) < date.min < date.max < INFINITY
    assert datetime.max.replace(tzinfo=UTC) <= INFINITY
    assert time.max < END_OF_DAY


@pytest.mark.parametrize(
    ("type_name", "value", "read"),
    [
        ("interval", timedelta(hours=-1), Interval(0, 0, -3_600_000_000)),
        ("numeric", 0.1, Decimal("0.1")),
        ("timestamptz", datetime(2030, 1, 1, 2, tzinfo=timezone(timedelta(hours=2))), datetime(2030, 1, 1, tzinfo=UTC)),
        ("text[]", {"b", None, "a"}, ["a", "b", None]),
    ],
)
def test_other_exact_forms_may_be_written(type_name, value, read):
    assert run(millrace.map({"x": type_name})(lambda: value), {}, [()]) == [(read,)]


@pytest.mark.parametrize(
    ("type_name", "value"),
    [
        ("bool", 1),
        ("int16", 1 << 15),
        ("int32", True),
        ("int64", 1.5),
        ("float32", 1e39),
        ("float64", Decimal(1)),
        ("text", 7),
        ("text", "\ud800"),
        ("date", datetime(2030, 1, 1)),
        ("date", END_OF_DAY),
        ("time", time(1, tzinfo=UTC)),
        ("timestamp", datetime(2030, 1, 1, tzinfo=UTC)),
        ("timestamptz", datetime(2030, 1, 1)),
        ("interval", Interval(months=1 << 31)),
        ("json", {"a": math.nan}),
        ("json", {"a": {1}}),
        ("text[]", "ab"),
        ("int32[]", [[1]]),
    ],
)
def test_a_wrong_value_names_its_row_column_and_type(type_name, value):
    plugin = millrace.map({"x": type_name})(lambda n: value if n else None)
    with pytest.raises(Failure) as raised:
        run(plugin, {"n": "int32"}, [(0,), (1,)])
    assert (raised.value.kind, raised.value.row) == ("row", 1)
    assert raised.value.message.startswith(f"column `x` is {type_name} and wants ")


def test_bits_combine_from_the_left():
    assert Bits("01") | Bits("1001") == Bits("1101")
    assert Bits("11") & Bits("0110") == Bits("0100")
    assert (list(Bits("011")), Bits("011")[0], Bits("011")[-1], Bits("011").count()) == ([0, 1, 1], False, True, 2)
