"""What a dashboard sees while the Drill4J workload is reset with a new plugin, with and without kills."""

import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import psycopg
from harness import Database, Results, require

PLUGIN = Path(__file__).resolve().parents[2] / "plugins/dist/ignore-rules.wasm"

PROJECT = """
extends = "drill4j"
plugins.mine = '{plugin}'
pipelines.per_test_coverage.enabled = false
steps.ignore = [{{ plugin = "mine", with.rules = [{{ column = "method_name", matches = "^({names})$" }}] }}]
"""

# The rows of one method in three tables, each found through its index.
METHOD = """
select c.build_id, m.method_id, m.signature
from metrics.methods m join metrics.build_method_coverage c using (method_id) where m.method_name = '{name}' limit 1"""
GLANCE = """
select (select count(*) from metrics.build_method_coverage
        where (group_id, app_id, build_id, method_id) = ('shop', 'orders', %(build)s, %(method)s)),
       (select count(*) from metrics.method_daily_coverage
        where (group_id, app_id, method_id) = ('shop', 'orders', %(method)s)),
       (select count(*) from metrics.test_to_code_mapping
        where (group_id, app_id, signature) = ('shop', 'orders', %(signature)s))"""

READING = "select count(*) > 0 from millrace.runs where kind = 'reset' and finished_at is null and rows_read > 500000"
WRITING = """
select count(*) > 0 from pg_locks
where relation = 'metrics.test_to_code_mapping'::regclass and mode = 'RowExclusiveLock' and granted"""


def longest_wait(database: Database, method_name: str, work: Callable[[], None]) -> float:
    """Polls during `work`, which must change a method's rows at one stroke. Gives the slowest poll's milliseconds."""
    build, method, signature = database.sql(METHOD.format(name=method_name)).split("|")
    states: list[tuple[int, ...]] = []
    waits: list[float] = []
    done = threading.Event()

    def poll() -> None:
        with psycopg.connect(database.url, autocommit=True) as reader:
            while True:
                last, started = done.is_set(), time.perf_counter()
                state = next(reader.execute(GLANCE, {"build": build, "method": method, "signature": signature}))
                waits.append(time.perf_counter() - started)
                if state not in states[-1:]:
                    states.append(state)
                if last:
                    return
                done.wait(0.01)

    polling = threading.Thread(target=poll)
    polling.start()
    try:
        work()
    finally:
        done.set()
        polling.join()
    require(len(states) == 2 and all(states[0]) and not any(states[1]), f"the reader saw {states}")
    return max(waits) * 1000


def kill_when(database: Database, command: Sequence[str | Path], condition: str) -> None:
    with (
        psycopg.connect(database.url, autocommit=True) as watcher,
        subprocess.Popen(command, env={**os.environ, "DATABASE_URL": database.url}) as reset,
    ):
        while not next(watcher.execute(condition.encode()))[0]:
            require(reset.poll() is None, "the reset ended before it could be killed")
            time.sleep(0.005)
        reset.kill()


def measure(database: Database, millrace: Path, results: Results) -> None:
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder) / "millrace.toml"
        command: list[str | Path] = [millrace, "run", "--reset", "-f", project, "--log", "error"]

        def reset(names: str, kills: Sequence[str]) -> None:
            project.write_text(PROJECT.format(plugin=PLUGIN, names=names))
            for condition in kills:
                kill_when(database, command, condition)
            database.command(command)

        results.add("longest read during a reset, ms", longest_wait(database, "find", lambda: reset("find", [])))
        killed = longest_wait(database, "apply", lambda: reset("find|apply", [READING, WRITING]))
        results.add("longest read during a killed reset, ms", killed)
