"""Issues, pull requests and all that is said on them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from lab.github.messages import Json
from lab.github.model.accounts import Account, App

if TYPE_CHECKING:
    from lab.github.model.repositories import Repository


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
