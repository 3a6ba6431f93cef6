"""Requests about one repository, with tokens that reach no other."""

from collections.abc import Awaitable, Callable, Mapping
from copy import copy
from dataclasses import dataclass
from typing import Any

from adapters.github.api import Api
from adapters.github.credentials import (
    API_PERMISSIONS,
    FETCH_PERMISSIONS,
    LISTING_PERMISSIONS,
    PUSH_PERMISSIONS,
    InstallationCredential,
    Sleep,
)
from adapters.github.payloads import Json
from bot.domain.records import Installed
from bot.ports import NoAccessError, RefusedError, Remote


@dataclass(frozen=True)
class Identity:
    app_id: int
    login: str


async def repositories_of(api: Api, credential: InstallationCredential) -> list[Json]:
    return await api.get_all(
        credential, "/installation/repositories{?per_page}", {}, "repositories"
    )


class Session:
    def __init__(
        self,
        api: Api,
        installed: Installed,
        credential: Callable[[int | None, Mapping[str, str]], InstallationCredential],
        identity: Callable[[], Awaitable[Identity]],
        sleep: Sleep,
    ) -> None:
        self.api = api
        self.repository_id = installed.repository_id
        self.full_name = installed.full_name
        self._credential = credential
        self.identity = identity
        self.sleep = sleep
        self._permissions: Mapping[str, str] = API_PERMISSIONS

    def credential(self, permissions: Mapping[str, str]) -> InstallationCredential:
        return self._credential(self.repository_id, permissions)

    async def bot_login(self) -> str:
        return (await self.identity()).login

    async def remote(self, *, may_push: bool) -> Remote:
        """Reading the address also brings the repository's name up to date."""
        url = (await self.describe())["clone_url"]
        credential = self.credential(PUSH_PERMISSIONS if may_push else FETCH_PERMISSIONS)
        return Remote(self.repository_id, url, await credential.token())

    async def sibling(self, full_name: str) -> tuple[Json, "Session"] | None:
        """Another repository of the same installation."""
        for data in await repositories_of(self.api, self._credential(None, LISTING_PERMISSIONS)):
            if data["full_name"].casefold() == full_name.casefold():
                other = self.using(FETCH_PERMISSIONS)
                other.repository_id, other.full_name = data["id"], data["full_name"]
                return data, other
        return None

    def using(self, permissions: Mapping[str, str]) -> "Session":
        other = copy(self)
        other._permissions = permissions
        return other

    async def describe(self) -> Json:
        """Finds the repository by its id, so a rename or a reused name cannot mislead."""
        try:
            listed = await repositories_of(self.api, self.credential(API_PERMISSIONS))
        except RefusedError as error:
            raise NoAccessError(str(error)) from error
        found: Json | None = next((r for r in listed if r["id"] == self.repository_id), None)
        if found is None:
            raise NoAccessError("the App's installation no longer has this repository")
        self.full_name = found["full_name"]
        return found

    async def get(self, path: str, **variables: Any) -> Any:
        return await self.api.get(self.credential(self._permissions), *self._at(path, variables))

    async def find(self, path: str, **variables: Any) -> Any:
        """None when it is not there."""
        try:
            return await self.get(path, **variables)
        except RefusedError as error:
            # 409: the repository has no commits.
            if error.status in (404, 409):
                return None
            raise

    async def get_all(self, path: str, key: str | None = None, **variables: Any) -> list[Any]:
        credential = self.credential(self._permissions)
        return await self.api.get_all(credential, *self._at(path, variables), key)

    async def find_all(self, path: str, key: str | None = None, **variables: Any) -> list[Any]:
        """Empty when what the list belongs to is not there: a new one takes a moment to show."""
        try:
            return await self.get_all(path, key, **variables)
        except RefusedError as error:
            if error.status != 404:
                raise
            return []

    async def query(self, document: str, node_id: str) -> Json:
        """The node that the GraphQL document asks for by its id."""
        credential = self.credential(self._permissions)
        node: Json = (await self.api.graphql(credential, document, {"id": node_id}))["node"]
        return node

    async def download(self, path: str, **variables: Any) -> bytes:
        credential = self.credential(self._permissions)
        return await self.api.download(credential, *self._at(path, variables))

    async def send(self, method: str, path: str, data: Any = None, **variables: Any) -> Any:
        credential = self.credential(self._permissions)
        return await self.api.send(credential, method, *self._at(path, variables), data)

    def _at(self, path: str, variables: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
        owner, _, name = self.full_name.partition("/")
        return "/repos/{owner}/{repo}" + path, {**variables, "owner": owner, "repo": name}
