"""Signs a person in by the App's OAuth web flow, and reads where they may write."""

import hashlib
import json
import time
from base64 import urlsafe_b64encode
from urllib.parse import urlencode, urlsplit

from adapters.github.api import Api
from adapters.github.transport import Transport
from bot.ports import HostUnavailableError, RefusedError


def web_url(api_url: str) -> str:
    """Enterprise Server has its API under /api/v3; elsewhere it is on a host of its own."""
    parts = urlsplit(api_url.rstrip("/"))
    if parts.path.endswith("/api/v3"):
        return f"{parts.scheme}://{parts.netloc}{parts.path.removesuffix('/api/v3')}"
    return f"{parts.scheme}://{parts.netloc.removeprefix('api.')}{parts.path}"


class _RevokedError(Exception):
    pass


class _UserCredential:
    def __init__(self, token: str) -> None:
        self._token = token
        self.scope = self.quota = f"user {hashlib.sha256(token.encode()).hexdigest()}"

    async def header(self) -> str:
        return f"Bearer {self._token}"

    async def recover(self, rejections: int) -> bool:
        raise _RevokedError


class GitHubSignIn:
    def __init__(
        self, api_url: str, client_id: str, client_secret: str, transport: Transport
    ) -> None:
        self._api = Api(api_url, transport, time.time)
        self._oauth_url = f"{web_url(api_url)}/login/oauth"
        self._client_id = client_id
        self._client_secret = client_secret
        self._transport = transport

    def authorize_url(self, callback: str, state: str, verifier: str) -> str:
        challenge = urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).rstrip(b"=")
        query = {
            "client_id": self._client_id,
            "redirect_uri": callback,
            "state": state,
            "code_challenge": challenge.decode(),
            "code_challenge_method": "S256",
        }
        return f"{self._oauth_url}/authorize?{urlencode(query)}"

    async def exchange(self, callback: str, code: str, verifier: str) -> tuple[str, str]:
        token = await self._token(callback, code, verifier)
        try:
            user = await self._api.get(_UserCredential(token), "/user", {})
        except _RevokedError:
            raise HostUnavailableError("GitHub rejected the token that it had just given") from None
        return user["login"], token

    async def writable(self, token: str) -> frozenset[int] | None:
        person, found = _UserCredential(token), set[int]()
        try:
            path = "/user/installations{?per_page}"
            for installation in await self._api.get_all(person, path, {}, "installations"):
                found |= await self._writable_in(person, installation["id"])
        except _RevokedError:
            return None
        return frozenset(found)

    async def _writable_in(self, person: _UserCredential, installation_id: int) -> set[int]:
        path = "/user/installations/{id}/repositories{?per_page}"
        try:
            listed = await self._api.get_all(person, path, {"id": installation_id}, "repositories")
        except RefusedError as error:
            # Suspended, just removed, or behind single sign-on: the person's others still count.
            if error.status in (403, 404):
                return set()
            raise
        return {each["id"] for each in listed if each.get("permissions", {}).get("push")}

    async def _token(self, callback: str, code: str, verifier: str) -> str:
        form = {
            "client_id": self._client_id,
            "client_secret": self._client_secret,
            "code": code,
            "redirect_uri": callback,
            "code_verifier": verifier,
        }
        headers = {
            "accept": "application/json",
            "content-type": "application/x-www-form-urlencoded",
            "user-agent": "jobcard",
        }
        url = f"{self._oauth_url}/access_token"
        status, _, body = await self._transport("POST", url, headers, urlencode(form).encode())
        try:
            reply = dict(json.loads(body))
        except (ValueError, TypeError):
            raise HostUnavailableError(f"GitHub answered {status} without JSON") from None
        # A refusal comes with status 200 too.
        if not reply.get("access_token"):
            raise RefusedError(status, str(reply.get("error_description") or reply.get("error")))
        return str(reply["access_token"])
