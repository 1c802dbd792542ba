"""The Drill4J workload: the preset against the copy floor, plain SQL and DuckDB."""

import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import readers
from harness import Database, Results, require

HERE = Path(__file__).parent
WORKLOAD = HERE.parent / "workload"
GROWING = [
    "builds",
    "instances",
    "methods",
    "build_methods",
    "test_sessions",
    "test_session_builds",
    "test_launches",
    "method_coverage",
]
NINE_COLUMNS = "id, group_id, app_id, build_id, method_id, instance_id, test_id, created_at, probes"
NEW_RULE = (
    "insert into raw_data.method_ignore_rules (group_id, app_id, name_pattern) values ('shop', 'orders', '^convert$')"
)


class Workload:
    """Raw data of some builds, with one more held back."""

    def __init__(self, server_url: str, millrace: Path, builds: int) -> None:
        self.database = Database.create(server_url, f"coverage_{builds}")
        self.preset: list[str | Path] = [
            millrace,
            "run",
            "--preset",
            "drill4j",
            "--skip",
            "per_test_coverage",
            "--log",
            "warn",
        ]
        self.database.psql("-f", WORKLOAD / "schema.sql", "-v", f"builds={builds + 1}", "-f", WORKLOAD / "generate.sql")
        self.last = self.database.sql("select max(created_at) from raw_data.builds")
        self.database.sql("create schema held")
        for table in GROWING:
            self.database.sql(
                f"create table held.{table} as select * from raw_data.{table} where created_at >= '{self.last}'"
            )
        self.restore()

    def restore(self) -> None:
        for table in GROWING:
            self.database.sql(f"delete from raw_data.{table} where created_at >= '{self.last}'")
        self.database.sql("delete from raw_data.method_ignore_rules where name_pattern = '^convert$'")
        self.empty_metrics()
        self.database.sql("vacuum analyze")

    def tables(self, schema: str) -> list[str]:
        """Largest first."""
        return self.database.sql(
            f"select relname from pg_class where relnamespace = '{schema}'::regnamespace and relkind = 'r' "
            "order by pg_relation_size(oid) desc"
        ).split()

    def empty_metrics(self) -> None:
        tables = ", ".join(f"metrics.{table}" for table in self.tables("metrics"))
        self.database.sql(f"drop schema if exists millrace cascade; truncate {tables}")

    def first_load(self) -> tuple[float, float]:
        self.empty_metrics()
        return self.database.command(self.preset)

    def one_more_build(self) -> float:
        self.database.sql(";".join(f"insert into raw_data.{table} table held.{table}" for table in GROWING))
        self.database.sql("vacuum analyze")
        return self.database.command(self.preset)[0]

    def reference(self) -> float:
        return self.database.timed(lambda: self.database.psql("-f", WORKLOAD / "reference.sql"))

    def check(self, who: str, tables: int = 11) -> None:
        """Fails unless so many tables equal what `reference` last computed."""
        lines = self.database.psql("-f", WORKLOAD / "compare.sql").splitlines()
        require(
            sum(line.endswith("|0|0") for line in lines) == tables,
            "\n".join([f"{who} differs from reference.sql", *lines]),
        )

    def floor(self, folder: Path) -> float:
        """Reads the source once and writes the finished rows, on two connections, with no work in between."""
        tables = self.tables("expected")
        for table in tables:
            if not (folder / table).exists():
                self.database.sql(
                    f"\\copy (select * from expected.{table} order by 1, 2, 3, 4) to '{folder / table}' binary"
                )
        self.empty_metrics()
        copies = [f"\\copy (select {NINE_COLUMNS} from raw_data.method_coverage) to '/dev/null' binary"]
        copies += [f"\\copy metrics.{table} from '{folder / table}' binary" for table in tables]
        with ThreadPoolExecutor(2) as connections:
            return self.database.timed(lambda: list(connections.map(self.database.sql, copies)))

    def duckdb(self) -> tuple[float, float]:
        self.empty_metrics()
        return self.database.command([sys.executable, HERE / "duckdb_peer.py"])


def measure(server_url: str, millrace: Path, rounds: int, results: Results) -> None:
    workload = Workload(server_url, millrace, 10)
    workload.first_load()  # Compiles the plugins, which happens once for each release.
    with tempfile.TemporaryDirectory() as folder:
        for round_number in range(rounds):
            is_last = round_number == rounds - 1
            results.add("reference.sql, s", workload.reference())
            results.add("copy floor, s", workload.floor(Path(folder)))
            results.add_run("DuckDB", workload.duckdb())
            workload.check("DuckDB", tables=5)
            results.add_run("first load", workload.first_load())
            workload.check("the first load")
            workload.database.sql(NEW_RULE)
            results.add_run("reset", workload.database.command([*workload.preset, "--reset"]))
            # These two need references of their own, which take longer than all that is measured.
            if is_last:
                workload.reference()
                workload.check("the reset")
            results.add("one more build on 10, s", workload.one_more_build())
            if is_last:
                workload.reference()
                workload.check("one more build")
            else:
                workload.restore()
    readers.measure(workload.database, millrace, results)


def measure_large(server_url: str, millrace: Path, _rounds: int, results: Results) -> None:
    workload = Workload(server_url, millrace, 100)
    results.add_run("first load of 100 builds", workload.first_load())
    results.add("one more build on 100, s", workload.one_more_build())
    workload.reference()
    workload.check("the load of 100 builds")
    with tempfile.TemporaryDirectory() as folder:
        results.add("copy floor of 101 builds, s", workload.floor(Path(folder)))
