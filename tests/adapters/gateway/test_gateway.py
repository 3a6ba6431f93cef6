"""The gateway lets an attempt talk to the model, and do nothing else with the key."""

import asyncio
import time

import aiohttp
import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from adapters.gateway.provider import Provider
from adapters.gateway.redaction import Redactor
from adapters.gateway.server import MAX_CONNECTIONS, Gateway
from tests.adapters.gateway.support import (
    CHAT,
    HELLO,
    KEY,
    MESSAGES,
    TokenMeter,
    gateway_to,
    stream,
)


async def test_the_attempts_key_is_swapped_for_the_models(caller, model):
    headers = {"authorization": f"Bearer {caller.gateway.key}", "anthropic-beta": "b", "x-a": "b"}
    reply = await caller.post(headers=headers)

    assert (await reply.json())["content"] == [{"type": "text", "text": "Hi."}]
    [request] = model.requests
    assert (request.body, request.headers["x-api-key"]) == (HELLO, KEY)
    assert request.headers["anthropic-beta"] == "b"
    assert not {"authorization", "x-a"} & set(request.headers)


async def test_only_this_attempts_key_and_the_models_endpoints_pass(caller, model):
    other = Gateway(Provider(model.url, KEY), TokenMeter()).key
    for headers in ({}, {"x-api-key": other}, {"x-api-key": "é"}):
        assert (await caller.post(headers=headers)).status == 401
    for path in ("/v1/files", "/v1/messages/batches", "/v1/messages/%2e%2e%2ffiles"):
        assert (await caller.post(path=path)).status == 404
    assert not model.requests
    assert caller.gateway.health.failure is None
    assert (await caller.post(path="/v1/messages/count_tokens")).status == 200


async def test_only_the_agents_own_protocol_passes(model):
    async with gateway_to(model.url, protocols=["openai"]) as caller:
        assert (await caller.call(), await caller.call(path=CHAT)) == (404, 200)


@pytest.mark.parametrize(
    ("protocol", "base", "path", "address"),
    [
        ("anthropic", "/v1/", "/v1/messages", "/v1/messages"),
        ("anthropic", "/v1/team/anthropic", "/v1/messages", "/v1/team/anthropic/v1/messages"),
        ("gemini", "/v1beta", "/v1beta/models/m:countTokens", "/v1beta/models/m:countTokens"),
        ("openai", "", CHAT, CHAT),
        ("openai", "/api/v1", CHAT, "/api/v1/chat/completions"),
        ("openai", "/v1beta/openai/", CHAT, "/v1beta/openai/chat/completions"),
    ],
)
def test_a_providers_address_works_as_its_maker_prints_it(protocol, base, path, address):
    host = "https://model.invalid"
    assert Provider(host + base, KEY).address(protocol, path) == host + address


async def test_a_large_request_passes(caller):
    assert (await caller.post({**HELLO, "system": "x" * 1_100_000})).status == 200


async def test_each_event_is_passed_on_before_the_next_exists(provider):
    first_was_read = asyncio.Event()

    async def slowly(request):
        response = await stream(request, b"data: one\n\n")
        await first_was_read.wait()
        await response.write(b"data: two\n\n")
        return response

    caller = await provider(slowly)
    reply = await caller.post()
    assert await reply.content.readuntil(b"\n\n") == b"data: one\n\n"
    assert time.monotonic() <= caller.gateway.last_active()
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
    assert caller.meter.usages == [None]
    assert caller.gateway.health.failure is None


@pytest.mark.parametrize("status", [200, 401])
async def test_a_provider_that_quotes_the_key_does_not_give_it_away(status, provider):
    async def quote(request):
        return web.Response(status=status, text=f"<{KEY}>", headers={"request-id": KEY, "x": KEY})

    caller = await provider(quote)
    reply = await caller.post()
    assert (reply.status, await reply.text()) == (status, "<[model key]>")
    assert KEY not in f"{reply.headers} {caller.gateway.health.failure}"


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
    assert "307" in caller.gateway.health.failure


async def test_an_outage_is_remembered_until_the_model_answers_again(caller, model):
    for status, is_failure in [(529, True), (400, False), (429, True), (None, False)]:
        model.outage_status = status
        assert await caller.call() == (status or 200)
        assert bool(caller.gateway.health.failure) == is_failure
    assert not caller.gateway.exhausted.is_set()


async def test_an_outage_that_lasts_ends_the_run(caller, model):
    model.outage_status = 503
    await caller.call()
    assert not caller.gateway.exhausted.is_set()
    caller.gateway.health.outage_seconds = 0
    await caller.call()
    assert caller.gateway.exhausted.is_set()


async def test_a_provider_that_hangs_up_or_fails_midway_is_a_failure(provider):
    async def hang_up(request):
        request.transport.close()
        return web.Response()

    async def break_off(request):
        await stream(request, b"data: one\n\n")
        return await hang_up(request)

    caller = await provider(hang_up)
    assert (await caller.post()).status == 502
    assert "could not be reached" in caller.gateway.health.failure

    caller = await provider(break_off)
    with pytest.raises(aiohttp.ClientPayloadError):
        await (await caller.post()).read()
    assert "broke off" in caller.gateway.health.failure

    caller = await provider(lambda request: stream(request, b'data: {"type": "error"}\n\n'))
    await (await caller.post()).read()
    assert "with an error" in caller.gateway.health.failure

    caller = await provider(lambda request: stream(request, b"<html>"))
    await caller.call()
    assert "JOBCARD_MODEL_URL" in caller.gateway.health.failure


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


async def test_the_operators_netrc_plays_no_part(monkeypatch, tmp_path, provider):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login operator password made-up\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    offered = []

    async def record(request):
        offered.append(request.headers.get("Authorization"))
        return web.json_response({})

    caller = await provider(record)
    await caller.call(path=MESSAGES)
    await caller.call(path=CHAT)
    assert offered == [None, f"Bearer {KEY}"]


async def test_calls_go_through_the_operators_proxy(
    monkeypatch, aiohttp_raw_server, unused_tcp_port
):
    asked = []

    async def refuse(request):
        asked.append((request.method, request.raw_path))
        return web.Response(status=403)

    monkeypatch.setenv("https_proxy", str((await aiohttp_raw_server(refuse)).make_url("")))
    monkeypatch.setenv("no_proxy", "")
    async with gateway_to(f"https://127.0.0.1:{unused_tcp_port}") as caller:
        assert await caller.call() == 502
    assert asked == [("CONNECT", f"127.0.0.1:{unused_tcp_port}")]
