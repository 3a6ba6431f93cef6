"""Anthropic's Messages."""

import json
from collections.abc import Iterator

from lab.model.turns import Answer, Json, Question, Wire


def _read(body: Json) -> Question:
    results = sum(
        block["type"] == "tool_result"
        for message in body.get("messages", [])
        if isinstance(message["content"], list)
        for block in message["content"]
    )
    return Question([tool["name"] for tool in body.get("tools", [])], results, body["max_tokens"])


def _whole(answer: Answer) -> Json:
    content: list[Json] = [{"type": "text", "text": answer.text}] if answer.text else []
    if answer.tool:
        call = {"id": f"toolu_{answer.id}", "name": answer.tool, "input": answer.arguments}
        content.append({"type": "tool_use", **call})
    return {
        "id": f"msg_{answer.id}",
        "type": "message",
        "role": "assistant",
        "model": answer.model,
        "content": content,
        "stop_reason": "tool_use" if answer.tool else "end_turn",
        "stop_sequence": None,
        "usage": {
            "input_tokens": answer.usage.input_tokens,
            "output_tokens": answer.usage.output_tokens,
            "cache_read_input_tokens": answer.usage.cache_read_tokens,
            "cache_creation_input_tokens": answer.usage.cache_write_tokens,
        },
    }


def _events(answer: Answer, _request: Json) -> Iterator[Json]:
    message = _whole(answer)
    usage = {**message["usage"], "output_tokens": 1}
    opening: Json = {**message, "content": [], "stop_reason": None, "usage": usage}
    yield {"type": "message_start", "message": opening}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": message["stop_reason"], "stop_sequence": None},
        "usage": {"input_tokens": None, "output_tokens": answer.usage.output_tokens},
    }
    yield {"type": "message_stop"}


MESSAGES = Wire("x-api-key", _read, _whole, _events, charges_for_cache_writes=True)
