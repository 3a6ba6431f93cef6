"""A real repository to work on, and the fixtures that the git, sandbox and agent tests share."""

import asyncio
import subprocess
import sys
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import pytest

from adapters.git.mirror import Mirrors
from adapters.sandbox.workspaces import SandboxWorkspaces
from bot.domain.artifacts import Signature, SizeLimits
from bot.domain.runs import RunLimits, Setup
from bot.ports import Job, Remote
from lab.install import AS_MAINTAINER

ROOT = Path(__file__).parents[2]
TOKEN = "ghs_made-up-for-these-tests"
AUTHOR = Signature("jobcard[bot]", "bot@example.com", 1_700_000_000)
LIMITS = RunLimits(seconds=60)
NO_SETUP = Setup((), LIMITS)


class Project:
    """The repository on the code host, and what a maintainer does to it."""

    def __init__(self, directory):
        directory.mkdir()
        self.directory = directory
        self.remote = Remote(7, str(directory), TOKEN)
        self.sh("git init -q -b main")
        self.commit("seq 1 20 >numbers.txt; echo hello >README")

    def sh(self, script):
        return subprocess.check_output(
            ["sh", "-ec", script], cwd=self.directory, env=AS_MAINTAINER, text=True
        ).strip()

    def commit(self, script):
        printed = self.sh(f"{script}\ngit add -A; git commit -qm change; git rev-parse HEAD")
        self.head = printed.split()[-1]
        return self.head


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture
def mirrors(tmp_path):
    return Mirrors(tmp_path / "mirrors")


@pytest.fixture
def workspaces(mirrors):
    return SandboxWorkspaces(mirrors)


@pytest.fixture
def opened(workspaces, project):
    """Opens a workspace on the project's latest commit."""

    def opened(*commands, artifact=None, **options):
        setup = Setup(commands, LIMITS, **options)
        return workspaces.open(project.remote, project.head, setup, artifact)

    return opened


@pytest.fixture
def attempt(opened):
    """Runs a script as the agent would, and returns the candidate."""

    async def attempt(script, *, setup=None, **limits):
        async with opened(*filter(None, [setup])) as workspace:
            await sh(workspace, script)
            return await workspace.seal("Fix it", AUTHOR, SizeLimits(**limits))

    return attempt


async def sh(workspace, script):
    run = await workspace.run(Job(["sh", "-ec", script], LIMITS))
    assert run.exit_code == 0, run.output
    return run.output.strip()


def statuses(candidate):
    return {change.path: change.status for change in candidate.changes}


def processes_with(word):
    """The /proc directories of the live processes that have `word` in their command line."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if word.encode() in (process / "cmdline").read_bytes():
                found.append(process)
    return found


async def until(condition):
    """For the comings and goings of other processes, which send no signal."""
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


@asynccontextmanager
async def jobcard_killed_afterwards(program):
    """Runs Python source as a second Jobcard process, and ends it with SIGKILL."""
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-", stdin=subprocess.PIPE, cwd=ROOT
    )
    process.stdin.write(program.encode())
    process.stdin.close()
    try:
        yield
    finally:
        process.kill()
        await process.wait()
