"""What the services need from the outside world. `adapters` supplies it."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from bot.domain.artifacts import Artifact, Candidate, Signature, SizeLimits
from bot.domain.runs import AgentRun, Run, RunLimits


class InfrastructureError(Exception):
    """Jobcard's own machinery failed. It says nothing about the code under test."""


class UnusableTreeError(Exception):
    """The agent left files that cannot become a candidate. The message says why."""


@dataclass(frozen=True)
class Remote:
    """A repository's git address, with a short-lived token for it."""

    repository_id: int
    url: str
    token: str = field(repr=False)


@dataclass(frozen=True)
class Job:
    """A program to run in a workspace's sandbox, with the checkout as its directory."""

    argv: Sequence[str]
    limits: RunLimits
    environment: Mapping[str, str] = field(default_factory=dict)
    # Keyed by the path inside the sandbox. All are read-only.
    files: Mapping[str, bytes] = field(default_factory=dict)
    mounts: Mapping[str, Path] = field(default_factory=dict)


class Workspace(Protocol):
    """A throw-away checkout that only sandboxed programs touch."""

    async def run(self, job: Job) -> Run: ...

    async def finish_setup(self) -> None:
        """Keep what has been written so far out of the candidate."""

    async def seal(self, message: str, author: Signature, limits: SizeLimits) -> Candidate | None:
        """Commit the files as they stand, on the base. None when nothing changed."""

    async def apply(self, artifact: Artifact) -> None:
        """Make the tracked files exactly those of the artifact's commit."""


class Workspaces(Protocol):
    # Names the sandbox and its version, for the record of a verification.
    environment: str

    def open(self, remote: Remote, base: str) -> AbstractAsyncContextManager[Workspace]: ...


class Agent(Protocol):
    name: str

    async def work(self, workspace: Workspace, task: str, limits: RunLimits) -> AgentRun: ...


@dataclass(frozen=True)
class PushResult:
    # stale: the branch is not where we expected. refused: the host said no, and why.
    outcome: Literal["pushed", "stale", "refused"]
    message: str = ""


class Git(Protocol):
    """Git over the network. Any doubt about the outcome is an InfrastructureError."""

    async def push(
        self, remote: Remote, artifact: Artifact, branch: str, expected: str | None
    ) -> PushResult:
        """Move `branch` from `expected` (None: it must not exist) to the artifact's commit."""

    async def describe(
        self, remote: Remote, commit: str, base: str, limits: SizeLimits
    ) -> Candidate | None:
        """A commit already on the remote, as a candidate on its merge base with `base`."""
