"""Checkouts of the stand-in's in-memory git, and the tests that run in them."""

import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial

from bot.domain.artifacts import Artifact, Candidate, Signature, SizeLimits
from bot.domain.runs import Run, Setup
from bot.ports import Job, Remote, UnusableTreeError, Workspace
from lab.github.git import trees
from lab.simulation.checks.authority import AuthorityChecks
from lab.simulation.git import MARKER, SimulatedGit, changes_between, commit_tree
from lab.simulation.jobs import running_job
from lab.simulation.network import Pause
from lab.simulation.stage import BROKEN, VERIFY, Stage
from lab.simulation.subjects import file_of, test_of


def _age(text: str) -> int:
    return max(map(int, re.findall(r"\d+", text)), default=0)


class Checkout:
    notes: Sequence[str] = ()

    def __init__(
        self, stage: Stage, pause: Pause, checks: AuthorityChecks, base: str, start: Artifact | None
    ) -> None:
        self._stage = stage
        self._base = base
        self._merged = start.merged if start else None
        self._pause = pause
        self._checks = checks
        self.commit = start.commit if start else base
        self.edits: dict[str, str] = {}
        self.task = ""

    @property
    def has_conflict(self) -> bool:
        return bool(self.conflicts())

    async def run(self, job: Job) -> Run:
        """The tests fail when the file is broken, or older than the test that reproduces it."""
        stage = self._stage
        if VERIFY not in job.argv:
            return Run("exited", 0, "", 0)  # The search for reports finds none.
        await self._pause("verifier")
        if stage.strikes(0.12):
            stage.journal.count("Verifiers", "times out")
            return Run("timed_out", None, "", job.limits.seconds)
        path = file_of(stage.repository, running_job().about.number)
        code, test = (stage.read(self.commit, each) for each in (path, test_of(path)))
        fails = BROKEN in code or _age(code) < _age(test)
        stage.journal.count("Verifiers", "fails" if fails else "passes")
        if not fails:
            self._checks.passed.add(self.commit)
        return Run("exited", int(fails), "AssertionError: it is wrong" * fails, 1)

    async def seal(self, message: str, author: Signature, limits: SizeLimits) -> Candidate | None:
        store, tasks = self._stage.repository.git, self._checks.tasks
        if unresolved := self.conflicts() - set(self.edits):
            raise UnusableTreeError(f"{min(unresolved)} still holds conflict markers.")
        tree = trees.put_files(store, trees.tree_of(store, self.commit), self.edits)
        if candidate := commit_tree(store, tree, self._base, self._merged, message, author):
            carried = tasks[self.commit] if self.commit != self._base else ""
            tasks[candidate.artifact.commit] = self.task + carried
        if candidate and self._merged:
            # As in git, a merge is judged by what was changed beyond merging.
            own = changes_between(store, self.commit, candidate.artifact.commit)
            return replace(candidate, changes=own)
        return candidate

    def conflicts(self) -> set[str]:
        changes = trees.diff_commits(self._stage.repository.git, self._base, self.commit)
        return {each.path for each in changes if self._stage.read(self.commit, each.path) == MARKER}


class SimulatedWorkspaces:
    environment = "simulation"

    def __init__(
        self, stage: Stage, git: SimulatedGit, pause: Pause, checks: AuthorityChecks
    ) -> None:
        self._git = git
        self._check_out = partial(Checkout, stage, pause, checks)

    @asynccontextmanager
    async def open(
        self, remote: Remote, base: str, setup: Setup, artifact: Artifact | None = None
    ) -> AsyncIterator[Workspace]:
        await self._git.fetch(remote)
        yield self._check_out(base, artifact)
