"""OpenAI's Chat Completions and Responses."""

import json
from collections.abc import Iterator

from lab.model.turns import Answer, Json, Question, Wire


def _usage(answer: Answer, input_name: str, output_name: str) -> Json:
    return {
        input_name: answer.prompt_tokens,
        f"{input_name}_details": {"cached_tokens": answer.usage.cache_read_tokens},
        output_name: answer.usage.output_tokens,
        f"{output_name}_details": {"reasoning_tokens": answer.reasoning_tokens},
        "total_tokens": answer.usage.tokens,
    }


def _function(answer: Answer) -> Json:
    return {"name": answer.tool, "arguments": json.dumps(answer.arguments)}


def _read_chat(body: Json) -> Question:
    return Question(
        [tool["function"]["name"] for tool in body.get("tools") or []],
        sum(message["role"] == "tool" for message in body["messages"]),
        body.get("max_completion_tokens") or body.get("max_tokens"),
    )


def _completion(answer: Answer) -> Json:
    message: Json = {"role": "assistant", "content": answer.text or None}
    if answer.tool:
        call = {"index": 0, "id": f"call_{answer.id}", "type": "function"}
        message["tool_calls"] = [{**call, "function": _function(answer)}]
    reason = "tool_calls" if answer.tool else "stop"
    return {
        "id": f"chatcmpl-{answer.id}",
        "object": "chat.completion",
        "created": 0,
        "model": answer.model,
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": _usage(answer, "prompt_tokens", "completion_tokens"),
    }


def _chunks(answer: Answer, request: Json) -> Iterator[Json | str]:
    completion = _completion(answer)
    [choice] = completion["choices"]
    chunk: Json = {**completion, "object": "chat.completion.chunk", "usage": None}
    for delta, reason in (choice["message"], None), ({}, choice["finish_reason"]):
        yield {**chunk, "choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}
    if (request.get("stream_options") or {}).get("include_usage"):
        yield {**chunk, "choices": [], "usage": completion["usage"]}
    yield "[DONE]"


def _read_responses(body: Json) -> Question:
    items = body["input"] if isinstance(body["input"], list) else []
    return Question(
        [tool.get("name") for tool in body.get("tools") or []],
        sum(item.get("type") == "function_call_output" for item in items),
        body.get("max_output_tokens"),
    )


def _response(answer: Answer) -> Json:
    output: list[Json] = []
    if answer.text:
        content = [{"type": "output_text", "text": answer.text, "annotations": []}]
        message = {"type": "message", "id": f"msg_{answer.id}", "role": "assistant"}
        output.append({**message, "content": content})
    if answer.tool:
        call = {"type": "function_call", "id": f"fc_{answer.id}", "call_id": f"call_{answer.id}"}
        output.append({**call, **_function(answer)})
    return {
        "id": f"resp_{answer.id}",
        "object": "response",
        "model": answer.model,
        "status": "completed",
        "error": None,
        "output": output,
        "usage": _usage(answer, "input_tokens", "output_tokens"),
    }


def _response_events(answer: Answer, _request: Json) -> Iterator[Json]:
    response = _response(answer)
    opening: Json = {**response, "status": "in_progress", "output": [], "usage": None}
    yield {"type": "response.created", "response": opening}
    for index, item in enumerate(response["output"]):
        for step in ("added", "done"):
            yield {"type": f"response.output_item.{step}", "output_index": index, "item": item}
    yield {"type": "response.completed", "response": response}


CHAT = Wire("authorization", _read_chat, _completion, _chunks)
RESPONSES = Wire("authorization", _read_responses, _response, _response_events)
