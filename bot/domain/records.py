"""What the ledger knows about one issue."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from bot.domain.admission import Crowd
from bot.domain.budget import Amount
from bot.domain.effects import Effect
from bot.domain.inputs import Manifest, Purpose
from bot.domain.kinds import FIX
from bot.domain.lifecycles import AttemptState, Cause, Reason, Verdict, WorkState

# As an attempt's agent: its candidate was adopted, or carried over with no conflict.
NO_AGENT = "none"


@dataclass(frozen=True, order=True)
class IssueKey:
    """One kind of work on one issue or pull request. Each has its own rounds and its own card."""

    repository_id: int
    number: int
    kind: str = FIX


@dataclass(frozen=True)
class Installed:
    """A repository that the App was last known to be installed on."""

    repository_id: int
    installation_id: int
    full_name: str


@dataclass(frozen=True)
class Work:
    work_id: str
    kind: str
    round: int
    branch: str
    label: str
    # The act that last authorised it. Each ask has its own budget of attempts.
    ask: str
    asked_by: str
    reason: Reason
    since: float
    detail: str = ""
    input_state_id: str | None = None
    base_branch: str | None = None
    not_before: float = 0
    # The repository's line is in this order: when it joined, less any head start.
    rank: float = 0
    served_at: float = 0
    epoch: int = 0
    executor: str | None = None
    attempt_id: str | None = None
    approved_commit: str | None = None
    # Where Jobcard last knew the branch to be, and since when.
    head: str | None = None
    head_since: float = 0
    pull_request: int | None = None
    # Once it has, only a person can have made it a draft again.
    has_left_draft: bool = False
    # It counts toward the repository's cap on open pull requests.
    has_place: bool = False
    # Since the last ask: repairs of a red CI, and merges of the base that only the rules demanded.
    repairs: int = 0
    refreshes: int = 0

    @property
    def state(self) -> WorkState:
        return self.reason.state

    @property
    def is_live(self) -> bool:
        return not self.state.is_terminal


@dataclass(frozen=True)
class Attempt:
    attempt_id: str
    work_id: str
    number: int
    epoch: int
    ask: str
    input_state_id: str
    executor: str
    agent: str
    state: AttemptState
    started_at: float
    ended_at: float | None = None
    artifact_version: str | None = None
    # The agent's account of its change, and the title that it proposes.
    claim: str = ""
    title: str = ""
    notes: tuple[str, ...] = ()
    refused_hosts: tuple[str, ...] = ()
    cause: Cause | None = None
    # One line on what ended it, and the output behind that line.
    summary: str = ""
    output: str = ""
    stage: str = FIX
    purpose: Purpose = Purpose.TASK
    # A read-only stage's checked answer, or the replies to review threads.
    answer: Mapping[str, Any] = field(default_factory=dict)
    # When GitHub's rate limit, which ended it, is over.
    resumes_at: float = 0
    # A DSSE envelope, once its artifact is accepted.
    attestation: str = ""


@dataclass(frozen=True)
class Verification:
    verification_id: str
    attempt_id: str
    artifact_version: str
    input_state_id: str
    verifier: str
    verifier_version: str
    environment: str
    verdict: Verdict
    summary: str
    output: str = ""
    # What the verifier saw in detail, in a shape of its own.
    findings: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Preview:
    """What people are shown of an artifact."""

    paths: tuple[str, ...]
    diff: str
    diff_is_whole: bool


@dataclass(frozen=True)
class Event:
    """One line of the audit log."""

    kind: str
    actor: str
    state: str = ""
    work_id: str | None = None
    attempt_id: str | None = None
    input_state_id: str | None = None
    epoch: int | None = None
    effect_id: str | None = None
    detail: str = ""


def work_event(
    work: Work,
    kind: str,
    actor: str,
    state: str,
    detail: str = "",
    *,
    attempt_id: str | None = None,
    effect_id: str | None = None,
) -> Event:
    return Event(
        kind=kind,
        actor=actor,
        state=state,
        work_id=work.work_id,
        attempt_id=attempt_id or work.attempt_id,
        input_state_id=work.input_state_id,
        epoch=work.epoch,
        effect_id=effect_id,
        detail=detail,
    )


@dataclass(frozen=True)
class Order:
    """A command that came by another way than a comment: the command line, say."""

    key: str
    command: str
    argument: str
    actor: str


@dataclass(frozen=True)
class Snapshot:
    key: IssueKey
    installed: Installed
    now: float
    # Rises with every write to the issue's records. A decision holds only for the one it saw.
    revision: int
    handled: frozenset[str] = frozenset()
    orders: tuple[Order, ...] = ()
    effects: tuple[Effect, ...] = ()
    # The latest round, and what belongs to it.
    work: Work | None = None
    manifest: Manifest | None = None
    attempts: tuple[Attempt, ...] = ()
    verifications: tuple[Verification, ...] = ()
    preview: Preview | None = None
    crowd: Crowd = field(default_factory=Crowd)
    spent: Amount = field(default_factory=Amount)
    is_paused: bool = False


@dataclass
class Decision:
    """Everything to write for one look at an issue, in one transaction."""

    works: dict[str, Work] = field(default_factory=dict)
    manifests: list[Manifest] = field(default_factory=list)
    attempts: dict[str, Attempt] = field(default_factory=dict)
    effects: dict[str, Effect] = field(default_factory=dict)
    handled: dict[str, str] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    look_again_at: float | None = None
    # Other kinds of work that are asked for here. Any that is new gets its first look.
    opens: set[str] = field(default_factory=set)
    # The decision takes one of this many places, and holds only if one is still free.
    places: int | None = None
