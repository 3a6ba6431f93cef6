"""OpenAI's Chat Completions and Responses, which most local servers speak too."""

import re
from typing import Any

from adapters.gateway.dialects import base
from adapters.gateway.dialects.base import Json, Piece, Prompt, Tally, listed, only, refuse
from bot.domain.usage import Usage

SHARED_FIELDS = ("stream", "temperature", "top_p", "user", "safety_identifier", "prompt_cache_key")
TOOL_FIELDS = ("tools", "tool_choice", "parallel_tool_calls")
CHAT_LIMITS = ("max_tokens", "max_completion_tokens")
CHAT_SETTINGS = ("reasoning_effort", "verbosity")
CHAT_PREAMBLE = ("tool_choice", "response_format", "functions", "function_call")
CHAT_FIELDS = (
    *(*SHARED_FIELDS, *TOOL_FIELDS, *CHAT_LIMITS, *CHAT_SETTINGS, *CHAT_PREAMBLE),
    *("model", "messages", "stop", "seed", "frequency_penalty", "presence_penalty"),
    *("logit_bias", "logprobs", "top_logprobs", "top_k", "min_p", "repetition_penalty"),
)
COUNTED_RESPONSES_FIELDS = (*TOOL_FIELDS, "model", "input", "instructions", "reasoning", "text")
RESPONSES_FIELDS = (*SHARED_FIELDS, *COUNTED_RESPONSES_FIELDS, "include", "max_output_tokens")
SERVER_STATE = ("previous_response_id", "conversation", "prompt", "background")
LOCAL_CALLS = ("function", "custom_tool", "local_shell", "shell", "apply_patch")
ITEMS = (
    *("message", "reasoning", "tool_search_call", "tool_search_output", "additional_tools"),
    *("agent_message", "configuration_update"),
    *(f"{name}_call{ending}" for name in LOCAL_CALLS for ending in ("", "_output")),
)
TEXT_PARTS = ("text", "input_text", "output_text", "reasoning_text", "refusal", "encrypted_content")
# These search the web whatever the request says.
SEARCHING_MODELS = re.compile(r"[-_]search|deep-research|:online|(^|/)(sonar|compound)", re.I)
# They refuse `max_tokens`, while some local servers know no other limit.
REASONING_MODELS = re.compile(r"gpt-[5-9]|o\d")
# The smallest models count the most tokens for an image.
IMAGE_TOKENS = 50_000


class ChatCompletions(base.Dialect):
    protocol = "openai"
    generating = re.compile("/v1/chat/completions")

    def vet(self, request: Json, path: str) -> tuple[Json, Prompt]:
        base.refuse_fields(request, ("web_search_options", "audio"))
        base.refuse_several(request, "n")
        request = only(request, CHAT_FIELDS)
        if request.get("stream"):
            request["stream_options"] = {"include_usage": True}
        limits = [base.named_limit(request.get(name)) for name in CHAT_LIMITS]
        return request, Prompt(
            _model(request),
            only(request, CHAT_SETTINGS),
            [*_tools(request), Piece(only(request, CHAT_PREAMBLE))],
            [_message(message) for message in listed(request["messages"])],
            min(filter(None, limits), default=None),
        )

    def limit_output(self, request: Json, tokens: int) -> None:
        named = [name for name in CHAT_LIMITS if request.pop(name, None)]
        if REASONING_MODELS.match(request["model"]):
            named = ["max_completion_tokens"]
        request |= dict.fromkeys(named or ["max_tokens"], tokens)

    def read(self, event: Json, tally: Tally) -> None:
        tally.has_failed |= bool(event.get("error"))
        if event.get("usage"):
            tally.counts = event["usage"]
            # Some servers give a running count with every chunk.
            tally.is_finished |= all(
                choice.get("finish_reason") or not any((choice.get("delta") or {}).values())
                for choice in event.get("choices") or []
            ) and bool(tally.counts.get("completion_tokens"))

    def usage(self, counts: Json) -> Usage:
        return _usage(counts, "prompt_tokens", "completion_tokens")


