"""Nothing in a request may reach the network, escape the bound or raise the price."""

import pytest

from tests.adapters.gateway.support import CHAT, GEMINI, HELLOS, MESSAGES, RESPONSES

ELSEWHERE = "https://example.invalid/"
REMOTE_IMAGE = {"type": "image", "source": {"type": "url", "url": ELSEWHERE}}


def saying(*content, under="messages"):
    return {under: [{"role": "user", "content": list(content)}]}


def parts(*parts):
    return {"contents": [{"role": "user", "parts": list(parts)}]}


REFUSED = {
    MESSAGES: [
        {"tools": [{"type": "web_search_20250305", "name": "web_search"}]},
        {"tools": [{"type": "invented_tomorrow"}]},
        {"tools": "web_search"},
        {"mcp_servers": [{"type": "url", "url": ELSEWHERE}]},
        {"max_tokens": -1},
        {"model": None},
        saying({"type": "tool_result", "content": [REMOTE_IMAGE]}),
        saying({"type": "document", "source": {"type": "content", "content": [REMOTE_IMAGE]}}),
        saying({"type": "tool_reference", "tool_name": "large"}),
    ],
    CHAT: [
        {"n": 2},
        {"web_search_options": {}},
        {"model": "gpt-4o-search-preview"},
        {"model": "maker/model:online"},
        saying({"type": "image_url", "image_url": {"url": ELSEWHERE}}),
        saying({"type": "file", "file": {"file_id": "file-1"}}),
        saying({"type": "input_audio"}),
    ],
    RESPONSES: [
        {"tools": [{"type": "web_search"}]},
        {"tools": [{"type": "shell", "environment": {"type": "container_auto"}}]},
        {"tools": [{"type": "namespace", "tools": [{"type": "mcp", "server_url": ELSEWHERE}]}]},
        {"previous_response_id": "resp_1"},
        {"background": True},
        {"input": [{"id": "msg_1"}]},
        {"input": [{"type": "tool_search_output", "tools": [{"type": "mcp"}]}]},
        {"input": [{"type": "function_call_output", "output": [{"type": "input_image"}]}]},
        saying({"type": "input_file", "file_url": ELSEWHERE, "file_data": "data:"}, under="input"),
    ],
    GEMINI: [
        {"tools": [{"googleSearch": {}}]},
        {"tools": [{"functionDeclarations": [], "url_context": {}}]},
        {"cached_content": "cachedContents/1"},
        {"generation_config": {"candidate_count": 2}},
        parts({"file_data": {"file_uri": ELSEWHERE}}),
        parts({"functionResponse": {"parts": [{"fileData": {"fileUri": ELSEWHERE}}]}}),
        parts({"inlineData": {"mimeType": "video/mp4", "data": "AAAA"}}),
    ],
}


@pytest.mark.parametrize("path", REFUSED)
async def test_what_cannot_be_made_harmless_is_refused(path, caller, model):
    bodies = [{**HELLOS[path], **fields} for fields in REFUSED[path]]
    for body in (*bodies, b"[]", b"not json", b"[" * 100_000):
        assert await caller.call(body, path) == 400, body
    assert (model.requests, caller.meter.calls) == ([], [])
    assert await caller.call(HELLOS[path], path) == 200


@pytest.mark.parametrize("name", ["gemini-2.5-flash-image", "gemini-2.5-pro-preview-tts"])
async def test_a_model_that_makes_images_or_sound_is_refused(name, caller, model):
    reply = await caller.post(HELLOS[GEMINI], f"/v1beta/models/{name}:generateContent")
    assert (reply.status, model.requests, caller.meter.calls) == (400, [], [])
    assert "images or sound" in await reply.text()


@pytest.mark.parametrize("path", HELLOS)
async def test_dearer_tiers_and_unknown_fields_are_left_out(path, caller, model):
    dearer = {"service_tier": "priority", "speed": "fast", "inference_geo": "us", "tomorrow": 1}
    assert await caller.call({**HELLOS[path], **dearer}, path) == 200
    assert not {*dearer, "serviceTier"} & set(model.requests[0].body)


async def test_the_long_cache_and_the_providers_own_summaries_are_left_out(caller, model):
    text = {"type": "text", "text": "Hello", "cache_control": {"type": "ephemeral", "ttl": "1h"}}
    edits = [{"type": "clear_tool_uses_20250919"}, {"type": "compact_20260112"}]
    await caller.call({**HELLOS[MESSAGES], **saying(text), "context_management": {"edits": edits}})
    [request] = model.requests
    assert request.body["messages"][0]["content"][0]["cache_control"] == {"type": "ephemeral"}
    assert request.body["context_management"] == {"edits": edits[:1]}


def thinking(budget):
    return {"thinking": {"type": "enabled", "budget_tokens": budget}}


def generating(limit, budget):
    config = {"maxOutputTokens": limit, "thinkingConfig": {"thinkingBudget": budget}}
    return {"generationConfig": config}


@pytest.mark.parametrize(
    ("path", "asked", "granted", "sent"),
    [
        (MESSAGES, {"max_tokens": 9_000, **thinking(8_000)}, 3_000, thinking(1_500)),
        (MESSAGES, {"max_tokens": 9_000, **thinking(2_000)}, 3_000, thinking(2_000)),
        (MESSAGES, thinking(1_500), 1_000, {"max_tokens": 1_000, "thinking": None}),
        (CHAT, {"max_tokens": None}, 500, {"max_tokens": 500}),
        (CHAT, {"model": "gpt-5.5"}, 500, {"max_tokens": None, "max_completion_tokens": 500}),
        (CHAT, {"max_completion_tokens": 9_000}, 500, {"max_completion_tokens": 500}),
        (RESPONSES, {"store": True}, 500, {"max_output_tokens": 500, "store": False}),
        (GEMINI, generating(9_000, 8_000), 3_000, generating(3_000, 1_500)),
        (GEMINI, generating(None, -1), 3_000, generating(3_000, -1)),
    ],
)
async def test_the_output_is_held_to_the_grant(path, asked, granted, sent, caller, model):
    caller.meter.max_output, model.output_tokens = granted, 10**6
    await caller.call({**HELLOS[path], **asked}, path)
    assert {name: model.requests[0].body.get(name) for name in sent} == sent
    assert caller.meter.spent.output_tokens == granted
