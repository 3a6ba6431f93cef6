"""Times a warm workspace against a fresh local `git clone`, in turns, on one large repository.

python -m benchmarks.workspace [--files 50000] [--rounds 5] [--directory PATH]
"""

import argparse
import asyncio
import os
import random
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from adapters.git.mirror import Mirrors
from adapters.git.runner import UNCONFIGURED
from adapters.sandbox.workspaces import SandboxWorkspaces
from bot.domain.artifacts import Signature, SizeLimits
from bot.domain.runs import RunLimits, Setup
from bot.ports import Job, Remote, Workspace

TARGET_RATIO = 0.1
FILES_PER_DIRECTORY = 50
FILE_BYTES = 4_000
FILES_PER_COMMIT = 10
LIMITS = RunLimits(seconds=600)
SETUP = Setup(("mkdir .venv && echo installed >.venv/library",), LIMITS)
AUTHOR = Signature("Benchmark", "benchmark@example.com", 1_700_000_000)
CLONE = "git clone"
WARM = "warm workspace"
AFTER_COMMIT = "warm workspace, after a new commit"


def git(*arguments: str | Path, stdin: bytes = b"") -> str:
    environment = {"PATH": os.environ["PATH"], **UNCONFIGURED}
    return subprocess.check_output(["git", *arguments], input=stdin, env=environment).decode()


class Origin:
    """A packed, bare repository of made-up source files."""

    def __init__(self, directory: Path, files: int) -> None:
        self.directory = directory
        self.remote = Remote(files, str(directory), "")
        self._files = files
        self._random = random.Random(0)
        self.head = ""
        git("init", "--quiet", "--bare", "--initial-branch=main", directory)
        self._commit(range(files))

    def gain_a_commit(self) -> None:
        self._commit(self._random.sample(range(self._files), min(self._files, FILES_PER_COMMIT)))

    def _commit(self, numbers: Iterable[int]) -> None:
        lines = ["commit refs/heads/main", f"committer B <{AUTHOR.email}> {AUTHOR.at} +0000"]
        lines += ["data 0", *([f"from {self.head}"] if self.head else [])]
        for number in numbers:
            folder = number // FILES_PER_DIRECTORY
            line = f"value = '{self._random.randbytes(34).hex()}'\n"
            text = line * (FILE_BYTES // len(line))
            lines += [f"M 100644 inline src/{folder // 32}/{folder}/module_{number}.py"]
            lines += [f"data {len(text)}", text]
        git("-C", self.directory, "fast-import", "--quiet", stdin="\n".join(lines).encode())
        self.head = git("-C", self.directory, "rev-parse", "main").strip()


async def run(workspace: Workspace, *argv: str) -> None:
    ended = await workspace.run(Job(argv, LIMITS))
    if ended.exit_code != 0:
        raise SystemExit(f"{argv} failed: {ended}")


async def time_workspace(workspaces: SandboxWorkspaces, origin: Origin) -> tuple[float, float]:
    """Seconds until a first program has run in it, and seconds to close it."""
    began = time.perf_counter()
    async with workspaces.open(origin.remote, origin.head, SETUP) as workspace:
        await run(workspace, "true")
        ready = time.perf_counter()
    return ready - began, time.perf_counter() - ready


def time_clone(origin: Origin, target: Path) -> float:
    began = time.perf_counter()
    git("clone", "--quiet", origin.directory, target)
    return time.perf_counter() - began


async def time_whole_job(workspaces: SandboxWorkspaces, origin: Origin) -> float:
    """An attempt and its verification."""
    setup = Setup((), LIMITS)
    began = time.perf_counter()
    async with workspaces.open(origin.remote, origin.head, setup) as workspace:
        await run(workspace, "sh", "-c", "echo fixed >fix")
        candidate = await workspace.seal("Fix it", AUTHOR, SizeLimits())
    assert candidate
    async with workspaces.open(origin.remote, origin.head, setup, candidate.artifact) as workspace:
        await run(workspace, "test", "-f", "fix")
    return time.perf_counter() - began


async def measure(directory: Path, files: int, rounds: int) -> bool:
    origin = Origin(directory / "origin.git", files)
    workspaces = SandboxWorkspaces(Mirrors(directory / "mirrors"))
    cold, _ = await time_workspace(workspaces, origin)
    print(f"{files:,} files; {workspaces.environment}; {os.cpu_count()} cores")
    print(f"The first workspace, with fetch, checkout and setup: {cold:.2f} s\n")

    seconds = defaultdict(list)
    for number in range(rounds):
        # Clones stay until the end: after a large deletion, ext4 is slow to create files.
        seconds[CLONE].append(time_clone(origin, directory / f"clone-{number}"))
        for name in (WARM, AFTER_COMMIT):
            if name == AFTER_COMMIT:
                origin.gain_a_commit()
            ready, closing = await time_workspace(workspaces, origin)
            seconds[name].append(ready)
            seconds[f"closing the {name}"].append(closing)

    medians = {name: statistics.median(values) for name, values in seconds.items()}
    ratios = {name: median / medians[CLONE] for name, median in medians.items()}
    print(f"{'seconds':48}{'median':>8}{'least':>8}{'most':>8}{'ratio':>8}")
    for name in seconds:
        figures = (medians[name], min(seconds[name]), max(seconds[name]), ratios[name])
        print(f"{name:48}" + "".join(f"{figure:8.3f}" for figure in figures))

    tiny = Origin(directory / "tiny.git", 3)
    took = await time_whole_job(workspaces, tiny)
    print(f"\nA first attempt and its verification, on 3 files: {took:.2f} s")
    return all(ratio <= TARGET_RATIO for name, ratio in ratios.items() if name != CLONE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=50_000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--directory", help="on the disk to measure; needs 2 GB")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.directory) as directory:
        if not asyncio.run(measure(Path(directory), options.files, options.rounds)):
            raise SystemExit(f"A ratio is over the target of {TARGET_RATIO}.")


if __name__ == "__main__":
    main()
