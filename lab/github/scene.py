"""Who is acting, on which repository, and through which address."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Self

from lab.github.auth import Caller
from lab.github.git.objects import Signature, peel
from lab.github.git.store import GitStore
from lab.github.lag import Lagging
from lab.github.model import HEADS, TAGS, Account, Issue, PullRequest, Repository, Role
from lab.github.world import World

ENTERPRISE_PREFIX = "/api/v3"


@dataclass(frozen=True)
class Urls:
    web: str
    enterprise: bool

    @property
    def api(self) -> str:
        return self.web + ENTERPRISE_PREFIX if self.enterprise else self.web

    @property
    def apps_section(self) -> str:
        return "github-apps" if self.enterprise else "apps"


@dataclass(frozen=True)
class Scene:
    world: World
    urls: Urls
    repository: Repository
    caller: Caller

    @property
    def actor(self) -> Account:
        assert self.caller.account, "Only reads are anonymous."
        return self.caller.account

    @property
    def git(self) -> GitStore:
        return self.repository.git

    @property
    def api(self) -> str:
        return f"{self.urls.api}/repos/{self.repository.full_name}"

    @property
    def web(self) -> str:
        return f"{self.urls.web}/{self.repository.full_name}"

    @property
    def signature(self) -> Signature:
        return Signature(self.actor.login, self.actor.email, int(self.world.now()))

    def at(self, repository: Repository) -> Self:
        return replace(self, repository=repository)

    def may(self, permission: str, role: Role) -> bool:
        """Whether the caller may write."""
        return self.caller.may(self.repository, permission, write=True, role=role)

    def require(self, *any_of: str, write: bool, role: Role) -> None:
        if not any(
            self.caller.may(self.repository, each, write=write, role=role) for each in any_of
        ):
            raise self.caller.refusal(any_of, write=write, role=role)

    def stale(self, kind: Lagging, key: Hashable) -> str | None:
        """Only the App's reads lag, so that a test can always see the truth as a person."""
        return self.world.faults.lag.stale(kind, key) if self.caller.token else None

    def shows(self, kind: Lagging, key: Hashable) -> bool:
        return self.stale(kind, key) is None

    def shows_ref(self, ref: str) -> bool:
        return ref in self.git.refs and self.shows("refs", (self.repository.id, ref))

    def shows_issue(self, issue: Issue) -> bool:
        return issue.fate is None and self.shows("pulls", issue.id)

    def head_of(self, pull: PullRequest) -> str:
        return self.stale("pull_heads", pull.id) or pull.head_sha

    def resolve(self, name: str) -> str | None:
        """The commit that a branch, tag, ref or SHA names."""
        if name == "HEAD":
            name = self.repository.default_branch
        spellings = (name, f"refs/{name}", HEADS + name, TAGS + name)
        ref = next((each for each in spellings if self.shows_ref(each)), None)
        return peel(self.git, self.git.refs[ref] if ref else name)
