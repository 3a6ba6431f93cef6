"""A meter that counts tokens in memory, and a client of a gateway."""

import asyncio
import socket
from contextlib import AsyncExitStack, asynccontextmanager

import aiohttp
import pytest
from aiohttp import web

from adapters.gateway.provider import Provider
from adapters.gateway.server import Gateway
from bot.domain.usage import Grant
from bot.ports import CallRefusedError
from lab.model import ScriptedModel, total

KEY = "sk-made-up-model-key"
MESSAGES, CHAT, RESPONSES = "/v1/messages", "/v1/chat/completions", "/v1/responses"
GEMINI = "/v1beta/models/m:generateContent"
GEMINI_STREAM = "/v1beta/models/m:streamGenerateContent?alt=sse"
HELLO = {"model": "m", "messages": [{"role": "user", "content": "Hello"}], "max_tokens": 2_000}
HELLOS = {
    MESSAGES: HELLO,
    CHAT: HELLO,
    RESPONSES: {"model": "m", "input": "Hello"},
    GEMINI: {"contents": [{"role": "user", "parts": [{"text": "Hello"}]}]},
}


class TokenMeter:
    def __init__(self, *, max_calls=1_000, max_output=32_000):
        self.max_calls, self.max_output = max_calls, max_output
        self.calls = []
        self.settled = {}
        self.has_settled = asyncio.Event()

    @property
    def usages(self):
        return [self.settled[number] for number in range(len(self.calls))]

    @property
    def spent(self):
        return total(self.usages)

    async def reserve(self, call):
        if len(self.calls) >= self.max_calls:
            raise CallRefusedError("The budget is spent.")
        self.calls.append(call)
        output = min(call.output_tokens or self.max_output, self.max_output)
        return Grant(str(len(self.calls) - 1), output)

    async def settle(self, grant, usage):
        # As a ledger would, it lets other tasks run.
        await asyncio.sleep(0)
        assert int(grant.call_id) not in self.settled
        self.settled[int(grant.call_id)] = usage
        self.has_settled.set()


class Caller:
    def __init__(self, gateway, meter, port, session):
        self.gateway, self.meter, self.port, self._session = gateway, meter, port, session

    async def post(self, body=HELLO, path=MESSAGES, headers=None):
        return await self._session.post(
            f"http://127.0.0.1:{self.port}{path}",
            headers={"x-api-key": self.gateway.key} if headers is None else headers,
            allow_redirects=False,
            **{"data" if isinstance(body, bytes) else "json": body},
        )

    async def call(self, body=HELLO, path=MESSAGES):
        """Reads the reply to its end, and returns the status."""
        reply = await self.post(body, path)
        await reply.read()
        return reply.status


@asynccontextmanager
async def gateway_to(url, meter=None, **options):
    meter = meter or TokenMeter()
    gateway = Gateway(Provider(str(url), KEY, **options), meter)
    listener = socket.create_server(("127.0.0.1", 0))
    async with aiohttp.ClientSession() as session, gateway.serving(listener):
        yield Caller(gateway, meter, listener.getsockname()[1], session)


@pytest.fixture
async def model():
    async with ScriptedModel(final_text="Hi.", key=KEY) as model:
        yield model


@pytest.fixture
async def caller(model):
    async with gateway_to(model.url) as caller:
        yield caller


@pytest.fixture
async def provider(aiohttp_raw_server):
    """Puts a gateway in front of a provider that behaves as the handler says."""
    async with AsyncExitStack() as stack:

        async def provider(handler):
            server = await aiohttp_raw_server(handler)
            return await stack.enter_async_context(gateway_to(server.make_url("")))

        yield provider


async def stream(request, first):
    response = web.StreamResponse(headers={"content-type": "text/event-stream"})
    await response.prepare(request)
    await response.write(first)
    return response
