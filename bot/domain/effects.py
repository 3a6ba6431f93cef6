"""Every write that Jobcard makes on GitHub, as data."""

from dataclasses import dataclass
from typing import Literal

from bot.domain.lifecycles import EffectState

CHECK_NAME = "Jobcard"
# The one slot whose effects are made again and again.
CARD_SLOT = "card"


@dataclass(frozen=True)
class Push:
    branch: str
    commit: str
    expected: str | None
    kind: Literal["push"] = "push"


@dataclass(frozen=True)
class DeleteBranch:
    branch: str
    expected: str
    kind: Literal["branch_deletion"] = "branch_deletion"


@dataclass(frozen=True)
class OpenPullRequest:
    branch: str
    base: str
    title: str
    body: str
    kind: Literal["pull_request"] = "pull_request"


@dataclass(frozen=True)
class PostCheck:
    commit: str
    conclusion: Literal["success", "neutral", "failure"]
    title: str
    summary: str
    name: str = CHECK_NAME
    kind: Literal["check_run"] = "check_run"


@dataclass(frozen=True)
class MarkReady:
    number: int
    node_id: str
    branch: str
    commit: str
    kind: Literal["ready"] = "ready"


@dataclass(frozen=True)
class EditEvidence:
    """Replaces Jobcard's part of a pull request's body, and no other."""

    number: int
    section: str
    kind: Literal["evidence_edit"] = "evidence_edit"


@dataclass(frozen=True)
class Rerun:
    run_id: int
    # The attempt that failed.
    attempt: int
    kind: Literal["rerun"] = "rerun"


@dataclass(frozen=True)
class ReplyInThread:
    number: int
    root: int
    body: str
    kind: Literal["review_reply"] = "review_reply"


@dataclass(frozen=True)
class PostReview:
    """It only ever comments: there is no way to say here that it approves."""

    number: int
    commit: str
    body: str
    lag_seconds: float
    kind: Literal["review"] = "review"


@dataclass(frozen=True)
class AddLabels:
    number: int
    labels: tuple[str, ...]
    kind: Literal["labels"] = "labels"


@dataclass(frozen=True)
class PostComment:
    thread: int
    body: str
    kind: Literal["comment"] = "comment"


@dataclass(frozen=True)
class EditComment:
    comment_id: int
    body: str
    kind: Literal["comment_edit"] = "comment_edit"


@dataclass(frozen=True)
class React:
    comment_id: int
    kind: Literal["reaction"] = "reaction"


@dataclass(frozen=True)
class DeleteDuplicate:
    comment_id: int
    is_inline: bool = False
    kind: Literal["duplicate_comment"] = "duplicate_comment"


@dataclass(frozen=True)
class CloseDuplicate:
    number: int
    kind: Literal["duplicate_pull_request"] = "duplicate_pull_request"


ApiRequest = (
    OpenPullRequest
    | PostCheck
    | MarkReady
    | EditEvidence
    | Rerun
    | ReplyInThread
    | PostReview
    | AddLabels
    | PostComment
    | EditComment
    | React
    | DeleteDuplicate
    | CloseDuplicate
)
Request = Push | DeleteBranch | ApiRequest


@dataclass(frozen=True)
class Effect:
    effect_id: str
    work_id: str
    kind: str
    slot: str
    request: Request
    state: EffectState
    since: float
    # When the publisher next acts: sends it, looks it up, or finds that its sender died.
    due_at: float | None
    # Set on a refusal that means only "it did not happen": when it may be intended again.
    retry_at: float | None = None
    failures: int = 0
    # Rises with each taker, so a publisher that was replaced cannot record anything.
    claim: int = 0
    # The request changed while the old one was in flight.
    is_outdated: bool = False
    # GitHub's number for what was made, and the gist of its last reply.
    remote_id: int | None = None
    reply: str = ""

    @property
    def is_in_flight(self) -> bool:
        return self.state in (EffectState.SENDING, EffectState.UNKNOWN)

    @property
    def is_retryable(self) -> bool:
        return self.state is EffectState.REFUSED and self.retry_at is not None


@dataclass(frozen=True)
class Receipt:
    """Evidence that an effect is on GitHub."""

    reply: str
    remote_id: int | None = None
