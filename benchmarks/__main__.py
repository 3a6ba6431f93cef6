"""Runs the benchmarks and prints their table. See docs/performance.md."""

import argparse
import asyncio
import logging
import os
import platform
import sys
import tempfile
import time
import traceback
from pathlib import Path

from benchmarks import deliveries, growth, items, operations, quota, served, workspace
from benchmarks.rig import HEADER, Rig, proc_value, row
from bot.cli.process_log import configure_logging
from lab.postgres import Cluster

# Those that write a great deal come last, since the disk stays busy after them.
USUAL = {
    "deliveries": deliveries.measure,
    "items": items.measure,
    "requests": quota.measure_pull_request,
    "growth": growth.measure,
    "serve": served.measure,
    "workspace": workspace.measure,
}
PARTS = {**USUAL, "idle": quota.measure_idle, "operations": operations.measure}


async def run(rig, names):
    """False if a part could not be measured. A missed target is a figure like any other."""
    began, is_whole = time.monotonic(), True
    print(HEADER, flush=True)
    for name in names:
        try:
            async for line in PARTS[name](rig):
                print(line, flush=True)
        except Exception:
            traceback.print_exc()
            print(row(name, "**failed**"), flush=True)
            is_whole = False
    cores, model = len(os.sched_getaffinity(0)), proc_value("/proc/cpuinfo", "model name")
    print(f"\n{cores} cores of {model}, Python {platform.python_version()}; ", end="")
    print(f"{rig.rounds} rounds, {time.monotonic() - began:.0f} s in all.", flush=True)
    return is_whole


def positive(text):
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; the first six if none")
    parser.add_argument("--rounds", type=positive, default=3)
    parser.add_argument("--seconds", type=positive, default=2, help="of one throughput run")
    parser.add_argument("--files", type=positive, default=50_000)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part is called {', '.join(sorted(unknown))}")
    configure_logging(logging.WARNING)
    with tempfile.TemporaryDirectory() as directory, Cluster(is_durable=True) as cluster:
        rig = Rig(Path(directory), cluster, options.rounds, options.seconds, options.files)
        sys.exit(not asyncio.run(run(rig, options.parts or USUAL)))


if __name__ == "__main__":
    main()
