"""`rollup` in the sandbox against the same code native."""

import subprocess
from pathlib import Path

from harness import Results

# A round takes about a second, and is disturbed more easily than the longer ones.
REPEATS = 3


def measure(_server_url: str, millrace: Path, rounds: int, results: Results) -> None:
    """The program is built beside `millrace`. It fails unless both sides find the same number of groups."""
    lines = subprocess.check_output([millrace.with_name("rollup-speed"), str(REPEATS * rounds)], text=True)
    for line in lines.splitlines():
        workload, native, wasm = line.split()
        results.add(f"native rollup of {workload}, ms", float(native))
        results.add(f"Wasm rollup of {workload}, ms", float(wasm))
