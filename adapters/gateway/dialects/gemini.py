"""Gemini's generateContent."""

import re
from typing import Any, ClassVar

from adapters.gateway.dialects import base
from adapters.gateway.dialects.base import Json, Piece, Prompt, Tally, listed, only, refuse
from bot.domain.usage import Usage

MODEL_PATH = r"/v1(?:beta)?/models/(?P<model>[\w.-]+)"
FIELDS = (
    *("contents", "systemInstruction", "tools", "toolConfig"),
    *("generationConfig", "safetySettings"),
)
SCHEMAS = ("responseSchema", "responseJsonSchema")
GENERATION_FIELDS = (
    *(*SCHEMAS, "responseMimeType", "maxOutputTokens", "thinkingConfig", "stopSequences"),
    *("temperature", "topP", "topK", "seed", "presencePenalty", "frequencyPenalty"),
)
PART_FIELDS = (
    *("text", "thought", "thoughtSignature"),
    *("functionCall", "functionResponse", "inlineData"),
)
IMAGE_TOKENS = 8_000
# No model's least budget is higher. `maxOutputTokens` covers thoughts in any case.
MIN_THINKING_TOKENS = 512


class GenerateContent(base.Dialect):
    protocol = "gemini"
    generating = re.compile(f"{MODEL_PATH}:(?:generateContent|streamGenerateContent)", re.ASCII)
    counting = re.compile(f"{MODEL_PATH}:countTokens", re.ASCII)
    query: ClassVar[dict[str, str]] = {"alt": "sse"}

    def vet(self, request: Json, path: str) -> tuple[Json, Prompt]:
        base.refuse_fields(_in_camel_case(request), ("cachedContent",))
        if re.search("-(image|tts|audio)", _model(path)):
            # Their output has prices of its own, far above that of text.
            raise refuse("models that make images or sound")
        request = only(request, FIELDS)
        config = _in_camel_case(request.get("generationConfig") or {})
        base.refuse_several(config, "candidateCount")
        config = request["generationConfig"] = only(config, GENERATION_FIELDS)
        _in_camel_case(config.get("thinkingConfig") or {})
        preamble = [_tool(tool) for tool in listed(request.get("tools"))]
        preamble.append(_content(request.get("systemInstruction") or {}))
        preamble.append(Piece([request.get("toolConfig"), only(config, SCHEMAS)]))
        return request, Prompt(
            _model(path),
            None,
            preamble,
            [_content(content) for content in listed(request["contents"])],
            base.named_limit(config.get("maxOutputTokens")),
        )

    def limit_output(self, request: Json, tokens: int) -> None:
        config = request["generationConfig"]
        config["maxOutputTokens"] = tokens
        thinking = config.get("thinkingConfig") or {}
        budget = thinking.get("thinkingBudget")
        if isinstance(budget, int) and budget >= tokens:
            thinking["thinkingBudget"] = min(budget, max(MIN_THINKING_TOKENS, tokens // 2))

    def read(self, event: Json, tally: Tally) -> None:
        tally.counts = event.get("usageMetadata") or tally.counts
        tally.has_failed |= bool(event.get("error"))
        tally.is_finished |= bool((event.get("promptFeedback") or {}).get("blockReason"))
        tally.is_finished |= any(each.get("finishReason") for each in event.get("candidates", []))

    def usage(self, counts: Json) -> Usage:
        cached, tool_results, answer, thoughts = (
            base.optional_count(counts, f"{name}TokenCount")
            for name in ("cachedContent", "toolUsePrompt", "candidates", "thoughts")
        )
        fresh = base.count(counts["promptTokenCount"] - cached)
        return Usage(fresh + tool_results, answer + thoughts, cached)

    def vet_count(self, request: Json, path: str) -> Json:
        inner = _in_camel_case(request).get("generateContentRequest") or request
        return self.count_request(self.vet(inner, path)[0], path)[1]

    def count_request(self, request: Json, path: str) -> tuple[str, Json]:
        inner = {**request, "model": f"models/{_model(path)}"}
        return f"{path.partition(':')[0]}:countTokens", {"generateContentRequest": inner}


def _model(path: str) -> str:
    return base.model_name(path.rpartition("/")[2].partition(":")[0])


def _in_camel_case(fields: Json) -> Json:
    """Renames in place. The provider takes each name in two spellings."""
    for name in [name for name in fields if "_" in name]:
        fields[re.sub("_(.)", lambda match: match[1].upper(), name)] = fields.pop(name)
    return fields


def _tool(tool: Json) -> Piece:
    for name in _in_camel_case(tool):
        if name != "functionDeclarations":
            raise refuse(f"the hosted tool `{name}`")
    return Piece(tool)


def _content(content: Json) -> Piece:
    return Piece(content, _parts_tokens(content.get("parts")))


def _parts_tokens(parts: Any) -> int:
    return sum(map(_part_tokens, listed(parts)))


def _part_tokens(part: Json) -> int:
    # Among the rest is `fileData`, which the provider would fetch from any address.
    base.refuse_fields(_in_camel_case(part), set(part) - set(PART_FIELDS))
    tokens = _parts_tokens((part.get("functionResponse") or {}).get("parts"))
    if inline := _in_camel_case(part.get("inlineData") or {}):
        kind = inline["mimeType"].lower()
        if kind.startswith("image/"):
            tokens += base.in_place_of(inline["data"], IMAGE_TOKENS)
        elif kind.startswith(("application/pdf", "text/")):
            tokens += base.in_place_of(inline["data"], base.DOCUMENT_TOKENS)
        else:
            # Sound and video have prices of their own.
            raise refuse(f"content of the type `{kind}`")
    return tokens
