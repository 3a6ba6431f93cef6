"""The input state: everything that an attempt starts from, frozen when it is authorised."""

from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from typing import Any

from bot.domain.config import Config
from bot.domain.identities import digest
from bot.domain.stages import FIX_STAGE, Stage


@dataclass(frozen=True)
class Task:
    title: str
    text: str
    # Some of the text is by someone without write access.
    is_from_outsider: bool
    # Something on the issue was left out: an outsider's later words, or the oldest comments.
    is_partial: bool = False
    # What the reporter wrote after the label, because triage asked.
    answers: str = ""


class Purpose(StrEnum):
    TASK = "task"
    REPAIR = "repair"
    REVIEW = "review"
    REFRESH = "refresh"
    ADOPT = "adopt"
    BACKPORT = "backport"


@dataclass(frozen=True)
class Carry:
    """A change that exists already: all from `since` to `source`."""

    source: str
    since: str


@dataclass(frozen=True)
class ChangeRequest:
    """One thing that a reviewer asked for, and that is owed an answer."""

    key: str
    # The review or the command that it came with.
    ask: str
    author: str
    text: str
    # The issue or pull request, and the first comment of the review thread if it is in one.
    thread: int
    root: int | None = None
    quotes_outsider: bool = False


@dataclass(frozen=True)
class Pinned:
    """Another repository, for the agent to read."""

    repository_id: int
    full_name: str
    commit: str
    is_private: bool


@dataclass(frozen=True)
class Manifest:
    repository_id: int
    # What the attempt starts from: the default branch's head, or the work's own branch.
    commit: str
    task: Task
    config: Config
    # Set when `commit` is on the work's own branch.
    default_commit: str | None = None
    # A commit that is on the branch already. It is verified, and no agent runs.
    adopts: str | None = None
    purpose: Purpose = Purpose.TASK
    # Applied to `commit` first. The agent runs only if that conflicts or fails verification.
    # With both, the merge is pushed first and the carried change follows it.
    merges: str | None = None
    carries: Carry | None = None
    # How often the carried change has been moved to a newer base.
    replays: int = 0
    # What the agent is told beside the task: CI's failures, say.
    brief: str = ""
    requests: tuple[ChangeRequest, ...] = ()
    # The repository's pull request template.
    template: str = ""
    # The order to verify again that this state answers.
    recheck: str = ""
    # How many attempts came before a follow-up, so that none takes an earlier one's verdicts.
    serial: int = 0
    stages: tuple[Stage, ...] = (FIX_STAGE,)
    # The head of a person's pull request, to be reviewed.
    reviews: str | None = None
    # For triage: numbers and titles, among which it may name duplicates.
    other_issues: tuple[tuple[int, str], ...] = ()
    context: tuple[Pinned, ...] = ()
    # Hashed once and stored, so that a release with more settings does not rename old states.
    input_state_id: str = ""

    def __post_init__(self) -> None:
        if not self.input_state_id:
            contents = {**asdict(self), "config": self.config.model_dump(mode="json")}
            object.__setattr__(self, "input_state_id", digest("input", contents))

    def but(self, **changes: Any) -> "Manifest":
        return replace(self, **changes, input_state_id="")

    @property
    def builds_on_branch(self) -> bool:
        return self.default_commit is not None

    @property
    def carries_after_merging(self) -> bool:
        return bool(self.merges and self.carries)

    @property
    def change_stage(self) -> Stage | None:
        """The one that makes the fix, and any later change to the pull request."""
        return next((stage for stage in self.stages if stage.does == "change"), None)

    @property
    def base(self) -> str:
        """Where the branch that the pull request is for stood."""
        return self.default_commit or self.commit

    @property
    def needs_approval(self) -> bool:
        if self.config.approval == "outsiders":
            return self.task.is_from_outsider or any(r.quotes_outsider for r in self.requests)
        return self.config.approval == "always"
