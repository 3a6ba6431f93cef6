"""Times a warm workspace against a fresh local `git clone`, in turns, on one large repository."""

import random
import statistics
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable
from functools import cache
from pathlib import Path

from adapters.git.mirror import Mirrors
from adapters.sandbox.workspaces import SandboxWorkspaces
from benchmarks.rig import Rig, row
from bot.domain.artifacts import Signature, SizeLimits
from bot.domain.runs import RunLimits, Setup
from bot.ports import Job, Remote, Workspace
from lab.install import git

TARGET_RATIO = 0.1
FILES_PER_DIRECTORY = 50
FILE_BYTES = 4_000
FILES_PER_COMMIT = 10
LIMITS = RunLimits(seconds=600)
SETUP = Setup(("mkdir .venv && echo installed >.venv/library",), LIMITS)
AUTHOR = Signature("Benchmark", "benchmark@example.com", 1_700_000_000)
CLONE = "git clone"
WARM = "Warm workspace"
AFTER_COMMIT = "Warm workspace after a new commit"


class Origin:
    """A packed, bare repository of made-up source files."""

    def __init__(self, directory: Path, files: int) -> None:
        self.directory = directory
        self.remote = Remote(files, str(directory), "")
        self._files = files
        self._random = random.Random(0)
        self.head = ""
        git(directory.parent, "init", "--bare", "--initial-branch=main", directory)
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
        git(self.directory, "fast-import", "--quiet", stdin="\n".join(lines).encode())
        self.head = git(self.directory, "rev-parse", "main")


@cache
def large_origin(rig: Rig) -> Origin:
    return Origin(rig.new_path(".git"), rig.files)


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
    git(target.parent, "clone", "--quiet", origin.directory, target)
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


async def measure(rig: Rig) -> AsyncIterator[str]:
    origin = large_origin(rig)
    workspaces = SandboxWorkspaces(Mirrors(rig.new_path()))
    cold, _ = await time_workspace(workspaces, origin)
    seconds = defaultdict(list)
    for _ in range(rig.rounds):
        # Clones stay until the end: after a large deletion, ext4 is slow to create files.
        seconds[CLONE].append(time_clone(origin, rig.new_path()))
        for name in (WARM, AFTER_COMMIT):
            if name == AFTER_COMMIT:
                origin.gain_a_commit()
            ready, closing = await time_workspace(workspaces, origin)
            seconds[name].append(ready)
            seconds[f"{name}, closing"].append(closing)

    clone = statistics.median(seconds.pop(CLONE))
    for name, values in seconds.items():
        took = statistics.median(values)
        yield row(name, f"{took:.3f} s", f"{CLONE} {clone:.2f} s", took / clone, most=TARGET_RATIO)
    yield row("First workspace, with fetch, checkout and setup", f"{cold:.2f} s")
    took = await time_whole_job(workspaces, Origin(rig.new_path(".git"), 3))
    yield row("First attempt and its verification, 3 files", f"{took:.2f} s")
