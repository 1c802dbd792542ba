"""`millrace serve` for a long time under load, with swaps and resets: nothing that it holds may grow."""

import itertools
import os
import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path

import psycopg
from harness import Database, Results, require
from service import PLUGINS, request, serving

MINUTES = float(os.environ.get("MILLRACE_SOAK_MINUTES", "20"))
ROWS_PER_COMMIT, COMMITS_PER_SECOND = 100, 10
SECONDS_PER_SWAP, SWAPS_PER_RESET = 2, 10
HOLDINGS = ["memory, MB", "connections", "file handles", "threads", "staging tables"]

TABLE = """
create table requests (id bigint generated always as identity primary key, at timestamptz not null default now(),
                       tenant integer not null, status bigint not null, user_id integer not null);
create index on requests (tenant, id)"""
INSERT = """
insert into requests (tenant, status, user_id)
select n %% 10, (array[200, 200, 404, 500])[1 + n %% 4], random() * 5000 from generate_series(1, %s) n"""

PROJECT = f"""
version = 1
name = "soak"
plugins.gate = '{PLUGINS}/below-500.wasm'
history.runs = 500

[pipelines.requests]
schedule = "continuous"
source = {{ table = "requests", cursor = "id", time = "at", tenant = "tenant" }}
steps = [{{ plugin = "gate" }}]
outputs.minutes.table = "minutes"

[[pipelines.requests.outputs.minutes.steps]]
plugin = "rollup"
with.by = ["tenant", "minute(at) as minute", "status"]
with.columns = {{ n = "count", users = "distinct(user_id)" }}
"""

HELD = """
select (select count(*) from pg_stat_activity where datname = current_database() and application_name ^@ 'millrace'),
       (select count(*) from pg_class where relkind = 'r' and (relname ^@ 'rebuild_' or relpersistence = 't'))"""
# Both versions keep these rows, so no swap changes their count.
EXACT = "select (select sum(n) from minutes where status = 200) = (select count(*) from requests where status = 200)"


def sample(session: psycopg.Connection[tuple[int, ...]], pid: int) -> dict[str, float]:
    connections, tables = next(session.execute(HELD))
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    handles, threads = (len(list(Path(f"/proc/{pid}/{kind}").iterdir())) for kind in ("fd", "task"))
    memory = pages * os.sysconf("SC_PAGE_SIZE") / 1e6
    return dict(zip(HOLDINGS, [memory, connections, handles, threads, tables], strict=True))


def write(database: Database, done: threading.Event) -> None:
    with psycopg.connect(database.url, autocommit=True) as writer:
        while not done.wait(1 / COMMITS_PER_SECOND):
            writer.execute(INSERT, [ROWS_PER_COMMIT])


def churn(database: Database, api: str, pid: int) -> list[dict[str, float]]:
    """Swaps and resets until the time is over, and samples after each."""
    samples, deadline = [], time.monotonic() + MINUTES * 60
    request("PUT", f"{api}/plugins/gate", (PLUGINS / "below-400.wasm").read_bytes())
    with psycopg.connect(database.url, autocommit=True) as session:
        for swap in itertools.takewhile(lambda _: time.monotonic() < deadline, itertools.count()):
            request("POST", f"{api}/plugins/gate/{['activate', 'rollback'][swap % 2]}")
            if swap % SWAPS_PER_RESET == SWAPS_PER_RESET - 1:
                request("POST", f"{api}/reset?wait=true")
            request("GET", f"{api}/pipelines")
            time.sleep(SECONDS_PER_SWAP)
            samples.append(sample(session, pid))
    return samples


def measure(server_url: str, millrace: Path, _rounds: int, results: Results) -> None:
    database, done = Database.create(server_url, "soak"), threading.Event()
    database.sql(TABLE)
    writing = threading.Thread(target=write, args=(database, done))
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder) / "millrace.toml"
        project.write_text(PROJECT)
        with serving(database, millrace, project) as (api, pid):
            writing.start()
            try:
                samples = churn(database, api, pid)
            finally:
                done.set()
                writing.join()
            request("POST", f"{api}/pipelines/requests/runs?wait=true")
    require(database.sql(EXACT) == "t", "rows were lost or repeated")
    rows = database.sql("select count(*) from requests")
    print(f"  {len(samples)} swaps, {len(samples) // SWAPS_PER_RESET} resets, {rows} rows", file=sys.stderr)
    quarter = len(samples) // 4
    for name, index in itertools.product(HOLDINGS, range(4)):
        part = samples[index * quarter : (index + 1) * quarter]
        results.add(f"soak, quarter {index + 1}: {name}", statistics.median(each[name] for each in part))
