"""One attempt's gateway: it admits only that attempt's calls to the model, and meters them."""

import asyncio
import json
import secrets
import socket
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial

import aiohttp
from aiohttp import web

from adapters.gateway import bounds
from adapters.gateway.account import Account, Charge
from adapters.gateway.dialects import DIALECTS
from adapters.gateway.dialects.base import Dialect, Json, Prompt, RefusedRequestError
from adapters.gateway.errors import error_response
from adapters.gateway.provider import KEY_HEADERS, Health, Provider
from adapters.gateway.relay import Relay, open_session
from adapters.gateway.replies import MALFORMED
from bot.domain.usage import Call
from bot.ports import CallRefusedError, Meter

MAX_REQUEST_BYTES = 32 * 1024 * 1024
# These two bound the descriptors and the memory that one sandbox can take from Jobcard.
MAX_CONNECTIONS = 64
MAX_CALLS = 8
# A bound that guesses at more than this is worth a round trip to have the provider count.
MAX_GUESSED_TOKENS = 150_000
# Providers call their count an estimate.
COUNT_MARGIN = 1.05


class HangUp(asyncio.Protocol):
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        transport.close()


class Gateway:
    def __init__(self, provider: Provider, meter: Meter) -> None:
        # Worth nothing anywhere else, or once `serving` has ended.
        self.key = f"jobcard-{secrets.token_hex(24)}"
        # Set when the agent will get no more answers, so that its run may as well end.
        self.exhausted = asyncio.Event()
        self.account = Account(meter, self.exhausted.set)
        self.health = Health(self.exhausted.set)
        self.was_called = False
        self._provider = provider
        self._bounds = bounds.Bounds()
        self._calls = asyncio.Semaphore(MAX_CALLS)
        self._last_active = 0.0

    def last_active(self) -> float:
        """An agent that waits for the model is not silent."""
        return time.monotonic() if self.account.has_calls_in_flight else self._last_active

    @asynccontextmanager
    async def serving(self, listener: socket.socket) -> AsyncIterator[None]:
        async with open_session() as session:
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
                await asyncio.shield(self._shut_down(http))

    async def _shut_down(self, http: web.Server) -> None:
        for connection in http.connections:
            if connection.transport:
                connection.transport.abort()
        await http.shutdown(timeout=1)
        await self.account.finish()

    async def _handle(
        self, session: aiohttp.ClientSession, request: web.BaseRequest
    ) -> web.StreamResponse:
        if not self._is_authorised(request):
            return error_response(401, "This is not the attempt's key.")
        if not (dialect := self._dialect_of(request)):
            return error_response(404, "Jobcard passes only the model's endpoints.")
        self.was_called = True
        self._note_traffic()
        relay = Relay(session, self._provider, dialect, request, self._note_traffic)
        is_billable = dialect.generating.fullmatch(request.path)
        try:
            async with self._calls:
                self.account.require_open()
                received = await request.clone(client_max_size=MAX_REQUEST_BYTES).read()
                return await (self._generate if is_billable else self._count)(relay, received)
        except web.HTTPRequestEntityTooLarge:
            return error_response(413, "The request is too large.")
        except RefusedRequestError as refusal:
            return error_response(400, str(refusal))
        except CallRefusedError as refusal:
            return error_response(400, f"Jobcard allows no more calls to the model. {refusal}")
        finally:
            self._note_traffic()

    async def _generate(self, relay: Relay, received: bytes) -> web.StreamResponse:
        dialect = relay.dialect
        body, prompt, outline = await asyncio.to_thread(_vet, dialect, relay.request.path, received)
        bound = self._bounds.of(outline)
        input_tokens = bound.tokens
        if bound.guessed_tokens > MAX_GUESSED_TOKENS and (count := await relay.count_tokens(body)):
            input_tokens = int(count * COUNT_MARGIN) + bounds.OVERHEAD_TOKENS
        call = Call(dialect.protocol, prompt.model, input_tokens, prompt.output_tokens or None)
        async with self.account.charging(call) as charge:
            dialect.limit_output(body, charge.output_tokens)
            response = await relay.forward(body, charge, self.health)
            if charge.usage and charge.usage.tokens:
                self._bounds.remember(outline, charge.usage.tokens)
            return response

    async def _count(self, relay: Relay, received: bytes) -> web.StreamResponse:
        body = await asyncio.to_thread(_vet_count, relay.dialect, relay.request.path, received)
        # Counting is free and optional: a provider without it is not failing.
        return await relay.forward(body, Charge(), Health(on_hopeless=lambda: None))

    def _is_authorised(self, request: web.BaseRequest) -> bool:
        offered = [
            request.headers.get(name, "").removeprefix(scheme)
            for name, scheme in KEY_HEADERS.values()
        ]
        return any(
            secrets.compare_digest(key.encode(errors="replace"), self.key.encode())
            for key in (*offered, request.query.get("key", ""))
        )

    def _dialect_of(self, request: web.BaseRequest) -> Dialect | None:
        for dialect in DIALECTS if request.method == "POST" else ():
            paths = filter(None, (dialect.generating, dialect.counting))
            if any(path.fullmatch(request.path) for path in paths):
                return dialect if dialect.protocol in self._provider.protocols else None
        return None

    def _note_traffic(self) -> None:
        self._last_active = time.monotonic()


def _vet(dialect: Dialect, path: str, received: bytes) -> tuple[Json, Prompt, bounds.Outline]:
    with _refusing_malformed():
        body, prompt = dialect.vet(json.loads(received), path)
        return body, prompt, bounds.outline(prompt)


def _vet_count(dialect: Dialect, path: str, received: bytes) -> Json:
    with _refusing_malformed():
        return dialect.vet_count(json.loads(received), path)


@contextmanager
def _refusing_malformed() -> Iterator[None]:
    try:
        yield
    except MALFORMED as error:
        problem = f"{type(error).__name__}: {error}"[:200]
        raise RefusedRequestError(f"The body is not a request in JSON ({problem}).") from None
