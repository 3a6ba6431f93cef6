"""GitHub's REST and GraphQL APIs on gidgethub's sans-I/O core, with its gaps closed."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, Protocol
from urllib.parse import urlsplit

import gidgethub
from cachetools import LRUCache
from gidgethub import sansio

from adapters.github.transport import Response, Transport
from bot.domain.quota import Weight
from bot.ports import Governor, HostUnavailableError, InDoubtError, RefusedError

API_VERSION = "2022-11-28"
_CACHE_BYTES = 32 * 1024 * 1024
_MAX_PAGES = 100
# Left unused of the hour's quota, for what other processes have in flight.
_SPARE_REQUESTS = 50
_SECONDARY_LIMIT_SECONDS = 60

Variables = Mapping[str, Any]


class MovedError(HostUnavailableError):
    """A redirect. Only the caller knows whether it is a rename or a transfer."""


class Credential(Protocol):
    @property
    def scope(self) -> str:
        """Names what it may see. Cached replies are never shared between scopes."""

    @property
    def quota(self) -> int | str:
        """Names the rate limit that it spends. An installation's is its id."""

    async def header(self) -> str: ...

    async def recover(self, rejections: int) -> bool:
        """After a 401: get ready to try again, or return False."""


@dataclass(frozen=True)
class Page:
    data: Any
    next_url: str | None


class Api:
    def __init__(
        self,
        base_url: str,
        transport: Transport,
        clock: Callable[[], float],
        governor: Governor | None = None,
    ) -> None:
        self._base_url = base_url.rstrip("/")
        # Enterprise Server has /api/v3 and /api/graphql; elsewhere it is beside the REST paths.
        self._graphql_url = f"{self._base_url.removesuffix('/v3')}/graphql"
        self._transport = transport
        self._clock = clock
        self._governor = governor
        self._skew = 0.0
        self._limited_until: dict[tuple[int | str, bool], float] = {}
        # Bytes, so that no caller can change what the next one reads.
        self._cache: LRUCache[tuple[str, str], Response] = LRUCache(
            _CACHE_BYTES, getsizeof=lambda response: len(response[2]) + 1024
        )

    def now(self) -> float:
        """The time by GitHub's clock, which judges tokens."""
        return self._clock() + self._skew

    async def get(self, credential: Credential, path: str, variables: Variables) -> Any:
        return (await self._read(credential, self._url(path, variables))).data

    async def get_all(
        self, credential: Credential, path: str, variables: Variables, key: str | None = None
    ) -> list[Any]:
        """Every item of a list. `key` names the list where the reply wraps it in an object."""
        items: list[Any] = []
        url: str | None = self._url(path, {**variables, "per_page": 100})
        for _ in range(_MAX_PAGES):
            if url is None:
                return items
            if urlsplit(url)[:2] != urlsplit(self._base_url)[:2]:
                raise RefusedError(502, "GitHub's next page is on another host")
            page = await self._read(credential, url)
            items += page.data[key] if key else page.data
            url = page.next_url
        raise RefusedError(413, f"a list on GitHub has over {_MAX_PAGES * 100} entries")

    async def send(
        self, credential: Credential, method: str, path: str, variables: Variables, data: Any = None
    ) -> Any:
        response = await self._exchange(credential, method, self._url(path, variables), data)
        return _decipher(response).data

    async def download(self, credential: Credential, path: str, variables: Variables) -> bytes:
        """GitHub redirects to a signed address on another host, which must not get the token."""
        url = self._url(path, variables)
        try:
            status, headers, content = await self._exchange(
                credential, "GET", url, None, is_write=False
            )
            if status == 302:
                status, _, content = await self._transport("GET", headers["location"], {}, b"")
        except InDoubtError as error:
            raise HostUnavailableError(str(error)) from error
        if status != 200:
            raise RefusedError(status, f"the download was answered with {status}")
        return content

    async def graphql(self, credential: Credential, document: str, variables: Variables) -> Any:
        is_write = document.lstrip().startswith("mutation")
        payload = {"query": document, "variables": variables}
        try:
            response = await self._exchange(
                credential, "POST", self._graphql_url, payload, is_write=is_write
            )
            reply = _decipher(response).data
        except InDoubtError as error:
            raise error if is_write else HostUnavailableError(str(error)) from error
        if not (errors := reply.get("errors")):
            return reply["data"]
        kind, message = errors[0].get("type"), errors[0].get("message", "")
        if kind in ("RATE_LIMITED", "RATE_LIMIT"):
            raise HostUnavailableError(message, self._wait_seconds(response[1]))
        if kind in ("FORBIDDEN", "NOT_FOUND", "UNPROCESSABLE"):
            raise RefusedError({"FORBIDDEN": 403, "NOT_FOUND": 404}.get(kind, 422), message)
        # GraphQL reports its own timeouts with status 200 and no type.
        raise InDoubtError(message) if is_write else HostUnavailableError(message)

    def _url(self, path: str, variables: Variables) -> str:
        return sansio.format_url(path, variables, base_url=self._base_url)

    async def _read(self, credential: Credential, url: str) -> Page:
        key = (credential.scope, url)
        cached = self._cache.get(key)
        extra = {"if-none-match": cached[1]["etag"]} if cached else {}
        try:
            response = await self._exchange(credential, "GET", url, None, extra, is_write=False)
            if cached and response[0] == 304:
                return _decipher(cached)
            page = _decipher(response)
        except InDoubtError as error:
            raise HostUnavailableError(str(error)) from error
        # A full last page would look unchanged after the list grew past it, and hide the new link.
        is_full_last_page = page.next_url is None and _length(page.data) >= 100
        if "etag" in response[1] and not is_full_last_page and len(response[2]) < _CACHE_BYTES / 8:
            self._cache[key] = response
        return page

    async def _exchange(
        self,
        credential: Credential,
        method: str,
        url: str,
        data: Any,
        extra_headers: Mapping[str, str] | None = None,
        *,
        is_write: bool = True,
    ) -> Response:
        await self._admit(credential.quota, _weigh(method, url) if is_write else "read")
        headers = {
            **sansio.create_headers("jobcard", accept="application/vnd.github+json"),
            "x-github-api-version": API_VERSION,
            **({} if data is None else {"content-type": "application/json"}),
            **(extra_headers or {}),
        }
        body = b"" if data is None else json.dumps(data).encode()
        rejections = 0
        while True:
            headers["authorization"] = await credential.header()
            status, raw_headers, content = await self._transport(method, url, headers, body)
            replied = {name.lower(): value for name, value in raw_headers.items()}
            self._note_time(replied)
            rejections += 1
            if status != 401 or not await credential.recover(rejections):
                break
        if _is_rate_limit(status, replied, content):
            wait = self._wait_seconds(replied)
            await self._back_off(credential.quota, wait, is_write)
            raise HostUnavailableError("GitHub's rate limit was reached", wait)
        limit = sansio.RateLimit.from_http(replied)
        if self._governor and limit and limit.remaining < _SPARE_REQUESTS:
            await self._back_off(
                credential.quota, limit.reset_datetime.timestamp() - self.now() + 1, False
            )
        return status, replied, content

    async def _admit(self, quota: int | str, weight: Weight) -> None:
        # A limit met by a read stops everything; one met by a write may be on writes alone.
        for limit in {(quota, False), (quota, weight != "read")}:
            if (wait := self._limited_until.get(limit, 0) - self._clock()) > 0:
                raise HostUnavailableError("waiting out GitHub's rate limit", wait)
        if self._governor and isinstance(quota, int):
            await self._governor.admit(quota, weight)

    async def _back_off(self, quota: int | str, seconds: float, is_for_writes: bool) -> None:
        self._limited_until[quota, is_for_writes] = self._clock() + seconds
        if self._governor and isinstance(quota, int):
            await self._governor.back_off(quota, seconds, is_for_writes=is_for_writes)

    def _note_time(self, headers: Mapping[str, str]) -> None:
        if "date" in headers:
            self._skew = parsedate_to_datetime(headers["date"]).timestamp() - self._clock()

    def _wait_seconds(self, headers: Mapping[str, str]) -> float:
        if headers.get("retry-after", "").isdecimal():
            return float(headers["retry-after"])
        limit = sansio.RateLimit.from_http(headers)
        if limit is not None and limit.remaining == 0:
            return max(limit.reset_datetime.timestamp() - self.now(), 1)
        return _SECONDARY_LIMIT_SECONDS


