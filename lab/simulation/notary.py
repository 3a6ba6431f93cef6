"""The real notary, reading its drafts from the stand-in's in-memory git."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from adapters.git.drafts import Draft, Edit
from adapters.github.commits import GitHubNotary
from bot.domain.artifacts import Artifact
from bot.domain.records import Installed
from bot.ports import Remote
from lab.github.git import trees
from lab.github.git.objects import FILE, read_commit, read_data
from lab.simulation.checks.authority import AuthorityChecks
from lab.simulation.jobs import running_job
from lab.simulation.network import Network
from lab.simulation.stage import Stage


class SimulatedNotary:
    def __init__(self, stage: Stage, network: Network, checks: AuthorityChecks) -> None:
        self._stage = stage
        self._network = network
        self._checks = checks
        # One for each process, since a frozen one would keep the others from a token.
        self._notaries: dict[str, GitHubNotary] = {}

    async def sign(self, installed: Installed, artifact: Artifact) -> Artifact:
        stage, process = self._stage, running_job().process
        if process not in self._notaries:
            self._notaries[process] = GitHubNotary(self._network.new_host(), self._open_draft)
        twin = await self._notaries[process].sign(installed, artifact)
        self._checks.tasks[twin.commit] = self._checks.tasks.get(artifact.commit, "")
        stage.journal.count("Commits", "signed")
        return twin

    @asynccontextmanager
    async def _open_draft(self, remote: Remote, artifact: Artifact) -> AsyncIterator[Draft]:
        store, start = self._stage.repository.git, artifact.merged or artifact.base
        edits = [
            Edit(path.encode(), new.mode, new.sha, read_data(store, new.sha))
            if new
            else Edit(path.encode(), FILE, None)
            for path, _, new in trees.diff_commits(store, start, artifact.commit)
        ]

        async def repack(twin: bytes) -> bytes:
            return artifact.pack

        yield Draft(
            read_data(store, artifact.commit), read_commit(store, start).tree, edits, repack
        )
