"""The App's JWT, and installation tokens narrowed to one repository and one purpose."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from datetime import datetime

import jwt
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey

from adapters.github.api import Api
from bot.ports import HostUnavailableError, InDoubtError, NoAccessError, RefusedError

Sleep = Callable[[float], Awaitable[None]]

API_PERMISSIONS = {
    "checks": "write",
    "contents": "read",
    "issues": "write",
    "metadata": "read",
    "pull_requests": "write",
    "statuses": "read",
}
# Apart, so that an installation that withholds it loses only re-runs and logs.
ACTIONS_PERMISSIONS = {"actions": "write"}
FETCH_PERMISSIONS = {"contents": "read"}
# Marking a pull request ready needs both.
PUSH_PERMISSIONS = {"contents": "write", "pull_requests": "write"}
LISTING_PERMISSIONS = {"metadata": "read"}

_JWT_SECONDS = 8 * 60
_RENEW_BEFORE_SECONDS = 10 * 60
# A new token can be rejected until it has spread through GitHub.
_FRESH_SECONDS = 5
_WAITS_FOR_FRESH_TOKEN = (0.25, 0.75, 1.5, 2.5)


class AppCredential:
    scope = quota = "app"

    def __init__(self, api: Api, app_id: str, key: RSAPrivateKey) -> None:
        self._api = api
        self._app_id = app_id
        self._key = key
        self._signed: tuple[int, str] | None = None

    async def header(self) -> str:
        now = int(self._api.now())
        if self._signed is None or abs(now - self._signed[0]) > 60:
            claims = {"iss": self._app_id, "iat": now - 60, "exp": now + _JWT_SECONDS}
            self._signed = now, jwt.encode(claims, self._key, algorithm="RS256")
        return f"Bearer {self._signed[1]}"

    async def recover(self, rejections: int) -> bool:
        # The rejection's Date header has corrected our idea of GitHub's clock.
        self._signed = None
        return rejections == 1


class InstallationCredential:
    def __init__(
        self,
        api: Api,
        app: AppCredential,
        sleep: Sleep,
        installation_id: int,
        repository_id: int | None,
        permissions: Mapping[str, str],
    ) -> None:
        self.quota = installation_id
        self.scope = f"{self.quota} {repository_id} {sorted(permissions.items())}"
        self._api = api
        self._app = app
        self._sleep = sleep
        self._installation_id = installation_id
        self._narrowing: dict[str, object] = {"permissions": dict(permissions)}
        if repository_id is not None:
            self._narrowing["repository_ids"] = [repository_id]
        self._token = ""
        self._minted_at = self._expires_at = 0.0
        self._minting = asyncio.Lock()

    async def token(self) -> str:
        async with self._minting:
            if self._api.now() >= self._expires_at - _RENEW_BEFORE_SECONDS:
                await self._mint()
            return self._token

    def forget(self) -> None:
        self._expires_at = 0

    async def header(self) -> str:
        return f"Bearer {await self.token()}"

    async def recover(self, rejections: int) -> bool:
        is_fresh = self._api.now() - self._minted_at < _FRESH_SECONDS
        if rejections > len(_WAITS_FOR_FRESH_TOKEN):
            self.forget()
            return rejections == len(_WAITS_FOR_FRESH_TOKEN) + 1
        if is_fresh:
            await self._sleep(_WAITS_FOR_FRESH_TOKEN[rejections - 1])
        else:
            self.forget()
        return True

    async def _mint(self) -> None:
        path = "/app/installations/{id}/access_tokens"
        try:
            reply = await self._api.send(
                self._app, "POST", path, {"id": self._installation_id}, self._narrowing
            )
        except RefusedError as error:
            removed = "the App's installation was removed"
            raise NoAccessError(removed if error.status == 404 else str(error)) from error
        except InDoubtError as error:
            # A token that nobody received does no harm, and the request behind it was not sent.
            raise HostUnavailableError(str(error)) from error
        self._token = reply["token"]
        self._minted_at = self._api.now()
        self._expires_at = datetime.fromisoformat(reply["expires_at"]).timestamp()
