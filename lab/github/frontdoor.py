"""The way of every request: authentication, faults, rate limits, its handler, the record."""

import hashlib
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from email.utils import formatdate
from functools import partial
from http import HTTPStatus

from lab.github import graphql_api, rest, site
from lab.github.auth import Caller, authenticate
from lab.github.faults import Hold, Mishap
from lab.github.git import transport, wire
from lab.github.messages import Answer, ApiError, ConnectionLost, Reply, Request, not_found
from lab.github.ratelimit import QuotaSpent, RateLimits
from lab.github.records import Exchange
from lab.github.rest.call import Call
from lab.github.scene import ENTERPRISE_PREFIX, Urls
from lab.github.world import World

Perform = Callable[[], Awaitable[Reply]]
Serve = Callable[[Call], Awaitable[Reply]]
Refuse = Callable[[Request, Caller, ApiError], Reply]

_GRAPHQL = "/graphql"
_API_VERSIONS = ("2022-11-28", "2026-03-10")


class FrontDoor:
    def __init__(self, world: World, *, enterprise: bool) -> None:
        self.urls = Urls("http://github.test", enterprise)
        self._world = world
        self._limits = RateLimits(world)
        self._late: list[tuple[float, Perform]] = []

    async def handle(self, method: str, url: str, headers: Mapping[str, str], body: bytes) -> Reply:
        await self.catch_up()
        request = Request.parse(method, url, headers, body, self.urls.web)
        if site.has_page(request.path):
            # No token counts here. The request passes for the App's, so that faults strike it.
            caller = Caller(self._world.app.account)
            reply = await self._meet_faults(request, caller, self._serve_site, _refuse_site)
        elif path := self._api_path(request.path):
            reply = await self._admit(replace(request, path=path), self._serve_api, self._refuse)
        elif transport.GIT_PATH.fullmatch(request.path):
            reply = await self._admit(request, self._serve_git, _refuse_git)
        else:
            reply = not_found().answer().encode()
        reply.headers["date"] = formatdate(self._world.now(), usegmt=True)
        return reply

    async def catch_up(self) -> None:
        """Nothing here runs on a timer: what the clock has made due happens now."""
        while self._late and self._late[0][0] <= self._world.clock():
            await self._late.pop(0)[1]()
        self._world.webhooks.catch_up()

    def _api_path(self, path: str) -> str | None:
        if not self.urls.enterprise:
            return None if transport.GIT_PATH.fullmatch(path) else path
        if path == "/api" + _GRAPHQL:
            return _GRAPHQL
        inner = path.removeprefix(ENTERPRISE_PREFIX)
        return inner if inner not in (path, _GRAPHQL) else None

    async def _admit(self, request: Request, serve: Serve, refuse: Refuse) -> Reply:
        try:
            caller = authenticate(self._world, request.headers.get("authorization"))
        except ApiError as error:
            return refuse(request, Caller(), error)
        return await self._meet_faults(request, caller, serve, refuse)

    async def _meet_faults(
        self, request: Request, caller: Caller, serve: Serve, refuse: Refuse
    ) -> Reply:
        urls = replace(self.urls, web=request.origin)
        call = Call(self._world, urls, self._limits, caller, request, self._world.new_id())
        perform = partial(serve, call)
        # Git's probe before a large push is not the push that a fault is waiting for.
        if request.body == wire.FLUSH:
            return await perform()
        match self._world.faults.for_request(request, caller.login):
            case Hold() as hold:
                return await _held(hold, perform)
            case Mishap(commit_after, status):
                await self._commit_unseen(perform, commit_after)
                if status is None:
                    raise ConnectionLost
                failure = ApiError(status, HTTPStatus(status).phrase)
                if commit_after is None:
                    return refuse(request, caller, failure)
                return failure.answer().encode()
        return await perform()

    async def _commit_unseen(self, perform: Perform, after_seconds: float | None) -> None:
        if after_seconds == 0:
            await perform()
        elif after_seconds is not None:
            self._late.append((self._world.clock() + after_seconds, perform))
            self._late.sort(key=lambda entry: entry[0])

    async def _serve_site(self, call: Call) -> Reply:
        try:
            reply = site.serve(call).encode()
        except ApiError as error:
            return _refuse_site(call.request, call.caller, error)
        if not call.request.reads:
            self._world.changes.announce()
        return reply

    async def _serve_git(self, call: Call) -> Reply:
        try:
            reply = await transport.serve(self._world, call.urls, call.caller, call.request)
        except ApiError as error:
            return transport.refuse(error)
        if call.request.path.endswith(transport.RECEIVE):
            self._world.changes.announce()
        return reply

    async def _serve_api(self, call: Call) -> Reply:
        request = call.request
        is_graphql = request.path == _GRAPHQL and request.method == "POST"
        is_free = request.path == "/rate_limit"
        quota = self._limits.quota(call.caller, "graphql" if is_graphql else "core")
        try:
            if not is_free:
                self._limits.admit(call.caller, request, quota)
            _check_version(request)
            answer = graphql_api.serve(call) if is_graphql else rest.serve(call)
        except QuotaSpent as error:
            limited = {"errors": [{"type": "RATE_LIMITED", "message": error.message}]}
            answer = Answer(200, limited) if is_graphql else error.answer()
        except ApiError as error:
            answer = error.answer()
        reply = _revalidate(request, answer.encode())
        if reply.status != 304 and not is_free:
            quota.used = min(quota.used + 1, quota.limit)
        reply.headers |= quota.headers()
        self._record(request, call.caller, reply)
        return reply

    def _refuse(self, request: Request, caller: Caller, error: ApiError) -> Reply:
        reply = error.answer().encode()
        self._record(request, caller, reply)
        return reply

    def _record(self, request: Request, caller: Caller, reply: Reply) -> None:
        sent = None
        with suppress(ApiError):
            sent = request.json()
        is_json = reply.headers.get("content-type", "").startswith("application/json")
        received = reply.json() if is_json else None
        self._world.exchanges.add(
            Exchange(
                request.method,
                request.path,
                request.query,
                sent,
                reply.status,
                received,
                caller.login,
            )
        )
        if not request.reads:
            self._world.changes.announce()


def _refuse_site(_request: Request, _caller: Caller, error: ApiError) -> Reply:
    return Reply(
        error.status, {"content-type": "text/plain; charset=utf-8"}, error.message.encode()
    )


def _refuse_git(_request: Request, _caller: Caller, error: ApiError) -> Reply:
    return transport.refuse(error)


async def _held(hold: Hold, perform: Perform) -> Reply:
    try:
        reply = await perform() if hold.when == "after" else None
        if not await hold.is_released():
            raise ConnectionLost
        return reply or await perform()
    finally:
        hold.finished.set()


def _check_version(request: Request) -> None:
    version = request.headers.get("x-github-api-version", _API_VERSIONS[0])
    if version not in _API_VERSIONS:
        raise ApiError(400, f"The API version {version} is not supported.")


def _revalidate(request: Request, reply: Reply) -> Reply:
    if not request.reads or reply.status != 200:
        return reply
    # The token is part of the tag, so a new token makes every cached reply miss.
    credentials = request.headers.get("authorization", "").encode(errors="replace")
    tag = f'"{hashlib.sha256(credentials + reply.body).hexdigest()}"'
    if tag in request.headers.get("if-none-match", ""):
        return Reply(304, {"etag": tag})
    reply.headers["etag"] = f"W/{tag}"
    return reply