def _weigh(method: str, url: str) -> Weight:
    is_remark = url.endswith(("/comments", "/reactions", "/labels"))
    return "cosmetic" if method == "PATCH" or is_remark else "write"


def _length(data: Any) -> int:
    if isinstance(data, dict):
        return max((len(value) for value in data.values() if isinstance(value, list)), default=0)
    return len(data) if isinstance(data, list) else 0


def _is_rate_limit(status: int, headers: Mapping[str, str], content: bytes) -> bool:
    if status != 403:
        return status == 429
    is_spent = headers.get("x-ratelimit-remaining") == "0"
    return is_spent or "retry-after" in headers or b"rate limit" in content.lower()


def _decipher(response: Response) -> Page:
    status = response[0]
    if status >= 500 or status == 408:
        raise InDoubtError(f"GitHub answered {status}")
    if 300 <= status < 400:
        raise MovedError(f"GitHub answered {status}: it has moved")
    if status == 401:
        raise HostUnavailableError("GitHub rejected the App's credentials; check its id and key")
    try:
        data, _, next_url = sansio.decipher_response(*response)
    except gidgethub.HTTPException as error:
        errors = getattr(error, "errors", None)
        detail = f" {json.dumps(errors)}" if isinstance(error, gidgethub.InvalidField) else ""
        raise RefusedError(status, f"{error}{detail if errors else ''}") from error
    except (ValueError, LookupError) as error:
        raise InDoubtError(f"GitHub answered {status} with an unreadable body") from error
    if status != 204 and not isinstance(data, dict | list) and (status != 201 or response[2]):
        raise InDoubtError(f"GitHub answered {status} with something other than JSON")
    return Page(data, next_url)
