"""One attempt's gateway: it swaps the attempt's key for the model's and streams the reply."""

import asyncio
import secrets
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial

import aiohttp
from aiohttp import web

from adapters.gateway import anthropic
from adapters.gateway.redaction import Redactor, redact

MAX_REQUEST_BYTES = 32 * 1024 * 1024
MAX_ERROR_BYTES = 64 * 1024
# These two bound the descriptors and the memory that one sandbox can take from Jobcard.
MAX_CONNECTIONS = 64
MAX_CALLS = 8
UPSTREAM_TIMEOUT = aiohttp.ClientTimeout(total=None, connect=30, sock_read=600)


@dataclass(frozen=True)
class Provider:
    url: str
    key: str = field(repr=False)


class HangUp(asyncio.Protocol):
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        transport.close()


class Gateway:
    def __init__(self, provider: Provider) -> None:
        # Worth nothing anywhere else, or once `serving` has ended.
        self.key = f"jobcard-{secrets.token_hex(24)}"
        # Why the latest call to the model failed, if the provider was at fault.
        self.failure: str | None = None
        self.model_has_answered = False
        self._provider = provider
        self._calls = asyncio.Semaphore(MAX_CALLS)

    @asynccontextmanager
    async def serving(self, listener: socket.socket) -> AsyncIterator[None]:
        async with aiohttp.ClientSession(
            timeout=UPSTREAM_TIMEOUT, trust_env=True, cookie_jar=aiohttp.DummyCookieJar()
        ) as session:
            # A caller that hangs up cancels its call, so the provider stops generating.
            http = web.Server(
                partial(self._handle, session), handler_cancellation=True, access_log=None
            )
            server = await asyncio.get_running_loop().create_server(
                lambda: http() if len(http.connections) < MAX_CONNECTIONS else HangUp(),
                sock=listener,
                backlog=MAX_CONNECTIONS // 4,
            )
            try:
                yield
            finally:
                server.close()
                for connection in http.connections:
                    if connection.transport:
                        connection.transport.abort()
                await http.shutdown(timeout=1)

    async def _handle(
        self, session: aiohttp.ClientSession, request: web.BaseRequest
    ) -> web.StreamResponse:
        if not self._is_authorised(request):
            return _error(401, "authentication_error", "This is not the attempt's key.")
        if request.method != "POST" or request.path not in anthropic.PATHS:
            return _error(404, "not_found_error", "Jobcard passes only the model's endpoints.")
        async with self._calls:
            try:
                received = await request.clone(client_max_size=MAX_REQUEST_BYTES).read()
                body = await asyncio.to_thread(anthropic.vet, received)
            except web.HTTPRequestEntityTooLarge:
                return _error(413, "request_too_large", "The request is too large.")
            except anthropic.RefusedRequestError as refusal:
                return _error(400, "invalid_request_error", str(refusal))
            return await self._forward(session, request, body)

    def _is_authorised(self, request: web.BaseRequest) -> bool:
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        return any(
            secrets.compare_digest(offered.encode(errors="replace"), self.key.encode())
            for offered in (request.headers.get("x-api-key", ""), bearer)
        )

    async def _forward(
        self, session: aiohttp.ClientSession, request: web.BaseRequest, body: bytes
    ) -> web.StreamResponse:
        headers = {
            name: ",".join(request.headers.getall(name))
            for name in anthropic.REQUEST_HEADERS
            if name in request.headers
        }
        try:
            async with session.post(
                self._provider.url.rstrip("/") + request.path,
                params={"beta": "true"} if "beta" in request.query else None,
                data=body,
                headers={
                    **headers,
                    "content-type": "application/json",
                    "x-api-key": self._provider.key,
                },
                allow_redirects=False,
            ) as reply:
                if reply.status >= 300:
                    return await self._relay_error(request, reply)
                return await self._relay(request, reply)
        except (aiohttp.ClientError, TimeoutError) as error:
            self._record(request, f"The model's provider could not be reached: {_name(error)}")
            return _error(502, "api_error", "Jobcard could not reach the model's provider.")

    async def _relay(
        self, request: web.BaseRequest, reply: aiohttp.ClientResponse
    ) -> web.StreamResponse:
        response = web.StreamResponse(status=reply.status, headers=self._reply_headers(reply))
        redactor = Redactor(self._provider.key)
        failure = None
        recent = b"\n"
        try:
            await response.prepare(request)
            self._record(request, None)
            async for chunk in reply.content.iter_any():
                recent = recent[-len(anthropic.STREAM_ERROR) :] + chunk
                if anthropic.STREAM_ERROR in recent:
                    failure = "The model's provider ended its reply with an error."
                    self._record(request, failure)
                elif not failure and request.path == anthropic.MESSAGES_PATH:
                    self.model_has_answered = True
                await response.write(redactor.feed(chunk))
            await response.write_eof(redactor.finish())
        except (aiohttp.ClientError, OSError) as error:
            # With the agent still connected, it was the provider's side that broke.
            if request.transport and not request.transport.is_closing():
                self._record(request, f"The model's provider broke off its reply: {_name(error)}")
                # A clean end would pass half a reply off as a whole one.
                request.transport.close()
        return response

    async def _relay_error(
        self, request: web.BaseRequest, reply: aiohttp.ClientResponse
    ) -> web.Response:
        redactor = Redactor(self._provider.key)
        body = b""
        async for chunk in reply.content.iter_any():
            body += redactor.feed(chunk)
            if len(body) > MAX_ERROR_BYTES:
                break
        else:
            body += redactor.finish()
        if anthropic.is_providers_fault(reply.status, body):
            said = body[:500].decode(errors="replace")
            self._record(request, f"The model's provider answered {reply.status}: {said}")
        else:
            self._record(request, None)
        if reply.status < 400:
            return _error(502, "api_error", "The model's provider answered with a redirect.")
        headers = self._reply_headers(reply)
        if reply.status == 401:
            # Clients retry for minutes in the hope of a new key, which will not come.
            headers["x-should-retry"] = "false"
        return web.Response(status=reply.status, body=body, headers=headers)

    def _reply_headers(self, reply: aiohttp.ClientResponse) -> dict[str, str]:
        return {
            name: redact(reply.headers[name], self._provider.key)
            for name in anthropic.RESPONSE_HEADERS
            if name in reply.headers
        }

    def _record(self, request: web.BaseRequest, failure: str | None) -> None:
        # Counting tokens is optional: a provider without it is not failing.
        if request.path == anthropic.MESSAGES_PATH:
            self.failure = failure and redact(failure, self._provider.key)


def _name(error: Exception) -> str:
    return str(error) or type(error).__name__


def _error(status: int, kind: str, message: str) -> web.Response:
    return web.json_response(anthropic.error_body(kind, message), status=status)
