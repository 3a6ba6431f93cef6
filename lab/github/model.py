"""The things that GitHub keeps. Times are seconds on GitHub's clock."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Literal

from lab.github.git.store import GitStore
from lab.github.keys import generate_private_key
from lab.github.messages import Json

HEADS = "refs/heads/"
TAGS = "refs/tags/"
ACTIONS = "github-actions"

Role = Literal["none", "read", "triage", "write", "maintain", "admin"]
ROLES: tuple[Role, ...] = ("none", "read", "triage", "write", "maintain", "admin")


@dataclass(frozen=True)
class Account:
    login: str
    id: int
    type: Literal["User", "Bot", "Organization"]

    @property
    def email(self) -> str:
        return f"{self.id}+{self.login}@users.noreply.github.com"


@dataclass(eq=False)
class App:
    id: int
    slug: str
    account: Account
    owner: Account
    permissions: dict[str, str]
    events: list[str] = field(default_factory=list)
    webhook_secret: str = ""
    key: str | None = field(default=None, repr=False)
    name: str = ""
    # False until its manifest has been confirmed. Till then it can do nothing.
    registered: bool = True
    public: bool = True
    client_secret: str = field(default="", repr=False)
    callback_urls: list[str] = field(default_factory=list)
    setup_url: str | None = None

    def __post_init__(self) -> None:
        self.name = self.name or self.slug.title()

    @property
    def client_id(self) -> str:
        return f"Iv23li{self.id:014x}"

    @property
    def private_key_pem(self) -> str:
        self.key = self.key or generate_private_key()
        return self.key


@dataclass(frozen=True)
class Consent:
    """A person has agreed to sign in to the App."""

    person: Account
    callback: str
    challenge: str | None


@dataclass(eq=False)
class Installation:
    id: int
    account: Account
    permissions: dict[str, str]
    created_at: float
    repository_ids: set[int] = field(default_factory=set)
    suspended_at: float | None = None
    suspended_by: Account | None = None


@dataclass(eq=False)
class Label:
    id: int
    name: str
    color: str = "ededed"
    description: str | None = None


@dataclass(frozen=True)
class Reaction:
    id: int
    author: Account
    content: str
    created_at: float


@dataclass(eq=False)
class Comment:
    id: int
    issue: Issue = field(repr=False)
    author: Account
    body: str
    created_at: float
    updated_at: float
    via: App | None
    reactions: list[Reaction] = field(default_factory=list)


@dataclass(frozen=True)
class Event:
    id: int
    kind: str
    actor: Account
    created_at: float
    detail: Json
    source: Issue | None = None


@dataclass(eq=False)
class Revision:
    id: int
    editor: Account
    edited_at: float
    body: str | None
    deleted_at: float | None = None
    deleted_by: Account | None = None


@dataclass(eq=False)
class Issue:
    id: int
    repository: Repository = field(repr=False)
    number: int
    author: Account
    title: str
    body: str | None
    created_at: float
    updated_at: float
    state_reason: str | None = None
    closed_at: float | None = None
    closed_by: Account | None = None
    locked: bool = False
    lock_reason: str | None = None
    labels: list[Label] = field(default_factory=list)
    comments: list[Comment] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    revisions: list[Revision] = field(default_factory=list)
    blocked_by: list[Issue] = field(default_factory=list, repr=False)
    blocking: list[Issue] = field(default_factory=list, repr=False)
    fate: Literal["deleted", "transferred", "converted"] | None = None
    successor: Issue | None = None

    @property
    def state(self) -> str:
        return "open" if self.closed_at is None else "closed"


@dataclass(frozen=True)
class Place:
    """A line of a pull request's diff. `hunk` ends at that line."""

    commit: str
    path: str
    line: int
    side: str
    position: int
    hunk: str
    start_line: int | None = None


@dataclass(eq=False)
class ReviewComment:
    id: int
    review: Review = field(repr=False)
    place: Place
    body: str
    reply_to: int | None
    created_at: float
    updated_at: float


@dataclass(eq=False)
class Review:
    id: int
    author: Account
    commit: str
    body: str
    state: str = "PENDING"
    submitted_at: float | None = None
    comments: list[ReviewComment] = field(default_factory=list)


@dataclass(eq=False, kw_only=True)
class PullRequest(Issue):
    """Shares its number with its issue side, but not its id."""

    pull_id: int
    head_repository: Repository = field(repr=False)
    head: str
    head_sha: str
    base: str
    base_sha: str
    draft: bool
    merged_by: Account | None = None
    merge_commit_sha: str | None = None
    # The base and head for which someone has asked whether they merge.
    merge_test: tuple[str, str] | None = None
    reviews: list[Review] = field(default_factory=list)

    @property
    def is_from_fork(self) -> bool:
        return self.head_repository is not self.repository

    @property
    def head_label(self) -> str:
        return f"{self.head_repository.owner.login}:{self.head}"

    @property
    def review_comments(self) -> list[ReviewComment]:
        submitted = (review for review in self.reviews if review.state != "PENDING")
        return sorted((each for r in submitted for each in r.comments), key=lambda each: each.id)


