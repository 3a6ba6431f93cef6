"""Repositories, and the rules on their branches."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from lab.github.git.store import GitStore
from lab.github.messages import Json
from lab.github.model.accounts import Account
from lab.github.model.checks import CheckRun, CheckSuite, Status, WorkflowRun
from lab.github.model.issues import Comment, Issue, Label, PullRequest

HEADS = "refs/heads/"
TAGS = "refs/tags/"

Role = Literal["none", "read", "triage", "write", "maintain", "admin"]
ROLES: tuple[Role, ...] = ("none", "read", "triage", "write", "maintain", "admin")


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
