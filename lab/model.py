"""A scripted stand-in for a model's provider. It speaks Anthropic's Messages protocol."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from aiohttp import web

Json = dict[str, Any]

MAX_REQUEST_BYTES = 32 * 1024 * 1024
USAGE = {"input_tokens": 100, "output_tokens": 10}


@dataclass(frozen=True)
class ModelRequest:
    path: str
    # Names are in lower case.
    headers: Mapping[str, str]
    body: Json


class ScriptedModel:
    """Asks for each of `commands` in turn through the Bash tool, then says `final_text`.

    Its place in the script is read from the conversation, so every new conversation starts
    again and a retried request gets the same answer. Use it with `async with`.
    """

    def __init__(
        self,
        commands: Sequence[str] = (),
        final_text: str = "Done.",
        *,
        key: str = "scripted-model-key",
    ) -> None:
        self.commands = commands
        self.final_text = final_text
        self.key = key
        self.url = ""
        self.requests: list[ModelRequest] = []
        # While set, every request with the right key is answered with this status.
        self.outage_status: int | None = None
        app = web.Application(client_max_size=MAX_REQUEST_BYTES)
        app.router.add_post("/v1/messages{counting:(/count_tokens)?}", self._answer)
        self._runner = web.AppRunner(app, access_log=None)

    async def __aenter__(self) -> Self:
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()

    async def _answer(self, request: web.Request) -> web.StreamResponse:
        body = await request.json()
        headers = {name.lower(): value for name, value in request.headers.items()}
        self.requests.append(ModelRequest(request.path, headers, body))
        if headers.get("x-api-key") != self.key:
            return _error(401, "authentication_error", "invalid x-api-key")
        if self.outage_status:
            return _error(self.outage_status, "api_error", "The scripted model is down.")
        if request.match_info["counting"]:
            return web.json_response({"input_tokens": USAGE["input_tokens"]})

        block = self._next_block(body)
        message = {
            "id": f"msg_{len(self.requests)}",
            "type": "message",
            "role": "assistant",
            "model": body.get("model"),
            "content": [block],
            "stop_reason": "tool_use" if block["type"] == "tool_use" else "end_turn",
            "stop_sequence": None,
            "usage": USAGE,
        }
        if not body.get("stream"):
            return web.json_response(message)
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)
        for kind, fields in _events(message):
            data = json.dumps({"type": kind, **fields})
            await response.write(f"event: {kind}\ndata: {data}\n\n".encode())
        return response

    def _next_block(self, body: Json) -> Json:
        done = sum(
            block["type"] == "tool_result"
            for message in body.get("messages", [])
            if isinstance(message["content"], list)
            for block in message["content"]
        )
        # Agents also ask side questions, such as for a title, and offer no tools with those.
        has_bash = any(tool.get("name") == "Bash" for tool in body.get("tools", []))
        if not has_bash or done >= len(self.commands):
            return {"type": "text", "text": self.final_text}
        call = {"command": self.commands[done]}
        return {"type": "tool_use", "id": f"toolu_{done}", "name": "Bash", "input": call}


def _events(message: Json) -> Iterator[tuple[str, Json]]:
    [block] = message["content"]
    if block["type"] == "text":
        empty, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
    else:
        empty = {**block, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    usage = {**USAGE, "output_tokens": 1}
    opening: Json = {**message, "content": [], "stop_reason": None, "usage": usage}
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield "message_start", {"message": opening}
    yield "content_block_start", {"index": 0, "content_block": empty}
    yield "content_block_delta", {"index": 0, "delta": delta}
    yield "content_block_stop", {"index": 0}
    yield "message_delta", {"delta": ending, "usage": USAGE}
    yield "message_stop", {}


def _error(status: int, kind: str, message: str) -> web.Response:
    body = {"type": "error", "error": {"type": kind, "message": message}}
    return web.json_response(body, status=status)
