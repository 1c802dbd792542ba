"""A plain workload: events rolled up by hour, with a distinct count and a percentile, against the same in SQL."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import Database, Results, require

PROJECT = Path(__file__).parent / "events.toml"
ROWS = 10_000_000


def generate(rows: int) -> str:
    return f"""
create table events (id bigint generated always as identity primary key, at timestamptz not null, kind text not null,
                     user_id integer not null, bytes integer not null, ms float8 not null);
insert into events (at, kind, user_id, bytes, ms)
select timestamptz '2026-11-01 00:00Z' + n * interval '250 ms',
       (array['view', 'click', 'search', 'cart', 'buy'])[1 + h % 5],
       h / 5 % 200000, h % 9000, 1 + (h % 1000) ^ 2 / 1000
from generate_series(1, {rows}) n, lateral (select hashint4(n) & 2147483647) hashed (h)"""


IN_SQL = """
drop table if exists expected;
create table expected as
select date_trunc('hour', at) as hour, kind, count(*) as n, sum(bytes) as bytes, count(distinct user_id) as users,
       percentile_disc(0.95) within group (order by ms) as p95
from events group by 1, 2;
create unique index on expected (hour, kind)"""

# Counts and sums are exact; the sketches keep to their documented error.
WRONG_ROWS = """
select count(*) from expected e full join hourly h using (hour, kind)
where (e.n = h.n and e.bytes = h.bytes and abs(h.users - e.users) <= 0.05 * e.users + 1
       and abs(h.p95 - e.p95) <= 0.0101 * e.p95) is not true"""

WRONG_KEYS = """
select count(*) from (select md5(id::text) as name, kind, bytes from events where id <= 2000000) e
full join by_id b using (name, kind) where (b.n = 1 and b.bytes = e.bytes) is not true"""


def measure(server_url: str, millrace: Path, rounds: int, results: Results) -> None:
    database = Database.create(server_url, "events")
    database.sql(generate(ROWS))
    database.sql("vacuum analyze")

    def run(pipeline: str) -> tuple[float, float]:
        database.sql("drop schema if exists millrace cascade; drop table if exists hourly, by_id")
        return database.command([millrace, "run", pipeline, "-f", PROJECT, "--log", "warn"])

    def copy_out() -> None:
        columns = "id, at, kind, user_id, bytes, ms"
        queries = [f"select {columns} from events where id {half} {ROWS // 2}" for half in ("<=", ">")]
        halves = [f"\\copy ({query}) to '/dev/null' binary" for query in queries]
        with ThreadPoolExecutor(2) as connections:
            list(connections.map(database.sql, halves))

    for _ in range(rounds):
        results.add("events copied out, s", database.timed(copy_out))
        results.add("events in SQL, s", database.timed(lambda: database.sql(IN_SQL)))
        results.add_run("events", run("hourly"))
        require(database.sql(WRONG_ROWS) == "0", "the hourly rollup differs from SQL's")
        results.add_run("every key distinct", run("by_id"))
        require(database.sql(WRONG_KEYS) == "0", "the rollup by id differs from its source")
