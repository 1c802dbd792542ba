"""The starter filters in Python and JavaScript, on one worker and on one for each core."""

import subprocess
import tempfile
from pathlib import Path

from harness import Database, Results, require

LANGUAGES = ["python", "js"]

GENERATE = """
create table requests (id bigint generated always as identity primary key, path text not null);
insert into requests (path)
select case when n % 10 = 0 then '/health/' else '/orders/' end || n from generate_series(1, 2000000) n"""

PROJECT = """
version = 1
name = "workers"
plugins.slow = "slow/slow.wasm"
{tuning}
[pipelines.requests]
source = {{ table = "requests", cursor = "id" }}
steps = [{{ plugin = "slow" }}]
[pipelines.requests.outputs.kept]
table = "kept"
steps = [{{ plugin = "rollup", with = {{ by = [], columns.n = "count" }} }}]
"""

TUNINGS = {"one worker": "tuning.workers = 1", "all cores": ""}


def measure(server_url: str, millrace: Path, rounds: int, results: Results) -> None:
    database = Database.create(server_url, "workers")
    database.sql(GENERATE)
    database.sql("vacuum analyze")
    expected = database.sql("select count(*) from requests where not starts_with(path, '/health')")
    for language in LANGUAGES:
        with tempfile.TemporaryDirectory() as folder:
            project = Path(folder) / "millrace.toml"
            for command in (["new", "slow", "--lang", language], ["build", "slow"]):
                subprocess.run([millrace, "plugin", *command], cwd=folder, check=True, stdout=subprocess.DEVNULL)
            # The first run compiles the plugin, and is left out.
            for name, tuning in [("", "")] + list(TUNINGS.items()) * rounds:
                project.write_text(PROJECT.format(tuning=tuning))
                database.sql("drop schema if exists millrace cascade; drop table if exists kept")
                seconds, _ = database.command([millrace, "run", "-f", project, "--log", "warn"])
                require(database.sql("select n from kept") == expected, f"the filter in {language} differs from SQL")
                if name:
                    results.add(f"{language} on {name}, s", seconds)
