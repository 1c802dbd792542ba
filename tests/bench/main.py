"""Measures Millrace beside its peers on a private PostgreSQL, checks every result, and prints the ratios."""

import argparse
import statistics
from pathlib import Path

import drill4j
import events
import flights
import increments
import repairs
import service
import soak
import wasm
import workers
from harness import Results, server, spread

PARTS = {
    "coverage": drill4j.measure,
    "events": events.measure,
    "flights": flights.measure,
    "wasm": wasm.measure,
    "workers": workers.measure,
    "service": service.measure,
    "repairs": repairs.measure,
    "increments": increments.measure,
    "large": drill4j.measure_large,
    "soak": soak.measure,
}

# What is compared: a measurement, what it is divided by, and the most that the result may be.
TARGETS: list[tuple[str, str | None, float]] = [
    ("first load, s", "copy floor, s", 1.4),
    ("first load, s", "reference.sql, s", 0.5),
    ("first load, s", "DuckDB, s", 1),
    ("first load, MB", "DuckDB, MB", 1 / 3),
    ("first load, MB", None, 400),
    ("reset, s", "first load, s", 2),
    ("one more build on 10, s", "first load, s", 0.15),
    ("one more build on 100, s", "first load, s", 0.15),
    ("first load of 100 builds, s", "first load, s", 12),
    ("first load of 100 builds, MB", "first load, MB", 1.25),
    ("every key distinct, MB", "first load, MB", 1.25),
    ("Wasm rollup of coverage, ms", "native rollup of coverage, ms", 1.3),
    ("Wasm rollup of events, ms", "native rollup of events, ms", 1.3),
    ("events, s", "events in SQL, s", 0.6),
    ("events, s", "events copied out, s", 2),
    ("flights, s", "flights by COPY, s", 2),
    *((f"{name} on all cores, s", f"{name} on one worker, s", 1 / 1.7) for name in workers.LANGUAGES),
    ("idle run, ms", None, 50),
    *((f"{size}: idle run, ms", None, 50) for size in repairs.SIZES),
    *((f"{size}: digests, % of the source", None, 1) for size in repairs.SIZES),
    *((f"10M: 1,000 more rows of {name}, s", f"1M: 1,000 more rows of {name}, s", 2) for name in increments.METRICS),
    ("idle run of 1,000 tenants, ms", None, 1000),
    ("commit to metrics p99, ms", None, 1000),
    ("slowest of 100 swaps, ms", None, 1000),
    ("longest read during a reset, ms", None, 100),
    ("longest read during a killed reset, ms", None, 100),
    *((f"soak, quarter 4: {held}", f"soak, quarter 2: {held}", 1.1) for held in soak.HOLDINGS),
]


def report(results: Results) -> None:
    print("| Measurement | Median (least to greatest) |\n|---|---|")
    for name, values in results.values.items():
        print(f"| {name} | {spread(values)} |")
    print("\n| Compared | Result | Target | |\n|---|---|---|---|")
    for over, under, most in TARGETS:
        if ratios := results.ratios(over, under):
            name, verdict = (
                over if under is None else f"{over} / {under}",
                "met" if statistics.median(ratios) <= most else "missed",
            )
            print(f"| {name} | {spread(ratios)} | at most {most:.4g} | {verdict} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millrace", type=Path, required=True, help="the binary to measure")
    parser.add_argument("--rounds", type=int, default=3, help="how often to measure each thing (default: 3)")
    parser.add_argument(
        "--only",
        nargs="+",
        choices=PARTS,
        default=PARTS,
        help="the parts to run (default: all; `large` needs 30 GB of disk, and `coverage` for its ratios)",
    )
    options = parser.parse_args()
    results = Results()
    with server() as url:
        try:
            for part in options.only:
                PARTS[part](url, options.millrace.resolve(), options.rounds, results)
        finally:
            report(results)


if __name__ == "__main__":
    main()