@dataclass(eq=False)
class CheckSuite:
    id: int
    app: App
    head_sha: str
    head_branch: str | None
    created_at: float
    runs: list[CheckRun] = field(default_factory=list)
    # Someone pressed Re-run, and the App has not answered yet.
    rerequested: bool = False
    # For a workflow: the conclusion of one that got no jobs, and the jobs that wait for others.
    stopped_by: str | None = None
    jobs_to_come: list[str] = field(default_factory=list)

    @property
    def latest_runs(self) -> list[CheckRun]:
        return list({run.name: run for run in self.runs}.values())

    @property
    def status(self) -> str:
        if self.stopped_by or self.rerequested:
            return "completed" if self.stopped_by else "queued"
        statuses = {run.status for run in self.latest_runs}
        if self.jobs_to_come or not statuses:
            statuses.add("queued")
        return statuses.pop() if len(statuses) == 1 else "in_progress"

    @property
    def conclusion(self) -> str | None:
        if self.status != "completed":
            return None
        found = {run.conclusion for run in self.latest_runs}
        worst_first = ("action_required", "cancelled", "timed_out", "failure", "success")
        if self.app.slug == ACTIONS:  # One failure cancels the rest of a matrix.
            worst_first = ("failure", "timed_out", "cancelled", "success", "skipped")
        return self.stopped_by or next((each for each in worst_first if each in found), "neutral")


@dataclass(eq=False)
class CheckRun:
    id: int
    suite: CheckSuite = field(repr=False)
    name: str
    started_at: float
    status: str = "queued"
    conclusion: str | None = None
    completed_at: float | None = None
    external_id: str = ""
    details_url: str | None = None
    output: dict[str, str] = field(default_factory=dict)
    annotations: list[Json] = field(default_factory=list)
    # For a job of a workflow.
    attempt: int = 1
    log: bytes | None = None


@dataclass(eq=False)
class WorkflowRun:
    id: int
    workflow_id: int
    number: int
    suite: CheckSuite
    name: str
    event: str
    first_jobs: list[str]
    actor: Account
    triggering_actor: Account
    started_at: float
    attempt: int = 1

    @property
    def path(self) -> str:
        return f".github/workflows/{re.sub('[^a-z0-9]+', '-', self.name.lower())}.yml"


@dataclass(frozen=True)
class Status:
    id: int
    creator: Account
    context: str
    state: str
    description: str | None
    target_url: str | None
    created_at: float


@dataclass(frozen=True)
class RequiredCheck:
    context: str
    app_id: int | None = None


@dataclass(frozen=True)
class Protection:
    checks: list[RequiredCheck]
    strict: bool
    enforce_admins: bool
    allow_force_pushes: bool
    allow_deletions: bool


@dataclass(frozen=True)
class Ruleset:
    id: int
    name: str
    enforcement: str
    include: list[str]
    exclude: list[str]
    rules: list[Json]


@dataclass(eq=False, repr=False)
class Repository:
    id: int
    owner: Account
    name: str
    private: bool
    git: GitStore
    created_at: float
    pushed_at: float
    roles: dict[str, Role]
    parent: Repository | None = None
    archived: bool = False
    delete_branch_on_merge: bool = False
    labels: dict[str, Label] = field(default_factory=dict)
    issues: dict[int, Issue] = field(default_factory=dict)
    comments: dict[int, Comment] = field(default_factory=dict)
    suites: dict[str, list[CheckSuite]] = field(default_factory=dict)
    check_runs: dict[int, CheckRun] = field(default_factory=dict)
    workflow_runs: dict[int, WorkflowRun] = field(default_factory=dict)
    statuses: dict[str, list[Status]] = field(default_factory=dict)
    protections: dict[str, Protection] = field(default_factory=dict)
    rulesets: list[Ruleset] = field(default_factory=list)

    @property
    def full_name(self) -> str:
        return f"{self.owner.login}/{self.name}"

    @property
    def default_branch(self) -> str:
        return self.git.default_branch

    @property
    def branches(self) -> dict[str, str]:
        refs = sorted(self.git.refs.items())
        return {ref.removeprefix(HEADS): sha for ref, sha in refs if ref.startswith(HEADS)}

    @property
    def pull_requests(self) -> list[PullRequest]:
        return [issue for issue in self.issues.values() if isinstance(issue, PullRequest)]

    @property
    def open_pull_requests(self) -> list[PullRequest]:
        return [pull for pull in self.pull_requests if pull.state == "open"]

    def tip(self, branch: str) -> str | None:
        return self.git.refs.get(HEADS + branch)

    def role_of(self, account: Account | None) -> Role:
        role = self.roles.get(account.login, "none") if account else "none"
        return "read" if role == "none" and not self.private else role

    def grants(self, account: Account | None, role: Role) -> bool:
        return ROLES.index(self.role_of(account)) >= ROLES.index(role)

    def latest_statuses(self, sha: str) -> list[Status]:
        return list({each.context.lower(): each for each in self.statuses.get(sha, [])}.values())
