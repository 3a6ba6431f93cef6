"""What GitHub says now."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal, cast

from bot.domain.config import BrokenConfig, Config
from bot.domain.inputs import Carry, Pinned

ActKind = Literal[
    "opened",
    "labeled",
    "unlabeled",
    "closed",
    "reopened",
    "renamed",
    "commented",
    "linked",
    "mentioned",
    "reviewed",
    "annotated",
    "head_ref_restored",
]


class Outcome(StrEnum):
    """What a check says of a commit. The first that any check has is what CI says as a whole."""

    FAILED = "failed"
    PENDING = "pending"
    INFRASTRUCTURE = "infrastructure"
    AWAITING_APPROVAL = "awaiting approval"
    FAILING_ON_BASE = "already failing on the base"
    CANCELLED = "cancelled"
    NEVER_STARTED = "never started"
    FLAKY = "flaky"
    PASSED = "passed"
    SKIPPED = "skipped"

    @property
    def is_green(self) -> bool:
        return self in (Outcome.PASSED, Outcome.FLAKY)


_KEY_PREFIXES = {
    "opened": "opened",
    "commented": "comment",
    "reviewed": "review",
    "annotated": "inline",
}


@dataclass(frozen=True)
class Repository:
    full_name: str
    default_branch: str
    is_archived: bool
    is_private: bool = False


@dataclass(frozen=True)
class Issue:
    issue_id: int
    node_id: str
    title: str
    author: str
    is_open: bool
    is_locked: bool
    labels: frozenset[str]
    comments: int
    updated_at: float
    closed_at: float | None
    number: int = 0
    created_at: float = 0
    is_pull_request: bool = False
    is_by_bot: bool = False
    is_ours: bool = False
    # By an issue that is open.
    is_blocked: bool = False


@dataclass(frozen=True)
class Act:
    """One entry of a timeline.

    For `linked`, the id is the number of a pull request of ours. `mentioned` is another's pull
    request naming the issue. `annotated` is a review's comment on a line.
    """

    kind: ActKind
    act_id: int
    thread: int
    actor: str
    at: float
    # The label's name, the comment's body or the new title.
    text: str = ""
    old_title: str = ""
    updated_at: float = 0
    is_by_bot: bool = False
    is_ours: bool = False
    # A review's state, in lower case.
    verdict: str = ""
    # A comment on a line: its review, its thread's first comment, and the lines that it is on.
    review: int | None = None
    root: int | None = None
    place: str = ""

    @property
    def key(self) -> str:
        return f"{_KEY_PREFIXES.get(self.kind, 'event')}-{self.act_id}"

    def names_label(self, label: str) -> bool:
        return self.kind in ("labeled", "unlabeled") and self.text.casefold() == label.casefold()


@dataclass(frozen=True)
class Revision:
    """An issue's body as one edit left it. None when the revision was deleted."""

    editor: str
    at: float
    body: str | None


@dataclass(frozen=True)
class PullRequest:
    number: int
    node_id: str
    state: Literal["open", "closed", "merged"]
    is_draft: bool
    base: str
    created_at: float
    closed_at: float | None = None
    is_ours: bool = True
    # None when a list gave it, or GitHub is still working it out.
    is_mergeable: bool | None = None
    # The base's rules demand that it be brought up to date.
    is_behind: bool = False
    head: str = ""
    body: str = ""


@dataclass(frozen=True)
class Check:
    """One result of a check run, or of a commit status."""

    name: str
    commit: str
    outcome: Outcome
    app_id: int | None = None
    external_id: str | None = None
    is_ours: bool = False
    # A status has neither.
    check_run: int | None = None
    suite: int | None = None
    # It is a job of GitHub Actions, which keeps its log.
    is_job: bool = False
    started_at: float = 0
    url: str = ""
    report: str = ""


@dataclass(frozen=True)
class WorkflowRun:
    run_id: int
    suite: int
    name: str
    attempt: int
    outcome: Outcome
    updated_at: float
    url: str


@dataclass(frozen=True)
class RequiredCheck:
    name: str
    app_id: int | None = None


Question = tuple[str, tuple[str | int, ...]]


