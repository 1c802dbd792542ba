"""A private PostgreSQL, timed commands, and the table of results."""

import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

SETTINGS = ["shared_buffers=2GB", "work_mem=64MB", "max_wal_size=8GB", "listen_addresses=127.0.0.1"]

# A process inherits its parent's peak memory, so what is measured is started by a small one.
LAUNCHER = """
import os, sys
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(status, usage.ru_maxrss)"""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def server() -> Iterator[str]:
    """Gives the URL, without a database, of a server that is gone afterwards."""
    programs = Path(subprocess.check_output(["pg_config", "--bindir"], text=True).strip())
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    with tempfile.TemporaryDirectory(prefix="millrace-bench-") as folder:
        if user:
            shutil.chown(folder, user)

        def control(program: str, *arguments: str) -> None:
            command = [str(programs / program), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)

        port = free_port()
        options = " ".join(
            f"-c {setting}" for setting in [*SETTINGS, f"port={port}", f"unix_socket_directories={folder}"]
        )
        control("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C")
        control("pg_ctl", "--log", f"{folder}/log", "--options", options, "start")
        try:
            yield f"postgres://postgres@127.0.0.1:{port}"
        finally:
            control("pg_ctl", "--mode=immediate", "stop")


@dataclass(frozen=True)
class Database:
    url: str

    @staticmethod
    def create(server_url: str, name: str) -> "Database":
        admin = Database(f"{server_url}/postgres")
        admin.sql(f"drop database if exists {name}")
        admin.sql(f"create database {name}")
        return Database(f"{server_url}/{name}")

    def psql(self, *arguments: str | Path) -> str:
        command = ["psql", self.url, "-XqAt", "-v", "ON_ERROR_STOP=1", *map(str, arguments)]
        environment = {**os.environ, "PGOPTIONS": "-c client_min_messages=warning"}
        return subprocess.check_output(command, text=True, env=environment).strip()

    def sql(self, statements: str) -> str:
        return self.psql("-c", statements)

    def timed(self, work: Callable[[], object]) -> float:
        """Seconds, after a checkpoint so that no run pays for the one before."""
        self.sql("checkpoint")
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    def command(
        self, arguments: Sequence[str | Path], variables: Mapping[str, str] | None = None
    ) -> tuple[float, float]:
        """Runs a program on this database. Gives its seconds and its peak memory in MB."""
        peak = 0.0

        def run() -> None:
            nonlocal peak
            environment = {
                "PATH": os.environ["PATH"],
                "HOME": str(Path.home()),
                "DATABASE_URL": self.url,
                **(variables or {}),
            }
            command = [sys.executable, "-S", "-c", LAUNCHER, *map(str, arguments)]
            status, resident = subprocess.check_output(command, text=True, env=environment).split()
            require(status == "0", f"{arguments[0]} failed")
            peak = int(resident) * (1 if sys.platform == "darwin" else 1024) / 1e6

        return self.timed(run), peak


def require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise SystemExit(f"error: {otherwise}")


@dataclass
class Results:
    """Each measurement's value in each round."""

    values: dict[str, list[float]] = field(default_factory=dict)

    def add(self, name: str, value: float) -> None:
        print(f"  {name}: {value:.2f}", file=sys.stderr, flush=True)
        self.values.setdefault(name, []).append(value)

    def add_run(self, name: str, run: tuple[float, float]) -> None:
        self.add(f"{name}, s", run[0])
        self.add(f"{name}, MB", run[1])

    def ratios(self, over: str, under: str | None) -> list[float]:
        """Round by round. What was measured only once is set against the median."""
        tops, bottoms = self.values.get(over, []), [1.0] if under is None else self.values.get(under, [])
        if len(tops) == len(bottoms):
            return [top / bottom for top, bottom in zip(tops, bottoms, strict=True)]
        return [top / statistics.median(bottoms) for top in tops if bottoms]


def spread(values: Sequence[float]) -> str:
    """The median, with the least and the greatest."""
    digits = 0 if min(values) >= 20 else 2
    median = f"{statistics.median(values):.{digits}f}"
    bounds = "once" if len(values) == 1 else f"{min(values):.{digits}f} to {max(values):.{digits}f}"
    return f"{median} ({bounds})"
