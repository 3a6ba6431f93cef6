"""Which requests of Anthropic's protocol may leave a sandbox."""

import json
from typing import Any

DEFAULT_URL = "https://api.anthropic.com"
MESSAGES_PATH = "/v1/messages"
PATHS = (MESSAGES_PATH, "/v1/messages/count_tokens")
REQUEST_HEADERS = ("anthropic-version", "anthropic-beta", "accept", "user-agent", "x-app")
RESPONSE_HEADERS = ("content-type", "request-id", "retry-after", "x-should-retry")
STREAM_ERROR = b"\nevent: error"

# Tools that the client runs, or that only search the request's own tools. A list of what is
# allowed, so that a hosted tool invented later is refused.
LOCAL_TOOL_TYPES = ("custom", "bash_", "text_editor_", "computer_", "memory_", "tool_search_tool_")
HOSTED_FIELDS = ("mcp_servers", "container")
INLINE_SOURCE_TYPES = ("base64", "text", "content")


class RefusedRequestError(Exception):
    """The message is for the agent."""


def vet(body: bytes) -> bytes:
    """The request, written afresh so that the provider cannot read it differently than we did."""
    try:
        request = json.loads(body)
        for name in HOSTED_FIELDS:
            if request.get(name):
                raise RefusedRequestError(f"Jobcard does not allow `{name}`.")
        for tool in request.get("tools") or []:
            kind = tool.get("type") or "custom"
            if not kind.startswith(LOCAL_TOOL_TYPES):
                raise RefusedRequestError(f"Jobcard does not allow the hosted tool `{kind}`.")
        _refuse_remote_sources([request.get("system"), request.get("messages")])
        return json.dumps(request, separators=(",", ":")).encode()
    except (ValueError, AttributeError, TypeError, RecursionError):
        raise RefusedRequestError("The body is not a Messages request in JSON.") from None


def _refuse_remote_sources(content: Any) -> None:
    """The provider would fetch an image or a document from any address that the agent names."""
    if isinstance(content, list):
        for block in content:
            _refuse_remote_sources(block)
    elif isinstance(content, dict):
        source = content.get("source")
        if isinstance(source, dict) and source.get("type") not in INLINE_SOURCE_TYPES:
            raise RefusedRequestError("Jobcard allows only inline images and documents.")
        _refuse_remote_sources([content.get("content"), source])


def error_body(kind: str, message: str) -> dict[str, object]:
    return {"type": "error", "error": {"type": kind, "message": message}}


def is_providers_fault(status: int, body: bytes) -> bool:
    """False for errors that the request's own content caused."""
    if status == 400:
        return b"credit balance" in body or b"usage limit" in body
    return status not in (413, 422)
