"""Follows the script, makes up each call's usage, and keeps the total."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass
from functools import partial
from typing import Self

from aiohttp import web

from bot.domain.usage import Usage
from lab.model.anthropic import MESSAGES
from lab.model.gemini import GENERATE_CONTENT
from lab.model.openai import CHAT, RESPONSES
from lab.model.turns import Answer, Json, Question, Wire

MAX_REQUEST_BYTES = 32 * 1024 * 1024
BYTES_PER_TOKEN = 4
ROUTES = {
    "/v1/messages{counting:(/count_tokens)?}": MESSAGES,
    "/v1/chat/completions": CHAT,
    "/v1/responses{counting:(/input_tokens)?}": RESPONSES,
    "/v1beta/models/{model}:{method:generateContent|streamGenerateContent}": GENERATE_CONTENT,
    "/v1beta/models/{model}:{counting:countTokens}": GENERATE_CONTENT,
}
# Each program's shell tool, and the name of the argument that takes the command.
SHELL_TOOLS = {
    "Bash": "command",
    "bash": "command",
    "exec_command": "cmd",
    "run_shell_command": "command",
}
# mini-swe-agent takes no answer without a command, and asks for this one at the end.
SUBMIT = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"


@dataclass(frozen=True)
class ModelRequest:
    path: str
    # Names are in lower case.
    headers: Mapping[str, str]
    body: Json


class ScriptedModel:
    """Asks for each of `commands` in turn through the agent's shell tool, then says `final_text`.

    Its place in the script is read from the conversation, so every new conversation starts
    again and a retried request gets the same answer. With `loops` it repeats the commands for
    ever. An answer counts as `output_tokens` and a few more, or the request's limit if that is
    lower. Use it with `async with`.
    """

    def __init__(
        self,
        commands: Sequence[str] = (),
        final_text: str = "Done.",
        *,
        key: str = "scripted-model-key",
        loops: bool = False,
        output_tokens: int = 10,
    ) -> None:
        self.commands = commands
        self.final_text = final_text
        self.key = key
        self.loops = loops
        self.output_tokens = output_tokens
        self.url = ""
        self.requests: list[ModelRequest] = []
        # What a provider would bill: for each answer, delivered or not.
        self.usages: list[Usage] = []
        # While set, every request with the right key is answered with this status.
        self.outage_status: int | None = None
        app = web.Application(client_max_size=MAX_REQUEST_BYTES)
        for path, wire in ROUTES.items():
            app.router.add_post(path, partial(self._serve, wire))
        self._runner = web.AppRunner(app, access_log=None)

    @property
    def served(self) -> Usage:
        return total(self.usages)

    async def __aenter__(self) -> Self:
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()

    async def _serve(self, wire: Wire, request: web.Request) -> web.StreamResponse:
        body = await request.json()
        headers = {name.lower(): value for name, value in request.headers.items()}
        self.requests.append(ModelRequest(request.path, headers, body))
        if headers.get(wire.key_header, "").removeprefix("Bearer ") != self.key:
            return _error(401, "authentication_error", f"invalid {wire.key_header}")
        if self.outage_status:
            return _error(self.outage_status, "api_error", "The scripted model is down.")
        text = json.dumps(body, ensure_ascii=False)
        prompt_tokens = len(text.encode(errors="replace")) // BYTES_PER_TOKEN + 1
        if request.match_info.get("counting"):
            name = "totalTokens" if wire is GENERATE_CONTENT else "input_tokens"
            return web.json_response({name: prompt_tokens})

        question = wire.read(body)
        self.usages.append(self._usage(wire, question, prompt_tokens))
        answer = Answer(
            str(len(self.requests)),
            request.match_info.get("model") or body.get("model"),
            *self._next_step(question, must_submit=SUBMIT in text),
            self.usages[-1],
        )
        if body.get("stream") or request.match_info.get("method") == "streamGenerateContent":
            return await _stream(request, wire.events(answer, body))
        return web.json_response(wire.whole(answer))

    def _next_step(self, question: Question, *, must_submit: bool) -> tuple[str, str | None, Json]:
        # Agents also ask side questions, such as for a title, and offer no tools with those.
        tool = next((name for name in question.tools if name in SHELL_TOOLS), None)
        done, commands = question.tool_results, self.commands or ["true"]
        if tool and done < len(self.commands):
            text, command = "", commands[done]
        elif tool and self.loops:
            # Some agents stop a model that repeats itself exactly.
            text, command = "", f"{commands[done % len(commands)]}\n# turn {done}"
        elif tool and must_submit:
            text, command = self.final_text, SUBMIT
        else:
            return self.final_text, None, {}
        return text, tool, {SHELL_TOOLS[tool]: command}

    def _usage(self, wire: Wire, question: Question, prompt_tokens: int) -> Usage:
        read = prompt_tokens * question.tool_results // (question.tool_results + 1)
        written = (prompt_tokens - read) // 2 if wire.charges_for_cache_writes else 0
        output = self.output_tokens + question.tool_results % 7
        output = min(output, question.output_limit or output)
        return Usage(prompt_tokens - read - written, output, read, written)


def total(usages: Iterable[Usage]) -> Usage:
    return Usage(*map(sum, zip(*map(astuple, usages), strict=True)))


async def _stream(request: web.Request, events: Iterable[Json | str]) -> web.StreamResponse:
    response = web.StreamResponse(headers={"content-type": "text/event-stream"})
    with suppress(ConnectionError):
        await response.prepare(request)
        for event in events:
            if isinstance(event, dict):
                name = f"event: {event['type']}\n" if "type" in event else ""
                await response.write(f"{name}data: {json.dumps(event)}\n\n".encode())
            else:
                await response.write(f"data: {event}\n\n".encode())
    return response


def _error(status: int, kind: str, message: str) -> web.Response:
    body = {"type": "error", "error": {"type": kind, "message": message, "code": status}}
    return web.json_response(body, status=status)
