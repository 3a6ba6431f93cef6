"""GitHub as the App sees it: its identity, its installations and their repositories."""

import asyncio
import time
from collections.abc import Callable, Mapping
from functools import partial

import structlog
from cachetools import LRUCache
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey

from adapters.github.api import Api
from adapters.github.credentials import (
    API_PERMISSIONS,
    LISTING_PERMISSIONS,
    AppCredential,
    InstallationCredential,
    Sleep,
)
from adapters.github.reads import CommitFacts
from adapters.github.session import Identity, Session, repositories_of
from adapters.github.transport import Transport
from adapters.github.writes import GitHubRepository
from bot.domain.records import Installed
from bot.ports import Governor, InfrastructureError

log = structlog.get_logger()

_CACHED_TOKENS = 10_000
_CACHED_FACTS = 3_000


class GitHub:
    def __init__(
        self,
        api_url: str,
        app_id: str,
        key: RSAPrivateKey,
        transport: Transport,
        clock: Callable[[], float] = time.time,
        sleep: Sleep = asyncio.sleep,
        governor: Governor | None = None,
    ) -> None:
        self.app_id = app_id
        self._api = Api(api_url, transport, clock, governor)
        self._app = AppCredential(self._api, app_id, key)
        self._sleep = sleep
        self._credentials: LRUCache[object, InstallationCredential] = LRUCache(_CACHED_TOKENS)
        self._facts: CommitFacts = LRUCache(_CACHED_FACTS)
        self._known_identity: Identity | None = None
        self._bot_user_id: int | None = None

    def now(self) -> float:
        return self._api.now()

    def view(self, installed: Installed) -> GitHubRepository:
        return GitHubRepository(self.session(installed), self._facts)

    def session(self, installed: Installed) -> Session:
        credential = partial(self._credential, installed.installation_id)
        return Session(self._api, installed, credential, self._identity, self._sleep)

    async def installed(self) -> list[Installed]:
        found = []
        for each in await self._api.get_all(self._app, "/app/installations{?per_page}", {}):
            if each["suspended_at"]:
                continue
            credential = self._credential(each["id"], None, LISTING_PERMISSIONS)
            try:
                listed = await repositories_of(self._api, credential)
            except InfrastructureError as error:
                log.warning(
                    "could not list repositories", installation=each["id"], error=str(error)
                )
                continue
            found += [Installed(data["id"], each["id"], data["full_name"]) for data in listed]
        return found

    async def committer(self, installed: Installed) -> tuple[str, str]:
        login = (await self._identity()).login
        if self._bot_user_id is None:
            credential = self._credential(
                installed.installation_id, installed.repository_id, API_PERMISSIONS
            )
            user = await self._api.get(credential, "/users/{login}", {"login": login})
            self._bot_user_id = user["id"]
        return login, f"{self._bot_user_id}+{login}@users.noreply.github.com"

    async def _identity(self) -> Identity:
        if self._known_identity is None:
            app = await self._api.get(self._app, "/app", {})
            self._known_identity = Identity(app["id"], f"{app['slug']}[bot]")
        return self._known_identity

    def _credential(
        self, installation_id: int, repository_id: int | None, permissions: Mapping[str, str]
    ) -> InstallationCredential:
        key = (installation_id, repository_id, *permissions.items())
        if key not in self._credentials:
            self._credentials[key] = InstallationCredential(
                self._api, self._app, self._sleep, installation_id, repository_id, permissions
            )
        return self._credentials[key]
