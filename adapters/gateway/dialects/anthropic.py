"""Anthropic's Messages."""

import re
from typing import Any, ClassVar

from adapters.gateway.dialects import base
from adapters.gateway.dialects.base import Json, Piece, Prompt, Tally, listed, only, refuse
from bot.domain.usage import Usage

COUNTED_FIELDS = (
    *("model", "messages", "system", "tools", "tool_choice"),
    *("thinking", "output_config", "output_format", "context_management", "cache_control"),
)
FIELDS = (
    *COUNTED_FIELDS,
    *("max_tokens", "stream", "stop_sequences", "temperature", "top_k", "top_p", "metadata"),
)
HOSTED_FIELDS = ("mcp_servers", "container")
BUILT_IN_LOCAL_TOOLS = ("bash_", "text_editor_", "computer_", "memory_")
TEXT_BLOCKS = ("text", "thinking", "redacted_thinking", "tool_use")
NESTING_BLOCKS = ("tool_result", "search_result")
# The provider scales larger images down.
IMAGE_TOKENS = 8_000
MIN_THINKING_TOKENS = 1_024


class Messages(base.Dialect):
    protocol = "anthropic"
    generating = re.compile("/v1/messages")
    counting = re.compile("/v1/messages/count_tokens")
    query: ClassVar[dict[str, str]] = {"beta": "true"}

    def vet(self, request: Json, path: str) -> tuple[Json, Prompt]:
        base.refuse_fields(request, HOSTED_FIELDS)
        request = only(request, FIELDS)
        _shorten_cache_life(request)
        # The other edits have the model write a summary, beyond `max_tokens`.
        _keep_edits(request, "clear_")
        preamble = [_tool(tool) for tool in listed(request.get("tools"))]
        preamble += _blocks(request.get("system"))
        preamble.append(Piece(only(request, ("tool_choice", "output_config", "output_format"))))
        conversation = []
        for message in listed(request["messages"]):
            conversation.append(Piece({**message, "content": None}))
            conversation += _blocks(message["content"])
        return request, Prompt(
            base.model_name(request["model"]),
            [(request.get("thinking") or {}).get("type"), request.get("context_management")],
            preamble,
            conversation,
            base.named_limit(request.get("max_tokens")),
        )

    def limit_output(self, request: Json, tokens: int) -> None:
        request["max_tokens"] = tokens
        thinking = request.get("thinking") or {}
        budget = thinking.get("budget_tokens")
        if not isinstance(budget, int) or budget < tokens:
            return
        if tokens > MIN_THINKING_TOKENS:
            thinking["budget_tokens"] = max(MIN_THINKING_TOKENS, tokens // 2)
        else:
            del request["thinking"]
            _keep_edits(request, "clear_tool_")

    def read(self, event: Json, tally: Tally) -> None:
        kind = event.get("type")
        counts = (event["message"] if kind == "message_start" else event).get("usage") or {}
        tally.counts |= {name: value for name, value in counts.items() if value is not None}
        tally.is_finished |= kind in ("message", "message_delta") and bool(counts)
        tally.has_failed |= kind == "error"
        tally.has_output |= str(kind).startswith("content_block")
        # An overload often comes like this, and the opening counts are then all that there was.
        tally.is_finished |= kind == "error" and bool(tally.counts) and not tally.has_output

    def usage(self, counts: Json) -> Usage:
        return Usage(
            base.count(counts["input_tokens"]),
            base.count(counts["output_tokens"]),
            base.optional_count(counts, "cache_read_input_tokens"),
            base.optional_count(counts, "cache_creation_input_tokens"),
        )

    def count_request(self, request: Json, path: str) -> tuple[str, Json]:
        return f"{path}/count_tokens", only(request, COUNTED_FIELDS)


def _keep_edits(request: Json, prefix: str) -> None:
    edits = listed((request.pop("context_management", None) or {}).get("edits"))
    if kept := [edit for edit in edits if edit["type"].startswith(prefix)]:
        request["context_management"] = {"edits": kept}


def _shorten_cache_life(holder: Json) -> None:
    """Writing to the one-hour cache costs more than the list price of a cache write."""
    if holder.get("cache_control"):
        holder["cache_control"].pop("ttl", None)


def _piece(block: Json, extra_tokens: int = 0) -> Piece:
    _shorten_cache_life(block)
    # Clients move the cache's marks along as a conversation grows.
    return Piece({**block, "cache_control": None}, extra_tokens)


def _tool(tool: Json) -> Piece:
    kind = tool.get("type") or "custom"
    if kind == "custom":
        return _piece(tool)
    if not kind.startswith(BUILT_IN_LOCAL_TOOLS):
        raise refuse(f"the hosted tool `{kind}`")
    return _piece(tool, base.BUILT_IN_TOOL_TOKENS)


def _blocks(content: Any) -> list[Piece]:
    if isinstance(content, str):
        content = [{"type": "text", "text": content}]
    return [_piece(block, _extra_tokens(block)) for block in listed(content)]


def _extra_tokens(block: Json) -> int:
    kind = block["type"]
    if kind in TEXT_BLOCKS:
        return 0
    if kind in NESTING_BLOCKS:
        return sum(piece.extra_tokens for piece in _blocks(block.get("content")))
    if kind not in ("image", "document"):
        raise refuse(f"content of the type `{kind}`")
    source = block["source"]
    # The provider would fetch from any address that the agent names.
    if source["type"] not in ("base64", "text", "content"):
        raise refuse("images or documents that are not inline")
    if kind == "image":
        return base.in_place_of(source["data"], IMAGE_TOKENS)
    _blocks(source.get("content"))
    # Even plain text grows, by the marks that citations put between its sentences.
    return base.in_place_of(source.get("data", ""), base.DOCUMENT_TOKENS)