class Responses(base.Dialect):
    protocol = "openai"
    generating = re.compile("/v1/responses")
    counting = re.compile("/v1/responses/input_tokens")

    def vet(self, request: Json, path: str) -> tuple[Json, Prompt]:
        base.refuse_fields(request, SERVER_STATE)
        # What was stored could be brought back by its id, at no cost in bytes.
        request = {**only(request, RESPONSES_FIELDS), "store": False}
        _keep_standard_reasoning(request)
        items = request["input"]
        if isinstance(items, str):
            items = [{"role": "user", "content": items}]
        instructions = _message({"content": request.get("instructions")})
        return request, Prompt(
            _model(request),
            request.get("reasoning"),
            [*_tools(request), instructions, Piece(only(request, ("tool_choice", "text")))],
            [_item(item) for item in listed(items)],
            base.named_limit(request.get("max_output_tokens")),
        )

    def limit_output(self, request: Json, tokens: int) -> None:
        request["max_output_tokens"] = tokens

    def read(self, event: Json, tally: Tally) -> None:
        response = event.get("response") or event
        tally.has_failed |= event.get("type") == "error" or bool(response.get("error"))
        if response.get("usage") and response.get("status") not in ("queued", "in_progress"):
            tally.counts = response["usage"]
            tally.is_finished = True

    def usage(self, counts: Json) -> Usage:
        return _usage(counts, "input_tokens", "output_tokens")

    def vet_count(self, request: Json, path: str) -> Json:
        return only(self.vet(request, path)[0], COUNTED_RESPONSES_FIELDS)

    def count_request(self, request: Json, path: str) -> tuple[str, Json]:
        return f"{path}/input_tokens", only(request, COUNTED_RESPONSES_FIELDS)


def _usage(counts: Json, input_name: str, output_name: str) -> Usage:
    prompt = base.count(counts[input_name])
    details = counts.get(f"{input_name}_details")
    read = base.optional_count(details, "cached_tokens")
    written = base.optional_count(details, "cache_write_tokens")
    # Some compatible servers count reasoning only in the total.
    beyond_prompt = base.optional_count(counts, "total_tokens") - prompt
    output = max(base.count(counts[output_name]), beyond_prompt)
    return Usage(base.count(prompt - read - written), output, read, written)


def _model(request: Json) -> str:
    model = base.model_name(request["model"])
    if SEARCHING_MODELS.search(model):
        raise refuse(f"`{model}`, which searches the web")
    return model


def _keep_standard_reasoning(holder: Json) -> None:
    if holder.get("reasoning"):
        holder["reasoning"] = only(holder["reasoning"], ("effort", "summary", "context"))


def _tools(holder: Json) -> list[Piece]:
    return [Piece(tool, _tool_tokens(tool)) for tool in listed(holder.get("tools"))]


def _tool_tokens(tool: Json) -> int:
    kind = tool["type"]
    if kind in ("function", "custom", "namespace"):
        return sum(piece.extra_tokens for piece in _tools(tool))
    is_local = (
        kind in ("local_shell", "apply_patch")
        or (kind == "shell" and (tool.get("environment") or {}).get("type") == "local")
        or (kind == "tool_search" and tool.get("execution") == "client")
    )
    if not is_local:
        raise refuse(f"the hosted tool `{kind}`")
    return base.BUILT_IN_TOOL_TOKENS


def _item(item: Json) -> Piece:
    kind = item.get("type") or ("message" if "role" in item else "item_reference")
    if kind not in ITEMS:
        raise refuse(f"input of the type `{kind}`")
    _keep_standard_reasoning(item)
    extra_tokens = _message(item).extra_tokens + sum(tool.extra_tokens for tool in _tools(item))
    if kind in ("function_call_output", "custom_tool_call_output"):
        extra_tokens += _content_tokens(item.get("output"))
    return Piece(item, extra_tokens)


def _message(message: Json) -> Piece:
    base.refuse_fields(message, ("audio",))
    return Piece(message, _content_tokens(message.get("content")))


def _content_tokens(content: Any) -> int:
    return 0 if isinstance(content, str) else sum(map(_part_tokens, listed(content)))


def _part_tokens(part: Json) -> int:
    kind = part["type"]
    if kind in TEXT_PARTS:
        return 0
    if kind in ("image_url", "input_image"):
        holder, image = part, part.get("image_url") or ""
        data, tokens = image["url"] if isinstance(image, dict) else image, IMAGE_TOKENS
    elif kind in ("file", "input_file"):
        holder = part["file"] if kind == "file" else part
        data, tokens = holder.get("file_data") or "", base.DOCUMENT_TOKENS
    else:
        raise refuse(f"content of the type `{kind}`")
    base.refuse_fields(holder, ("file_id", "file_url"))
    # The provider would fetch from any address that the agent names.
    if not data.startswith("data:"):
        raise refuse("images or documents that are not inline")
    return base.in_place_of(data, tokens)
