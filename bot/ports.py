"""What the services need from the outside world. `adapters` supplies it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from bot.domain.artifacts import Artifact, Candidate, Graft, Grafted, Signature, SizeLimits
from bot.domain.config import BrokenConfig, Config
from bot.domain.effects import ApiRequest, Receipt
from bot.domain.inputs import Carry, Manifest, Pinned
from bot.domain.observations import (
    Act,
    Check,
    Issue,
    PullRequest,
    Repository,
    RequiredCheck,
    Revision,
    WorkflowRun,
)
from bot.domain.proof.comparison import Comparison, Selection
from bot.domain.quota import Weight
from bot.domain.records import Attempt, Installed, Verification
from bot.domain.runs import AgentRun, Run, RunLimits, Setup
from bot.domain.usage import Call, Grant, Usage


class InfrastructureError(Exception):
    """Jobcard's own machinery failed. It says nothing about the code under test."""


class HostUnavailableError(InfrastructureError):
    """The request had no effect, and may work later."""

    def __init__(self, message: str, retry_after_seconds: float | None = None) -> None:
        super().__init__(message)
        # Set when the host named the wait, as for a rate limit.
        self.retry_after_seconds = retry_after_seconds


class NoAccessError(HostUnavailableError):
    """The installation is suspended or removed, or lacks the repository or a permission."""


class InDoubtError(InfrastructureError):
    """A write may or may not have happened."""


class RefusedError(InfrastructureError):
    """The host understood the request and said no."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class IssueGoneError(Exception):
    """The issue was deleted or transferred."""


class SetupFailedError(Exception):
    def __init__(self, command: str, run: Run, *, is_on_candidate: bool) -> None:
        super().__init__(command)
        self.command = command
        self.run = run
        self.is_on_candidate = is_on_candidate


class CallRefusedError(Exception):
    """A call to the model may not be made, nor any after it: no budget or authority is left."""


class CannotSignError(Exception):
    """The code host will not sign this commit, however often it is asked. The message says why."""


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
    # What it may reach through the proxy: `host`, `*.domain` or `host:port`. Empty: no network.
    hosts: Sequence[str] = ()
    # Given the kept output so far, as it grows.
    on_output: Callable[[str], None] | None = None


class Workspace(Protocol):
    """A throw-away checkout that only sandboxed programs touch."""

    # What people should know of it, in plain sentences: that submodules are empty, say.
    notes: Sequence[str]

    async def run(self, job: Job) -> Run: ...

    async def seal(self, message: str, author: Signature, limits: SizeLimits) -> Candidate | None:
        """Commit the files as they stand, on the base. None when nothing changed."""


class Workspaces(Protocol):
    # Names the sandbox and its version, for the record of a verification.
    environment: str

    def open(
        self, remote: Remote, base: str, setup: Setup, artifact: Artifact | None = None
    ) -> AbstractAsyncContextManager[Workspace]:
        """The base with `setup` done, or else the artifact, to verify. Raises SetupFailedError."""


class Meter(Protocol):
    """An attempt's account. Every call to the model is reserved first and settled after."""

    async def reserve(self, call: Call) -> Grant:
        """May wait for calls in flight to settle. Raises CallRefusedError."""

    async def settle(self, grant: Grant, usage: Usage | None) -> None:
        """None: the call may have run and its usage is unknown, so all of the grant is spent."""


class Prices(Protocol):
    def cost(self, call: Call, usage: Usage) -> int | None:
        """In millionths of a dollar. None when the model has no known price."""


@dataclass(frozen=True)
class ContextCheckout:
    """Another repository, for the agent to read."""

    full_name: str
    remote: Remote
    commit: str


@dataclass(frozen=True)
class Assignment:
    task: str
    limits: RunLimits
    meter: Meter
    hosts: Sequence[str] = ()
    context: Sequence[ContextCheckout] = ()
    # Given the transcript so far, as it grows.
    on_output: Callable[[str], None] | None = None


class Agent(Protocol):
    name: str

    async def work(self, workspace: Workspace, assignment: Assignment) -> AgentRun:
        """When the meter refuses a call, the run ends soon after, and is no provider's failure."""


class Attestor(Protocol):
    def attest(
        self,
        repository: str,
        attempt: Attempt,
        manifest: Manifest,
        artifact: Artifact,
        verifications: Sequence[Verification],
        models: Sequence[str],
    ) -> str:
        """A signed statement of how the artifact came to be, as JSON."""


