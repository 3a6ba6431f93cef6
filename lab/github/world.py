"""All the state of one stand-in."""

import random
import uuid
from collections.abc import Callable, Iterable, Mapping
from itertools import count
from typing import Literal

from lab.github.behaviours import Behaviours
from lab.github.faults import Faults
from lab.github.git.store import GitStore
from lab.github.messages import Json
from lab.github.model import ACTIONS, Account, App, Consent, Installation, Repository, Role
from lab.github.records import Changes, Delivery, Exchange, Log, Push
from lab.github.tickets import Tickets
from lab.github.tokens import Tokens
from lab.github.webhooks import Webhooks

PEOPLE: Mapping[str, Role] = {"maintainer": "write", "triager": "triage", "outsider": "none"}
_CI_PERMISSIONS = {
    **dict.fromkeys(("checks", "statuses"), "write"),
    **dict.fromkeys(("contents", "issues", "metadata", "pull_requests"), "read"),
}


class World:
    def __init__(
        self,
        *,
        clock: Callable[[], float],
        seed: int,
        permissions: Mapping[str, str],
        events: Iterable[str],
        private_key_pem: str | None,
        record_limit: int,
    ) -> None:
        self.clock = clock
        self._random = random.Random(seed)
        self._small_ids = count(1001)
        # Past 2^31, as the ids of issues, comments and check runs are on GitHub.
        self._large_ids = count(3_000_000_001)
        self.accounts: dict[str, Account] = {}
        for login in PEOPLE:
            self.ensure_account(login, "User")
        self.app = self._register("jobcard", permissions)
        self.app.events = list(events)
        self.app.webhook_secret = self._random.randbytes(20).hex()
        self.app.client_secret = random.Random(f"client {seed}").randbytes(20).hex()
        self.app.key = private_key_pem
        self.ci = self._register("ci", _CI_PERMISSIONS)
        # It may write checks and never does, so its suites stay queued for ever.
        self.apps = [self.app, self.ci, self._register("dormant", {"checks": "write"})]
        # Not among `apps`: Actions makes a suite for each workflow run, and none for a push.
        robot = self.accounts[f"{ACTIONS}[bot]"] = Account(f"{ACTIONS}[bot]", 41_898_282, "Bot")
        self.actions = App(15368, ACTIONS, robot, self.app.owner, dict(_CI_PERMISSIONS))
        self.installations: dict[int, Installation] = {}
        self.repositories: dict[int, Repository] = {}
        self._names: dict[str, Repository] = {}
        self.behaviours = Behaviours()
        self.faults = Faults(clock, seed, self.app.account.login)
        self.tokens = Tokens(self.app, self.faults, self._random)
        self.log_links: Tickets[bytes] = Tickets(self.now, self._random, 60)
        self.app_codes: Tickets[App] = Tickets(self.now, self._random, 3600)
        self.sign_in_codes: Tickets[Consent] = Tickets(self.now, self._random, 600)
        self.user_tokens: Tickets[Account] = Tickets(self.now, self._random, 8 * 3600, "ghu_")
        self.changes = Changes()
        self.webhooks = Webhooks(self.app, self.faults, self.changes, record_limit)
        self.exchanges: Log[Exchange] = Log(record_limit)
        self.pushes: Log[Push] = Log(record_limit)

    @property
    def people(self) -> dict[str, Account]:
        return {login: each for login, each in self.accounts.items() if each.type == "User"}

    def now(self) -> float:
        return self.faults.now()

    def new_id(self) -> int:
        """Ids rise across all kinds, so they also tell which of two things came first."""
        return next(self._large_ids)

    def ensure_account(self, login: str, kind: Literal["User", "Bot", "Organization"]) -> Account:
        if login.lower() not in self.accounts:
            self.accounts[login.lower()] = Account(login, next(self._small_ids), kind)
        return self.accounts[login.lower()]

    def add_repository(
        self, full_name: str, store: GitStore, *, private: bool, maintainer: str | None = None
    ) -> Repository:
        """With a `maintainer`, nobody else has a role in it."""
        login, _, name = full_name.partition("/")
        if not login or not name or "/" in name or self.is_taken(full_name):
            raise ValueError(f"{full_name!r} is not a free name of the form OWNER/NAME.")
        owner, now = self.ensure_account(login, "Organization"), self.now()
        roles = dict(PEOPLE)
        if maintainer:
            roles = {self.ensure_account(maintainer, "User").login: "write"}
        repository = Repository(next(self._small_ids), owner, name, private, store, now, now, roles)
        self.repositories[repository.id] = repository
        self.register_name(repository)
        return repository

    def register_name(self, repository: Repository) -> None:
        self._names[repository.full_name.lower()] = repository

    def find_repository(self, full_name: str) -> Repository | None:
        """Also by a name that it used to have."""
        return self._names.get(full_name.lower())

    def fork_of(self, parent: Repository, login: str) -> Repository | None:
        forks = (each for each in self.repositories.values() if each.parent is parent)
        return next((fork for fork in forks if fork.owner.login.lower() == login.lower()), None)

    def is_taken(self, full_name: str) -> bool:
        found = self.find_repository(full_name)
        return found is not None and found.full_name.lower() == full_name.lower()

    def installation_on(self, account: Account) -> Installation | None:
        return next((each for each in self.installations.values() if each.account == account), None)

    def installation_for(self, repository: Repository) -> Installation | None:
        found = self.installation_on(repository.owner)
        return found if found and repository.id in found.repository_ids else None

    def ensure_installation(self, account: Account) -> Installation:
        found = self.installation_on(account) or Installation(
            next(self._small_ids), account, dict(self.app.permissions), self.now()
        )
        return self.installations.setdefault(found.id, found)

    def publish(self, event: str, payload: Json) -> None:
        guid = uuid.UUID(int=self._random.getrandbits(128), version=1)
        self.webhooks.publish(Delivery(str(guid), event, payload))

    def _register(self, slug: str, permissions: Mapping[str, str]) -> App:
        account = self.ensure_account(f"{slug}[bot]", "Bot")
        owner = self.ensure_account("demo", "Organization")
        return App(next(self._small_ids), slug, account, owner, dict(permissions))
