"""Gives each job a directory, a stand-in and a ledger of its own."""

import secrets
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from adapters.git.mirror import Mirrors
from adapters.sandbox.workspaces import SandboxWorkspaces
from bot.cli.errors import UsageError
from bot.ports import InfrastructureError
from lab.drill.databases import Databases
from lab.drill.job import Job
from lab.drill.processes import ForkServer
from lab.drill.stories import STORIES
from lab.drill.trials import Side, Trial
from lab.github import StandIn, generate_private_key
from lab.install import create_repository, install

# The verdict counts comments from the stand-in's records, so it must not forget any.
_RECORDS = 1_000_000


def unkind_github(directory: Path, key: str | None = None) -> StandIn:
    seed = secrets.randbits(64)  # It makes the webhook secret.
    github = StandIn(directory, seed=seed, private_key_pem=key, record_limit=_RECORDS)
    # The worse of the two things that GitHub may do with a create that was delayed.
    github.behaviours.duplicate_check_is_atomic = False
    return github


class Bench:
    def __init__(self, forks: ForkServer, databases: Databases) -> None:
        self._forks = forks
        self._databases = databases
        self._key = generate_private_key()
        self._projects = forks.directory / "projects"

    async def prepare(self) -> None:
        """Says once, and not for every job, that this machine has no git or no sandbox."""
        try:
            await SandboxWorkspaces(Mirrors(self._forks.directory / "check")).check()
        except InfrastructureError as error:
            raise UsageError(str(error)) from error
        for name, story in STORIES.items():
            create_repository(self._projects / name, story.files)

    @asynccontextmanager
    async def job(self, side: Side, trials: Sequence[Trial]) -> AsyncIterator[Job]:
        directory = Path(tempfile.mkdtemp(dir=self._forks.directory))
        github = unkind_github(directory / "github", self._key)
        await install(github, self._projects / trials[0].story)
        restarts = any(trial.restarts_ledger for trial in trials)
        async with (
            self._databases.new(directory, restarts=restarts) as database,
            github.listening(),
        ):
            yield Job(side, trials, github, database, self._forks, directory)
