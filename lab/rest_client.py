"""A plain client of GitHub's REST API, over HTTP or straight into a stand-in."""

import json
from collections.abc import Mapping
from typing import Any, Self
from urllib.parse import quote, urlencode

import aiohttp

from lab.github import Reply, StandIn
from lab.github.git.direct import Handle
from lab.github.messages import Json

_PAGE_SIZE = 100


class Refused(Exception):
    def __init__(self, method: str, path: str, reply: Reply) -> None:
        super().__init__(f"{method} {path}: {reply.status} {reply.body.decode(errors='replace')}")
        self.status = reply.status
        self.reply = reply


async def _over_http(method: str, url: str, headers: Mapping[str, str], body: bytes) -> Reply:
    async with aiohttp.request(
        method, url, headers=headers, data=body or None, allow_redirects=False
    ) as response:
        lowered = {name.lower(): value for name, value in response.headers.items()}
        return Reply(response.status, lowered, await response.read())


class RestClient:
    """Works on one repository. A path that starts with a slash is relative to the API instead."""

    def __init__(
        self,
        api_url: str,
        token: str,
        repository: str = "demo/project",
        *,
        handle: Handle = _over_http,
    ) -> None:
        self.api_url = api_url
        self.token = token
        self.repository = repository
        self._handle = handle

    @classmethod
    def at(cls, standin: StandIn, token: str, repository: str = "demo/project") -> Self:
        """Calls the stand-in directly, so it need not be listening."""
        return cls(standin.api_url, token, repository, handle=standin.handle)

    async def send(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        headers: Mapping[str, str] | None = None,
        **query: str | int,
    ) -> Reply:
        """The reply as it comes: no redirect is followed and no status raises."""
        if not path.startswith("/"):
            path = f"/repos/{self.repository}" + (f"/{path}" if path else "")
        url = f"{self.api_url}{quote(path)}?{urlencode(query)}".removesuffix("?")
        return await self._send_to(method, url, body, headers or {})

    async def request(self, method: str, path: str, body: Any = None, **query: str | int) -> Any:
        """The reply's JSON. Follows a renamed repository; raises Refused for any error."""
        reply = await self.send(method, path, body, headers=None, **query)
        if reply.status == 307 or (reply.status == 301 and method == "GET"):
            reply = await self._send_to(method, reply.headers["location"], body, {})
        if reply.status >= 300:
            raise Refused(method, path, reply)
        return reply.json()

    async def every(self, path: str, key: str | None = None, **query: str | int) -> list[Json]:
        """All pages of a list. `key` names the list where an object wraps it."""
        found: list[Json] = []
        while True:
            number = len(found) // _PAGE_SIZE + 1
            reply = await self.request("GET", path, per_page=_PAGE_SIZE, page=number, **query)
            page = reply[key] if key else reply
            found += page
            if len(page) < _PAGE_SIZE:
                return found

    async def _submit(self, url: str, form: Mapping[str, str]) -> str:
        """Posts a web page's form. Returns where the browser is sent next, if anywhere."""
        headers = {"content-type": "application/x-www-form-urlencoded"}
        reply = await self._handle("POST", url, headers, urlencode(form).encode())
        if reply.status >= 400:
            raise Refused("POST", url, reply)
        return reply.headers.get("location", "")

    async def _object(self, method: str, path: str, /, **fields: Any) -> Json:
        body = {name: value for name, value in fields.items() if value is not None}
        return dict(await self.request(method, path, body or None))

    async def _send_to(self, method: str, url: str, body: Any, extra: Mapping[str, str]) -> Reply:
        headers = {
            "accept": "application/vnd.github+json",
            "authorization": f"Bearer {self.token}",
            "content-type": "application/json",
            **extra,
        }
        data = b"" if body is None else json.dumps(body).encode()
        return await self._handle(method, url, headers, data)
