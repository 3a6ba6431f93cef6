"""The gateway lets an attempt talk to the model, and do nothing else with the key."""

import asyncio
import socket
from contextlib import AsyncExitStack, asynccontextmanager

import aiohttp
import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from adapters.gateway.redaction import Redactor
from adapters.gateway.server import MAX_CONNECTIONS, Gateway, Provider
from lab.model import ScriptedModel

KEY = "sk-made-up-model-key"
HELLO = {"model": "m", "messages": [{"role": "user", "content": "Hello"}]}


class Caller:
    def __init__(self, gateway, port, session):
        self.gateway, self.port, self._session = gateway, port, session

    async def post(self, body=HELLO, path="/v1/messages", headers=None):
        return await self._session.post(
            f"http://127.0.0.1:{self.port}{path}",
            headers={"x-api-key": self.gateway.key} if headers is None else headers,
            allow_redirects=False,
            **{"data" if isinstance(body, bytes) else "json": body},
        )


@asynccontextmanager
async def gateway_to(url):
    gateway = Gateway(Provider(str(url), KEY))
    listener = socket.create_server(("127.0.0.1", 0))
    async with aiohttp.ClientSession() as session, gateway.serving(listener):
        yield Caller(gateway, listener.getsockname()[1], session)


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


async def test_the_attempts_key_is_swapped_for_the_models(caller, model):
    headers = {"authorization": f"Bearer {caller.gateway.key}", "anthropic-beta": "b", "x-a": "b"}
    reply = await caller.post(headers=headers)

    assert (await reply.json())["content"] == [{"type": "text", "text": "Hi."}]
    [request] = model.requests
    assert (request.body, request.headers["x-api-key"]) == (HELLO, KEY)
    assert request.headers["anthropic-beta"] == "b"
    assert not {"authorization", "x-a"} & set(request.headers)


async def test_only_this_attempts_key_and_the_models_endpoints_pass(caller, model):
    other = Gateway(Provider(model.url, KEY)).key
    for headers in ({}, {"x-api-key": other}, {"x-api-key": "é"}):
        assert (await caller.post(headers=headers)).status == 401
    for path in ("/v1/files", "/v1/messages/batches", "/v1/messages/%2e%2e%2ffiles"):
        assert (await caller.post(path=path)).status == 404
    assert not model.requests
    assert caller.gateway.failure is None
    assert (await caller.post(path="/v1/messages/count_tokens")).status == 200


REMOTE_IMAGE = {"type": "image", "source": {"type": "url", "url": "https://example.invalid/"}}


@pytest.mark.parametrize(
    "body",
    [
        {**HELLO, "tools": [{"type": "web_search_20250305", "name": "web_search"}]},
        {**HELLO, "tools": [{"type": "web_fetch_20250910", "name": "web_fetch"}]},
        {**HELLO, "tools": [{"type": "invented_tomorrow"}]},
        {**HELLO, "mcp_servers": [{"type": "url", "url": "https://example.invalid/"}]},
        {"messages": [{"content": [{"type": "tool_result", "content": [REMOTE_IMAGE]}]}]},
        {**HELLO, "tools": "web_search"},
        b"[]",
        b"not json",
        pytest.param(b"[" * 100_000, id="deep"),
    ],
)
async def test_a_request_that_could_reach_the_network_is_refused(body, caller, model):
    assert (await caller.post(body)).status == 400
    assert not model.requests


async def test_a_large_request_passes(caller):
    assert (await caller.post({**HELLO, "system": "x" * 1_100_000})).status == 200


async def test_each_event_is_passed_on_before_the_next_exists(provider):
    first_was_read = asyncio.Event()

    async def slowly(request):
        response = await stream(request, b"data: one\n\n")
        await first_was_read.wait()
        await response.write(b"data: two\n\n")
        return response

    reply = await (await provider(slowly)).post()
    assert await reply.content.readuntil(b"\n\n") == b"data: one\n\n"
    first_was_read.set()
    assert await reply.read() == b"data: two\n\n"


async def test_the_end_of_the_attempt_cuts_off_calls_under_way(aiohttp_raw_server):
    provider_was_left = asyncio.Event()

    async def endless(request):
        await stream(request, b"data: one\n\n")
        try:
            await asyncio.Event().wait()
        finally:
            provider_was_left.set()

    async with gateway_to((await aiohttp_raw_server(endless)).make_url("")) as caller:
        reply = await caller.post()
    await provider_was_left.wait()
    reply.close()
    assert caller.gateway.failure is None


@pytest.mark.parametrize("status", [200, 401])
async def test_a_provider_that_quotes_the_key_does_not_give_it_away(status, provider):
    async def quote(request):
        return web.Response(status=status, text=f"<{KEY}>", headers={"request-id": KEY, "x": KEY})

    caller = await provider(quote)
    reply = await caller.post()
    assert (reply.status, await reply.text()) == (status, "<[model key]>")
    assert KEY not in f"{reply.headers} {caller.gateway.failure}"


@given(st.lists(st.sampled_from([KEY, KEY[:5], "é", "s"])), st.integers(1, 30))
def test_the_key_is_found_however_the_stream_is_cut(words, size):
    text, redactor = "".join(words), Redactor(KEY)
    data = text.encode()
    passed = b"".join(redactor.feed(data[at : at + size]) for at in range(0, len(data), size))
    assert (passed + redactor.finish()).decode() == text.replace(KEY, "[model key]")


async def test_no_redirect_is_followed(provider, model):
    async def redirect(request):
        raise web.HTTPTemporaryRedirect(f"{model.url}/v1/messages")

    caller = await provider(redirect)
    assert (await caller.post()).status == 502
    assert not model.requests
    assert "307" in caller.gateway.failure


async def test_an_outage_is_remembered_until_the_model_answers_again(caller, model):
    for status, is_failure in [(529, True), (400, False), (429, True), (None, False)]:
        model.outage_status = status
        assert (await caller.post()).status == (status or 200)
        assert bool(caller.gateway.failure) == is_failure


async def test_a_provider_that_hangs_up_or_fails_midway_is_a_failure(provider):
    async def hang_up(request):
        request.transport.close()
        return web.Response()

    async def break_off(request):
        await stream(request, b"data: one\n\n")
        return await hang_up(request)

    caller = await provider(hang_up)
    assert (await caller.post()).status == 502
    assert "could not be reached" in caller.gateway.failure

    caller = await provider(break_off)
    with pytest.raises(aiohttp.ClientPayloadError):
        await (await caller.post()).read()
    assert "broke off" in caller.gateway.failure

    caller = await provider(lambda request: stream(request, b"event: error\ndata: {}\n\n"))
    await (await caller.post()).read()
    assert "with an error" in caller.gateway.failure


async def test_one_sandbox_gets_only_so_many_connections(caller):
    writers = []
    for _ in range(MAX_CONNECTIONS + 1):
        reader, writer = await asyncio.open_connection("127.0.0.1", caller.port)
        writers.append(writer)
        if len(writers) <= MAX_CONNECTIONS:
            writer.write(b"GET / HTTP/1.1\r\nHost: gateway\r\n\r\n")
            assert b"401" in await reader.readline()
    assert await reader.read() == b""
    for writer in writers:
        writer.close()
