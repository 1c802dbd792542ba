"""What following the source costs, at 10 million rows and at a tenth of that."""

import statistics
import tempfile
import time
from pathlib import Path

import events
from harness import Database, Results, require
from service import request, serving

SIZES = {"1M": 1_000_000, "10M": 10_000_000}

PROJECT = """
version = 1
name = "repairs"

[pipelines.hourly]
schedule = "continuous"
source = { table = "events", cursor = "id", time = "at" }
outputs.hourly.table = "hourly"
[[pipelines.hourly.outputs.hourly.steps]]
plugin = "rollup"
with.by = ["hour(at) as hour", "kind"]
with.columns = { n = "count", bytes = "sum(bytes)" }
"""

VIEW = """
create materialized view expected as
select date_trunc('hour', at) as hour, kind, count(*) as n, sum(bytes) as bytes from events group by 1, 2"""
WRONG_ROWS = """
select count(*) from expected e full join hourly h using (hour, kind)
where (e.n, e.bytes) is distinct from (h.n, h.bytes)"""
GROW = """
insert into events (at, kind, user_id, bytes, ms)
select (select max(at) from events) + n * interval '250 ms', 'view', n, n, n from generate_series(1, 1000) n"""
DIGEST_SHARE = "select 100.0 * pg_total_relation_size('millrace.digests') / pg_table_size('events')"
CHECKED_AT = "select checked_at from millrace.checks"


def wait_for_total(database: Database, total: int) -> None:
    started = time.perf_counter()
    while int(database.sql("select sum(bytes) from hourly")) != total:
        require(time.perf_counter() < started + 900, "an edit was not repaired")
        time.sleep(0.05)


def seconds_until_repaired(database: Database, row: int) -> float:
    total = int(database.sql("select sum(bytes) from hourly"))
    database.sql(f"update events set bytes = bytes + 1 where id = {row}")
    started = time.perf_counter()
    wait_for_total(database, total + 1)
    return time.perf_counter() - started


def busy_share(database: Database, rows: int) -> float:
    """The percentage of the time that runs take while rows keep changing, from one whole check to the next."""
    first = last = database.sql(CHECKED_AT)
    edits = 0
    while last == first:
        edits += 1
        database.sql(f"update events set bytes = bytes + 1 where id = {rows - edits}")
        time.sleep(0.2)
        last = database.sql(CHECKED_AT)
    overlap = f"least(finished_at, '{last}') - greatest(started_at, '{first}')"
    return float(
        database.sql(f"""
            select 100 * extract(epoch from sum({overlap})) / extract(epoch from timestamptz '{last}' - '{first}')
            from millrace.runs where finished_at > '{first}' and started_at < '{last}'""")
    )


def measure_serving(database: Database, api: str, size: str, results: Results) -> None:
    rows = SIZES[size]
    run = f"{api}/pipelines/hourly/runs?wait=true"
    for _ in range(50):
        database.sql(GROW)
        request("POST", run)
    checks = database.sql("select count(*) from millrace.run_stages where stage = 'check'")
    results.add(f"{size}: checks in 50 runs of a growing table", float(checks))
    results.add(f"{size}: digests, % of the source", float(database.sql(DIGEST_SHARE)))
    results.add(f"{size}: idle run, ms", statistics.median(request("POST", run) for _ in range(21)))

    results.add(f"{size}: old row repaired, s", seconds_until_repaired(database, rows // 2))
    results.add(f"{size}: rows given to the plugin", float(database.sql("select rows_read from millrace.repairs")))
    results.add(f"{size}: recent row repaired just after, s", seconds_until_repaired(database, rows))
    results.add(f"{size}: checking a busy table, % of the time", busy_share(database, rows))
    wait_for_total(database, int(database.sql("select sum(bytes) from events")))


def measure(server_url: str, millrace: Path, rounds: int, results: Results) -> None:
    for size, rows in SIZES.items():
        database = Database.create(server_url, "repairs")
        database.sql(events.generate(rows))
        database.sql(f"create index on events (at); {VIEW}")
        database.sql("vacuum analyze")
        with tempfile.TemporaryDirectory() as folder:
            project = Path(folder) / "millrace.toml"
            project.write_text(PROJECT)
            run: list[str | Path] = [millrace, "run", "-f", project, "--log", "warn"]
            for _ in range(rounds):
                database.sql("drop schema if exists millrace cascade; drop table if exists hourly")
                results.add_run(f"{size}: first load", database.command(run))
            with serving(database, millrace, project) as (api, _):
                measure_serving(database, api, size, results)
        started = time.perf_counter()
        database.sql("refresh materialized view expected")
        results.add(f"{size}: refresh materialized view, s", time.perf_counter() - started)
        require(database.sql(WRONG_ROWS) == "0", "the repaired rollup differs from SQL's")
