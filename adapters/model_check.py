"""Asks a model for one word, to learn whether its address, key and name are right."""

import json
from collections.abc import Iterator
from urllib.parse import quote, urlsplit

import aiohttp

from adapters.gateway.provider import ACCOUNT_TROUBLE, Provider
from adapters.gateway.redaction import redact
from adapters.proxies import proxy_for
from bot.domain.findings import Finding, failed, ok, warning
from bot.domain.foreign_text import one_line
from bot.domain.usage import Protocol

_TIMEOUT = aiohttp.ClientTimeout(total=60, connect=10)
_MAX_REPLY_BYTES = 64 * 1024
# The least that OpenAI takes.
_OUTPUT_TOKENS = 16
_PROMPT = "Say OK."
# Providers check the key before the model's name, so this finds a bad key at no cost.
_NO_MODEL = "none"
_BEST_FIRST = ("ok", "warning", "failed")


async def check_model(name: str, provider: Provider, model: str | None) -> Finding:
    """A server may speak only one of the agent's protocols, so the best answer counts."""
    answers = []
    async with aiohttp.ClientSession(timeout=_TIMEOUT) as session:
        for protocol, path, body in _requests(provider, model or _NO_MODEL):
            headers = {**provider.authorisation(protocol), "anthropic-version": "2023-06-01"}
            address = provider.address(protocol, path)
            try:
                async with session.post(
                    address,
                    json=body,
                    headers=headers,
                    allow_redirects=False,
                    proxy=proxy_for(address),
                ) as reply:
                    said = await _read(reply)
            except (aiohttp.ClientError, TimeoutError, ValueError) as error:
                detail = f"{_host(provider)} cannot be reached ({type(error).__name__})."
                return failed(name, detail, "Check JOBCARD_MODEL_URL, and HTTPS_PROXY if any.")
            finding = _judge(name, provider, model, reply.status, said)
            if finding.status == "ok":
                return finding
            answers.append((reply.status == 404, _BEST_FIRST.index(finding.status), finding))
    return min(answers, key=lambda answer: answer[:2])[2]


def _requests(provider: Provider, model: str) -> Iterator[tuple[Protocol, str, object]]:
    chat = {"model": model, "messages": [{"role": "user", "content": _PROMPT}]}
    if "anthropic" in provider.protocols:
        yield "anthropic", "/v1/messages", {**chat, "max_tokens": 1}
    if "openai" in provider.protocols:
        yield "openai", "/v1/chat/completions", {**chat, "max_completion_tokens": _OUTPUT_TOKENS}
        asked = {"model": model, "input": _PROMPT, "max_output_tokens": _OUTPUT_TOKENS}
        yield "openai", "/v1/responses", asked
    if "gemini" in provider.protocols:
        contents = [{"role": "user", "parts": [{"text": _PROMPT}]}]
        limit = {"maxOutputTokens": _OUTPUT_TOKENS}
        path = f"/v1beta/models/{quote(model, safe='')}:generateContent"
        yield "gemini", path, {"contents": contents, "generationConfig": limit}


async def _read(reply: aiohttp.ClientResponse) -> bytes:
    said = b""
    while chunk := await reply.content.read(_MAX_REPLY_BYTES - len(said)):
        said += chunk
    return said


def _judge(name: str, provider: Provider, model: str | None, status: int, said: bytes) -> Finding:
    host, text = _host(provider), said.decode(errors="replace")
    try:
        answer = json.loads(text)
    except (ValueError, RecursionError):
        answer = None
    if status < 300 and isinstance(answer, dict):
        return ok(name, f"{host} accepts the key{f', and {model} answers' if model else ''}.")
    error = answer.get("error") if isinstance(answer, dict) else None
    message = str(error.get("message") if isinstance(error, dict) else error or text)
    detail = f"{host} answered {status}: {one_line(redact(message, provider.key), 200)}"
    if status in (401, 403) or b"API_KEY_INVALID" in said:
        return failed(name, detail, f"Set JOBCARD_MODEL_KEY to a key that {host} issued.")
    if status >= 500 or (status == 429 and b"quota" not in said):
        return failed(name, detail, "The provider is down or busy. Try again later.")
    if not model and answer and status in (400, 404):
        detail = f"{host} did not refuse the key, but no model is named to try it with."
        return warning(name, detail, "Set JOBCARD_MODEL to the one that the command uses.")
    if status in (402, 429) or (status == 400 and ACCOUNT_TROUBLE.search(said)):
        return failed(name, detail, "Check the account's credit, limits and access to the model.")
    return failed(name, detail, "Check the model's name (JOBCARD_MODEL) and JOBCARD_MODEL_URL.")


def _host(provider: Provider) -> str:
    return urlsplit(provider.url).netloc.rpartition("@")[2]
