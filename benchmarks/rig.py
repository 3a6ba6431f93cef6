"""What the benchmarks share: scratch space, databases, other processes and the table."""

import asyncio
import os
import secrets
import statistics
import sys
from collections import defaultdict
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from lab.postgres import Cluster
from tests.support.processes import finished, spawn

ROOT = Path(__file__).parents[1]
PEERS = ROOT / "benchmarks/peers"
PEERS_PYTHON = PEERS / ".venv/bin/python"
DATABASES = ("SQLite", "PostgreSQL")
HEADER = "| Measure | Jobcard | Against | Ratio | Target | Met |\n|---|---|---|---|---|---|"


@dataclass(frozen=True)
class Rig:
    directory: Path
    cluster: Cluster
    rounds: int
    seconds: int
    files: int

    def new_path(self, suffix=""):
        return self.directory / f"{secrets.token_hex(6)}{suffix}"

    def new_database(self, kind):
        is_sqlite = kind == "SQLite"
        return f"sqlite:///{self.new_path('.db')}" if is_sqlite else self.cluster.create_database()


def row(measure, ours, against="", ratio=None, *, least=None, most=None):
    """A line of the table."""
    target, is_met = "", None
    if least is not None:
        target, is_met = f"at least {least}", ratio >= least
    elif most is not None:
        target, is_met = f"at most {most}", ratio <= most
    shown = "" if ratio is None else f"{ratio:.3g}"
    met = {None: "", True: "yes", False: "**no**"}[is_met]
    return f"| {measure} | {ours} | {against} | {shown} | {target} | {met} |"


async def in_turns(rounds, runs):
    """Calls each of `runs` once a round, so that a slow spell falls on all. Gives their results."""
    results = defaultdict(list)
    for _ in range(rounds):
        for name, run in runs.items():
            results[name].append(await run())
    return results


@dataclass(frozen=True)
class Run:
    count: int
    seconds: float
    cpu_seconds: float


def rate(runs):
    return statistics.median(run.count / run.seconds for run in runs)


def describe(runs):
    rates = [run.count / run.seconds for run in runs]
    cpu = 1000 * statistics.median(run.cpu_seconds / run.count for run in runs)
    return f"{rate(runs):,.0f} ({min(rates):,.0f} to {max(rates):,.0f}; {cpu:.2f} ms CPU)"


def python(module):
    return sys.executable, "-m", module


async def output_of(*argv, cwd=ROOT, **settings):
    exit_code, output, errors = await finished(argv, settings, cwd=cwd)
    if exit_code:
        raise RuntimeError(f"{argv[:3]} failed:\n{errors}")
    return output


@asynccontextmanager
async def server(rig, *argv, **settings):
    """From when it listens on PORT. It logs to a file."""
    log = rig.new_path(".log")
    with log.open("wb") as file:
        process = await spawn(argv, settings, cwd=ROOT, stdout=file, stderr=file)
    try:
        while not await _is_listening(settings["PORT"]):
            if process.returncode is not None:
                raise RuntimeError(f"{argv} ended:\n{log.read_text()}")
            await asyncio.sleep(0.1)
        yield process
    finally:
        with suppress(ProcessLookupError):
            process.terminate()
        await process.wait()


async def _is_listening(port):
    with suppress(OSError):
        (await asyncio.open_connection("127.0.0.1", port))[1].close()
        return True
    return False


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def proc_value(path, name):
    """From a file of `name: value` lines."""
    pairs = (line.partition(":") for line in Path(path).read_text().splitlines())
    return next((value.strip() for key, _, value in pairs if key.strip() == name), "unknown")
