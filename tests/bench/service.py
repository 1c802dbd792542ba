"""`millrace serve`: what an idle run costs, and how soon a continuous pipeline has a new row or a new plugin."""

import os
import statistics
import subprocess
import tempfile
import threading
import time
import urllib.error
import urllib.request
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psycopg
from harness import Database, Results, free_port, require

KEY = "benchmark-key-for-a-server-on-loopback"
PLUGINS = Path(__file__).resolve().parents[2] / "examples/api-walkthrough"
ROWS_PER_COMMIT, COMMITS_PER_SECOND, SECONDS = 100, 100, 10

TABLES = """
create table quiet (id bigint generated always as identity primary key, tenant integer not null, n integer not null);
create table tenants (like quiet including all);
create table live (like quiet including all);
create table swapped (like quiet including all, status bigint not null default 200);
insert into quiet (tenant, n) select 0, n from generate_series(1, 100000) n;
insert into tenants (tenant, n) select n % 1000, n from generate_series(1, 100000) n;
analyze"""


def pipeline(name: str, schedule: str = "") -> str:
    return f"""
[pipelines.{name}]
{schedule}
source = {{ table = "{name}", cursor = "id", tenant = "tenant" }}
outputs.totals.table = "{name}_totals"
outputs.totals.steps = [{{ plugin = "rollup", with = {{ by = ["tenant"], columns = {{ rows = "count" }} }} }}]
"""


def request(method: str, url: str, body: bytes | None = None) -> float:
    """Gives its milliseconds."""
    started = time.perf_counter()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    opener.open(urllib.request.Request(url, body, method=method, headers={"X-API-KEY": KEY})).read()
    return (time.perf_counter() - started) * 1000


def wait_until_ready(base: str) -> None:
    for _ in range(600):
        try:
            request("GET", f"{base}/readyz")
        except urllib.error.URLError:
            time.sleep(0.1)
        else:
            return
    require(False, "the server did not start")


@contextmanager
def serving(database: Database, millrace: Path, project: Path) -> Iterator[tuple[str, int]]:
    """Gives the URL of a server's API, and its process's id."""
    address = f"127.0.0.1:{free_port()}"
    environment = {**os.environ, "DATABASE_URL": database.url, "MILLRACE_API_KEY": KEY}
    command: list[str | Path] = [millrace, "serve", "-f", project, "--listen", address, "--log", "warn"]
    with subprocess.Popen(command, env=environment) as process:
        try:
            wait_until_ready(f"http://{address}")
            yield f"http://{address}/api/v1", process.pid
        finally:
            process.terminate()


def latency(database: Database) -> float:
    """The 99th percentile, in milliseconds, from a commit to when a polling reader has its rows."""
    commits: list[float] = []
    with psycopg.connect(database.url, autocommit=True) as reader:

        def loaded() -> int:
            return int(next(reader.execute("select coalesce(sum(rows), 0) from live_totals"))[0])

        def write() -> None:
            with psycopg.connect(database.url, autocommit=True) as writer:
                started = time.perf_counter()
                for commit in range(COMMITS_PER_SECOND * SECONDS):
                    time.sleep(max(0.0, started + commit / COMMITS_PER_SECOND - time.perf_counter()))
                    writer.execute(
                        "insert into live (tenant, n) select n %% 10, n from generate_series(1, %s) n",
                        [ROWS_PER_COMMIT],
                    )
                    commits.append(time.perf_counter())

        before, deadline = loaded(), time.perf_counter() + 6 * SECONDS
        writing = threading.Thread(target=write)
        writing.start()
        seen = [(0, 0.0)]
        while seen[-1][0] < ROWS_PER_COMMIT * COMMITS_PER_SECOND * SECONDS:
            require(time.perf_counter() < deadline, "the continuous pipeline did not catch up")
            time.sleep(0.01)
            seen.append((loaded() - before, time.perf_counter()))
        writing.join()
    delays = [
        seen[bisect_left(seen, ((number + 1) * ROWS_PER_COMMIT, 0.0))][1] - at for number, at in enumerate(commits)
    ]
    return statistics.quantiles(delays, n=100)[98] * 1000


def slowest_swap(database: Database, plugin: str) -> float:
    """Milliseconds from asking for a swap or a rollback, while rows arrive, until a run has committed with it."""
    used = """select count(*) > 0 from millrace.runs where pipeline = 'swapped' and id > %s and state = 'complete'
              and rows_read > 0 and plugins @> jsonb_build_array(jsonb_build_object('name', 'gate', 'version', %s))"""
    delays = []
    with psycopg.connect(database.url, autocommit=True) as session:
        for swap in range(100):
            action, version = [("activate", 2), ("rollback", 1)][swap % 2]
            latest, started = next(session.execute("select max(id) from millrace.runs"))[0], time.perf_counter()
            request("POST", f"{plugin}/{action}")
            while not next(session.execute(used, [latest, version]))[0]:
                require(time.perf_counter() < started + 60, "a swap did not take effect")
                session.execute("insert into swapped (tenant, n) select 0, n from generate_series(1, 100) n")
                time.sleep(0.01)
            delays.append(time.perf_counter() - started)
    return max(delays) * 1000


def measure(server_url: str, millrace: Path, rounds: int, results: Results) -> None:
    database = Database.create(server_url, "service")
    database.sql(TABLES)
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder) / "millrace.toml"
        project.write_text(
            f"version = 1\nname = 'service'\nplugins.gate = '{PLUGINS}/below-500.wasm'\n"
            + pipeline("quiet")
            + pipeline("tenants")
            + pipeline("live", 'schedule = "continuous"')
            + pipeline("swapped", 'schedule = "continuous"\nsteps = [{ plugin = "gate" }]')
        )
        database.command([millrace, "run", "-f", project, "--log", "warn"])
        with serving(database, millrace, project) as (api, _):
            request("PUT", f"{api}/plugins/gate", (PLUGINS / "below-400.wasm").read_bytes())
            for _ in range(rounds):
                for name, label in (("quiet", "idle run, ms"), ("tenants", "idle run of 1,000 tenants, ms")):
                    url = f"{api}/pipelines/{name}/runs?wait=true"
                    results.add(label, statistics.median(request("POST", url) for _ in range(21)))
                results.add("commit to metrics p99, ms", latency(database))
                results.add("slowest of 100 swaps, ms", slowest_swap(database, f"{api}/plugins/gate"))
        database.command([millrace, "run", "-f", project, "--log", "warn"])
    for table in ("quiet", "tenants", "live", "swapped"):
        exact = f"select (select sum(rows) from {table}_totals) = (select count(*) from {table})"
        require(database.sql(exact) == "t", f"rows of {table} were lost or repeated")