class Notary(Protocol):
    async def sign(self, installed: Installed, artifact: Artifact) -> Artifact:
        """A twin that the code host has signed, with no ref on it. Raises CannotSignError."""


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

    async def delete_branch(self, remote: Remote, branch: str, expected: str) -> PushResult: ...

    async def graft(
        self,
        remote: Remote,
        base: str,
        graft: Graft,
        message: str,
        author: Signature,
        limits: SizeLimits,
    ) -> Grafted: ...

    async def compare(
        self, remote: Remote, artifact: Artifact, upstream: str, selection: Selection
    ) -> Comparison:
        """All that the artifact changes since it left `upstream`. Raises UnusableTreeError."""

    async def describe(
        self, remote: Remote, commit: str, base: str, limits: SizeLimits
    ) -> Candidate | None:
        """A commit already on the remote, as a candidate on its merge base with `base`."""


class RepositoryView(Protocol):
    """One repository on the code host. `Observation` asks the reads by name."""

    async def repository(self) -> Repository: ...

    async def issue(self, number: int) -> Issue: ...

    async def timeline(self, number: int) -> list[Act]: ...

    async def comments(self, number: int) -> list[Act]: ...

    async def issues_since(self, since: float) -> list[Issue]:
        """Issues and pull requests, in any state, that changed since then."""

    async def filed_up_to(self, number: int, since: int) -> list[Issue]:
        """Issues and pull requests. Only their numbers, authors and times of filing are current."""

    async def newest_issues(self) -> list[Issue]:
        """A few hundred at most, in any state."""

    async def blockers(self, number: int) -> list[int | None]:
        """The open issues that block it. None for one in another repository."""

    async def pin(self, full_name: str) -> Pinned | None:
        """Another repository of the installation, at its default branch's head."""

    async def changed_paths(self, number: int) -> list[str]: ...

    async def merged_change(self, number: int) -> Carry | None:
        """What a merged pull request added to its base, however it was merged."""

    async def revisions(self, issue_node_id: str) -> list[Revision]:
        """The issue's body over time, from the original on."""

    async def can_write(self, login: str) -> bool: ...

    async def head(self, branch: str) -> str | None: ...

    async def branches(self, prefix: str) -> dict[str, str]: ...

    async def config(self, commit: str) -> Config | BrokenConfig: ...

    async def pull_requests(self, branch: str) -> list[PullRequest]:
        """In any state, oldest first."""

    async def pull_request(self, number: int) -> PullRequest | None: ...

    async def pull_requests_onto(self, branch: str) -> list[int]:
        """The open ones that have it as their base."""

    async def closing_pull_requests(self, issue_node_id: str) -> list[int]:
        """The open ones, by people, whose merge would close the issue."""

    async def reviews(self, number: int) -> list[Act]: ...

    async def review_comments(self, number: int) -> list[Act]: ...

    async def merge_base(self, one: str, other: str) -> str | None:
        """None when they share no history, or the host does not have one of them."""

    async def template(self, commit: str) -> str:
        """For pull requests. Empty when there is none."""

    async def checks(self, commit: str) -> list[Check]:
        """Every result, oldest first."""

    async def workflow_runs(self, commit: str) -> list[WorkflowRun]: ...

    async def annotations(self, check_run: int) -> list[str]: ...

    async def job_log(self, check_run: int) -> str:
        """The lines that lead up to its errors. Empty when the host does not give it."""

    async def required_checks(self, branch: str) -> list[RequiredCheck]: ...

    async def has_workflows(self, commit: str) -> bool: ...

    async def labelled_issues(self, label: str) -> list[int]:
        """The open ones, pull requests among them."""

    async def threads_with_commands(self, since: float) -> tuple[list[int], bool]:
        """The issues and pull requests with a command since then, and whether any comment came."""

    async def issues_with_live_cards(self, since: float) -> list[int]: ...

    async def remote(self, *, may_push: bool) -> Remote: ...

    def forget_tokens(self) -> None:
        """Git does not say when a token is the trouble, so after a failure it gets a new one."""

    async def perform(self, effect_id: str, request: ApiRequest) -> Receipt: ...

    async def look_up(self, effect_id: str, request: ApiRequest) -> Receipt | None: ...


class Governor(Protocol):
    """Keeps all processes together within an installation's rate limits."""

    async def admit(self, installation_id: int, weight: Weight) -> None:
        """Count a request, or raise HostUnavailableError with the time to wait."""

    async def back_off(
        self, installation_id: int, seconds: float, *, is_for_writes: bool
    ) -> None: ...


class CodeHost(Protocol):
    def view(self, installed: Installed) -> RepositoryView: ...

    async def installed(self) -> list[Installed]:
        """Every repository that the App can reach now."""

    async def committer(self, installed: Installed) -> tuple[str, str]:
        """The App's name and email address, for its commits."""

    def now(self) -> float:
        """The time by the host's clock, as near as its replies tell."""
