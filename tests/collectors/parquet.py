"""Writes Parquet as other programs do, into the current folder."""

from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

TIMES = [datetime(9999, 12, 31, 23, 59, 59, 999999), datetime(1, 1, 1)]


def write(name: str, **options: object) -> Path:
    path = Path(f"{name}.parquet")
    columns = {
        "file": [name, name],
        "doc": [{"n": 1, "at": time} for time in TIMES],
        "at": TIMES,
        "times": [[time, None] for time in TIMES],
    }
    pq.write_table(pa.table(columns), path, **options)
    return path


write("spark", use_deprecated_int96_timestamps=True, store_schema=False)
write("int96", use_deprecated_int96_timestamps=True)
write("lz4", compression="lz4", write_page_checksum=True)
write("brotli", compression="brotli")

# One bit of a value changes, and the file is otherwise sound.
damaged = write("damaged", compression="none", write_page_checksum=True, write_statistics=False)
damaged.write_bytes(damaged.read_bytes().replace(b"damaged", b"eamaged", 1))