class UnreadError(Exception):
    def __init__(self, question: Question) -> None:
        self.question = question


@dataclass
class Observation:
    """Answers from GitHub, filled in on demand.

    Policy is pure, so it cannot fetch. A question with no answer yet raises UnreadError; the
    scheduler asks the `RepositoryView` method of the same name and decides again. So exactly
    what a decision depends on is read, and no second list of its needs can drift.
    """

    answers: dict[Question, Any] = field(default_factory=dict)

    def _answer(self, name: str, *arguments: str | int) -> Any:
        if (name, arguments) not in self.answers:
            raise UnreadError((name, arguments))
        return self.answers[name, arguments]

    def repository(self) -> Repository:
        return cast(Repository, self._answer("repository"))

    def issue(self, number: int) -> Issue:
        return cast(Issue, self._answer("issue", number))

    def timeline(self, number: int) -> list[Act]:
        return cast(list[Act], self._answer("timeline", number))

    def comments(self, number: int) -> list[Act]:
        return cast(list[Act], self._answer("comments", number))

    def filed_up_to(self, number: int, since: int) -> list[Issue]:
        return cast(list[Issue], self._answer("filed_up_to", number, since))

    def newest_issues(self) -> list[Issue]:
        return cast(list[Issue], self._answer("newest_issues"))

    def blockers(self, number: int) -> list[int | None]:
        return cast(list[int | None], self._answer("blockers", number))

    def pin(self, full_name: str) -> Pinned | None:
        return cast(Pinned | None, self._answer("pin", full_name))

    def changed_paths(self, number: int) -> list[str]:
        return cast(list[str], self._answer("changed_paths", number))

    def merged_change(self, number: int) -> Carry | None:
        return cast(Carry | None, self._answer("merged_change", number))

    def revisions(self, issue_node_id: str) -> list[Revision]:
        return cast(list[Revision], self._answer("revisions", issue_node_id))

    def can_write(self, login: str) -> bool:
        return cast(bool, self._answer("can_write", login))

    def head(self, branch: str) -> str | None:
        return cast(str | None, self._answer("head", branch))

    def branches(self, prefix: str) -> dict[str, str]:
        return cast(dict[str, str], self._answer("branches", prefix))

    def config(self, commit: str) -> Config | BrokenConfig:
        return cast(Config | BrokenConfig, self._answer("config", commit))

    def pull_requests(self, branch: str) -> list[PullRequest]:
        return cast(list[PullRequest], self._answer("pull_requests", branch))

    def pull_request(self, number: int) -> PullRequest | None:
        return cast(PullRequest | None, self._answer("pull_request", number))

    def pull_requests_onto(self, branch: str) -> list[int]:
        return cast(list[int], self._answer("pull_requests_onto", branch))

    def closing_pull_requests(self, issue_node_id: str) -> list[int]:
        return cast(list[int], self._answer("closing_pull_requests", issue_node_id))

    def reviews(self, number: int) -> list[Act]:
        return cast(list[Act], self._answer("reviews", number))

    def review_comments(self, number: int) -> list[Act]:
        return cast(list[Act], self._answer("review_comments", number))

    def merge_base(self, one: str, other: str) -> str | None:
        return cast(str | None, self._answer("merge_base", one, other))

    def contains(self, commit: str, ancestor: str) -> bool:
        return commit == ancestor or self.merge_base(ancestor, commit) == ancestor

    def template(self, commit: str) -> str:
        return cast(str, self._answer("template", commit))

    def checks(self, commit: str) -> list[Check]:
        return cast(list[Check], self._answer("checks", commit))

    def workflow_runs(self, commit: str) -> list[WorkflowRun]:
        return cast(list[WorkflowRun], self._answer("workflow_runs", commit))

    def annotations(self, check_run: int) -> list[str]:
        return cast(list[str], self._answer("annotations", check_run))

    def job_log(self, check_run: int) -> str:
        return cast(str, self._answer("job_log", check_run))

    def required_checks(self, branch: str) -> list[RequiredCheck]:
        return cast(list[RequiredCheck], self._answer("required_checks", branch))

    def has_workflows(self, commit: str) -> bool:
        return cast(bool, self._answer("has_workflows", commit))
