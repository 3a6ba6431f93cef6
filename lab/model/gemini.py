"""Gemini's generateContent."""

from collections.abc import Iterator
from dataclasses import replace

from lab.model.turns import Answer, Json, Question, Wire


def _read(body: Json) -> Question:
    tools = body.get("tools") or []
    return Question(
        [function["name"] for tool in tools for function in tool["functionDeclarations"]],
        sum("functionResponse" in part for each in body["contents"] for part in each["parts"]),
        body.get("generationConfig", {}).get("maxOutputTokens"),
    )


def _candidates(parts: list[Json], **fields: str) -> Json:
    return {"candidates": [{"index": 0, "content": {"role": "model", "parts": parts}, **fields}]}


def _whole(answer: Answer) -> Json:
    parts: list[Json] = [{"text": answer.text}] if answer.text else []
    if answer.tool:
        parts.append({"functionCall": {"name": answer.tool, "args": answer.arguments}})
    return {
        **_candidates(parts, finishReason="STOP"),
        "modelVersion": answer.model,
        "usageMetadata": {
            "promptTokenCount": answer.prompt_tokens,
            "cachedContentTokenCount": answer.usage.cache_read_tokens,
            "candidatesTokenCount": answer.usage.output_tokens - answer.reasoning_tokens,
            "thoughtsTokenCount": answer.reasoning_tokens,
            "totalTokenCount": answer.usage.tokens,
        },
    }


def _events(answer: Answer, _request: Json) -> Iterator[Json]:
    so_far = {"promptTokenCount": answer.prompt_tokens, "totalTokenCount": answer.prompt_tokens}
    if answer.text:
        yield {**_candidates([{"text": answer.text[:1]}]), "usageMetadata": so_far}
    yield _whole(replace(answer, text=answer.text[1:]))


GENERATE_CONTENT = Wire("x-goog-api-key", _read, _whole, _events)
