"""A run with 1,000 new rows, on 10 million rows and on a tenth of that, for each kind of metric."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import events
from harness import Database, Results, require
from repairs import SIZES


@dataclass(frozen=True)
class Metric:
    """Further keys of the source, the one step, and two queries that must agree."""

    source: str
    step: str
    found: str
    expected: str


METRICS = {
    "expressions": Metric(
        "",
        """plugin = "rollup"
with.by = ["bucket(at, '5m') as at", "kind"]
with.columns = { n = "count", slow = "count(*) filter (where ms > 500)", share = "slow::float8 / n", \
spread = "stddev(ms)", sizes = "count(distinct bytes / 100)", busiest = "top(bytes / 1000, 3)" }""",
        "select sum(slow) from output",
        "select count(*) from events where ms > 500",
    ),
    "dedupe and as_of": Metric(
        """dedupe = ["user_id", "bytes"]
joins = [{ table = "prices", on.kind = "kind", as_of.at = "valid_from", columns = ["price"] }]""",
        """plugin = "rollup"
with = { by = ["hour(at) as hour"], columns = { n = "count", due = "sum(bytes * price)" } }""",
        "select sum(n) from output",
        "select count(distinct (user_id, bytes)) from events",
    ),
    "sessions": Metric(
        "",
        """plugin = "sessions"
with = { by = ["user_id"], time = "at", gap = "12h" }""",
        "select count(*) from output",
        """select count(*) filter (where (pause <= '12 h') is not true)
           from (select at - lag(at) over (partition by user_id order by at) as pause from events) pauses""",
    ),
    "deltas": Metric(
        "",
        """plugin = "deltas"
with = { by = ["kind"], time = "at", value = "bytes" }""",
        "select sum(delta) from output",
        """select sum(case when bytes >= before then bytes - before when bytes < before then bytes end)
           from (select bytes, lag(bytes) over (partition by kind order by at, id) as before from events) readings""",
    ),
}

PROJECT = """
version = 1
name = "increments"
[pipelines.metric.source]
table = "events"
cursor = "id"
time = "at"
{source}
[pipelines.metric.outputs.output]
table = "output"
[[pipelines.metric.outputs.output.steps]]
{step}
"""

SETUP = """
create index on events (at);
create index on events (user_id, bytes);
create table prices as
select kind, valid_from, 0.01 * extract(day from valid_from) as price
from (select distinct kind from events) kinds,
     generate_series(timestamptz '2026-10-01Z', '2026-12-31Z', '7 days') valid_from;
alter table prices add primary key (kind, valid_from)"""

GROW = """
insert into events (at, kind, user_id, bytes, ms)
select (select max(at) from events) + n * interval '250 ms',
       (array['view', 'click', 'search', 'cart', 'buy'])[1 + n % 5],
       floor(random() * 200000), floor(random() * 9000), n
from generate_series(1, 1000) n"""


def measure(server_url: str, millrace: Path, rounds: int, results: Results) -> None:
    for size, rows in SIZES.items():
        database = Database.create(server_url, "increments")
        database.sql(f"{events.generate(rows)}; {SETUP}")
        database.sql("vacuum analyze")
        for name, metric in METRICS.items():
            database.sql("drop schema if exists millrace cascade; drop table if exists output")
            with tempfile.TemporaryDirectory() as folder:
                project = Path(folder) / "millrace.toml"
                project.write_text(PROJECT.format(source=metric.source, step=metric.step))
                run: list[str | Path] = [millrace, "run", "-f", project, "--log", "warn"]
                results.add_run(f"{size}: first load of {name}", database.command(run))
                for _ in range(rounds):
                    database.sql(GROW)
                    results.add(f"{size}: 1,000 more rows of {name}, s", database.command(run)[0])
            require(database.sql(metric.found) == database.sql(metric.expected), f"{name} differs from SQL")
