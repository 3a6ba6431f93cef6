"""Every call is reserved at no less than it can cost, and settled whatever becomes of it."""

import asyncio
import json
import socket

import pytest
from aiohttp import web

from bot.domain.usage import Usage
from tests.adapters.gateway.support import (
    CHAT,
    GEMINI,
    GEMINI_STREAM,
    HELLO,
    HELLOS,
    MESSAGES,
    RESPONSES,
    TokenMeter,
    gateway_to,
    stream,
)

PAGE = "Some words to count. " * 2_000


@pytest.mark.parametrize("is_streamed", [False, True])
@pytest.mark.parametrize("path", HELLOS)
async def test_the_metered_tokens_are_those_served(path, is_streamed, caller, model):
    address = GEMINI_STREAM if path == GEMINI and is_streamed else path
    assert await caller.call({**HELLOS[path], "stream": is_streamed}, address) == 200
    assert caller.meter.usages == [model.served]
    assert (caller.meter.calls[0].model, model.served.output_tokens) == ("m", 10)


@pytest.mark.parametrize(
    ("path", "counting"),
    [
        (MESSAGES, f"{MESSAGES}/count_tokens"),
        (RESPONSES, f"{RESPONSES}/input_tokens"),
        (GEMINI, "/v1beta/models/m:countTokens"),
    ],
)
async def test_counting_tokens_is_free(path, counting, caller):
    assert await caller.call(HELLOS[path], counting) == 200
    assert not caller.meter.calls


async def test_a_refusal_is_final_and_no_failure_of_the_providers(caller, model):
    caller.meter.max_calls = 0
    reply = await caller.post()
    assert (reply.status, reply.headers["x-should-retry"]) == (400, "false")
    assert "The budget is spent." in (await reply.json())["error"]["message"]
    caller.meter.max_calls = 1
    assert await caller.call() == await caller.call(path=f"{MESSAGES}/count_tokens") == 400
    assert (model.requests, caller.gateway.health.failure) == ([], None)
    assert caller.gateway.exhausted.is_set()


async def test_only_a_call_that_surely_did_not_run_is_free(caller, model):
    for model.outage_status in (400, 429, 529, 504):
        await caller.call()
    assert caller.meter.usages == [Usage(), Usage(), Usage(), None]

    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        async with gateway_to(f"http://127.0.0.1:{deaf.getsockname()[1]}") as unconnected:
            assert await unconnected.call() == 502
    assert unconnected.meter.usages == [Usage()]


def events(*events):
    return "".join(f"data: {json.dumps(event)}\r\n\r\n" for event in events).encode()


START = {"type": "message_start", "message": {"usage": {"input_tokens": 9, "output_tokens": 1}}}
END = {"type": "message_delta", "usage": {"output_tokens": 5}}


@pytest.mark.parametrize(
    ("path", "sent", "settled"),
    [
        (MESSAGES, [START], None),
        (MESSAGES, [START, END], Usage(9, 5)),
        (MESSAGES, [START, {"type": "content_block_start"}, {"type": "error"}], None),
        (MESSAGES, [START, {"type": "error"}], Usage(9, 1)),
        (MESSAGES, [{"type": "error"}], Usage()),
        (MESSAGES, [START, {**END, "usage": {"output_tokens": -5}}], None),
        (CHAT, [{"choices": [], "usage": {"prompt_tokens": 0, "completion_tokens": 0}}], None),
        (GEMINI, [{"usageMetadata": {"promptTokenCount": 9}}], None),
    ],
)
async def test_a_caller_that_hangs_up_pays_what_is_known_or_else_all(path, sent, settled, provider):
    async def unending(request):
        await stream(request, events(*sent))
        await asyncio.Event().wait()

    caller = await provider(unending)
    reply = await caller.post(HELLOS[path], path)
    await reply.content.readexactly(len(events(*sent)))
    reply.close()
    await caller.meter.has_settled.wait()
    assert caller.meter.usages == [settled]


async def test_a_grant_that_comes_after_the_caller_has_left_is_given_back(model):
    asked, may_answer = asyncio.Event(), asyncio.Event()

    class Slow(TokenMeter):
        async def reserve(self, call):
            asked.set()
            await may_answer.wait()
            return await super().reserve(call)

    async with gateway_to(model.url, Slow()) as caller:
        calling = asyncio.create_task(caller.call())
        await asked.wait()
        calling.cancel()
        finish = caller.gateway.account.finish
        caller.gateway.account.finish = lambda: may_answer.set() or finish()
    assert (caller.meter.usages, model.requests) == ([Usage()], [])


def conversation(*texts, **fields):
    messages = [{"role": "user", "content": text} for text in texts]
    return {**HELLO, "messages": messages, **fields}


async def test_the_bound_is_bytes_at_first_and_then_the_providers_count(caller):
    marked = [{"type": "text", "text": PAGE, "cache_control": {"type": "ephemeral"}}]
    for body in (
        conversation(marked),
        conversation(PAGE, "And?"),
        conversation(PAGE, "And?", system=PAGE),
        conversation(PAGE, "And?", model="another"),
        conversation(f"Not {PAGE}", "And?"),
    ):
        await caller.call(body)
    first, extended, with_more_preamble, *unrelated = (c.input_tokens for c in caller.meter.calls)
    counted = caller.meter.usages[0].tokens
    assert min(first, *unrelated) > len(PAGE)
    assert counted < extended < counted + 2_500
    assert with_more_preamble > counted + len(PAGE)


def attached(kind, characters):
    return conversation([{"type": kind, "source": {"type": "base64", "data": "A" * characters}}])


async def test_an_image_is_not_counted_by_its_bytes(caller):
    for characters in (100, 1_000_000):
        await caller.call(attached("image", characters))
    small, large = caller.meter.calls
    assert 5_000 < small.input_tokens == large.input_tokens < 20_000


async def test_a_document_is_counted_by_the_provider_or_else_as_a_full_context(caller, provider):
    await caller.call(attached("document", 40_000))
    assert 10_000 < caller.meter.calls[0].input_tokens < 15_000

    async def cannot_count(request):
        return web.json_response({}, status=404)

    caller = await provider(cannot_count)
    await caller.call(attached("document", 40_000))
    assert caller.meter.calls[0].input_tokens > 1_000_000
