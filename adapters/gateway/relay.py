"""Sends one vetted request to the provider, and streams the reply back."""

import json
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass
from types import SimpleNamespace

import aiohttp
from aiohttp import web

from adapters.gateway.account import Charge
from adapters.gateway.dialects.base import Dialect, Json, count
from adapters.gateway.errors import NO_RETRY, error_response
from adapters.gateway.provider import TIMEOUT_STATUSES, Health, Provider, is_providers_fault
from adapters.gateway.redaction import Redactor, redact
from adapters.gateway.replies import MALFORMED, ReplyReader
from adapters.proxies import proxy_for
from bot.domain.usage import Usage

REQUEST_HEADERS = (
    *("accept", "user-agent", "anthropic-version", "anthropic-beta", "x-app"),
    # Says that Codex has put its tools among the input.
    "x-openai-internal-codex-responses-lite",
)
RESPONSE_HEADERS = ("content-type", "request-id", "x-request-id", "retry-after", "x-should-retry")
MAX_ERROR_BYTES = 64 * 1024
TIMEOUT = aiohttp.ClientTimeout(total=None, connect=30, sock_read=600)


def open_session() -> aiohttp.ClientSession:
    async def on_sent(_session: object, trace: SimpleNamespace, _details: object) -> None:
        trace.trace_request_ctx["charge"].usage = None

    tracing = aiohttp.TraceConfig()
    tracing.on_request_headers_sent.append(on_sent)
    return aiohttp.ClientSession(
        # A request lost on a connection that had gone stale would cost its whole grant.
        connector=aiohttp.TCPConnector(force_close=True),
        timeout=TIMEOUT,
        cookie_jar=aiohttp.DummyCookieJar(),
        trace_configs=[tracing],
    )


@dataclass(frozen=True)
class Relay:
    session: aiohttp.ClientSession
    provider: Provider
    dialect: Dialect
    request: web.BaseRequest
    on_traffic: Callable[[], None]

    async def count_tokens(self, body: Json) -> int | None:
        """The provider's own count of a prompt, where it offers one."""
        if counting := self.dialect.count_request(body, self.request.path):
            with suppress(aiohttp.ClientError, TimeoutError, *MALFORMED):
                async with self._post(*counting, Charge()) as reply:
                    said = await reply.json()
                    return count(said.get("input_tokens") or said["totalTokens"])
        return None

    async def forward(self, body: Json, charge: Charge, health: Health) -> web.StreamResponse:
        """Keeps `charge` up to date at every step, since any step may be the last."""
        try:
            async with self._post(self.request.path, body, charge) as reply:
                if reply.status < 300:
                    return await self._pass_on(reply, charge, health)
                if reply.status not in TIMEOUT_STATUSES:
                    charge.usage = Usage()
                return await self._pass_on_error(reply, health)
        except (aiohttp.ClientError, TimeoutError) as error:
            health.record(f"The model's provider could not be reached: {self._name(error)}")
            return error_response(502, "Jobcard could not reach the model's provider.")

    def _post(
        self, path: str, body: Json, charge: Charge
    ) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        offered, protocol = self.request.headers, self.dialect.protocol
        headers = {
            name: ",".join(offered.getall(name)) for name in REQUEST_HEADERS if name in offered
        }
        query = self.dialect.query if path == self.request.path else {}
        address = self.provider.address(protocol, path)
        return self.session.post(
            address,
            params={name: value for name, value in query.items() if name in self.request.query},
            # Written afresh, so that the provider cannot read it differently than we did.
            data=json.dumps(body, separators=(",", ":")).encode(),
            headers={
                **headers,
                **self.provider.authorisation(protocol),
                "content-type": "application/json",
            },
            allow_redirects=False,
            proxy=proxy_for(address),
            trace_request_ctx={"charge": charge},
        )

    async def _pass_on(
        self, reply: aiohttp.ClientResponse, charge: Charge, health: Health
    ) -> web.StreamResponse:
        """Leaves the response open, so that the call is settled before the caller sees its end."""
        response = web.StreamResponse(status=reply.status, headers=self._reply_headers(reply))
        reader = ReplyReader(self.dialect, is_stream=reply.content_type == "text/event-stream")
        redactor = Redactor(self.provider.key)
        failure = None
        try:
            await response.prepare(self.request)
            async for chunk in reply.content.iter_any():
                self.on_traffic()
                reader.feed(chunk)
                await response.write(redactor.feed(chunk))
            reader.finish()
            if not reader.was_understood:
                failure = "The model's provider did not answer in JSON. Check JOBCARD_MODEL_URL."
            await response.write(redactor.finish())
        except (aiohttp.ClientError, OSError) as error:
            # With the agent still connected, it was the provider's side that broke.
            if (transport := self.request.transport) and not transport.is_closing():
                failure = f"The model's provider broke off its reply: {self._name(error)}"
                # A clean end would pass half a reply off as a whole one.
                transport.close()
        finally:
            charge.usage = reader.usage
            if reader.has_failed:
                failure = "The model's provider ended its reply with an error."
            health.record(failure)
            health.has_answered |= not failure
        return response

    async def _pass_on_error(self, reply: aiohttp.ClientResponse, health: Health) -> web.Response:
        redactor = Redactor(self.provider.key)
        body = b""
        async for chunk in reply.content.iter_any():
            body += redactor.feed(chunk)
            if len(body) > MAX_ERROR_BYTES:
                break
        else:
            body += redactor.finish()
        # Clients retry for minutes in the hope of a new key, which will not come.
        is_lasting = reply.status == 401
        failure = None
        if is_providers_fault(reply.status, body):
            said = body[:500].decode(errors="replace")
            failure = f"The model's provider answered {reply.status}: {said}"
        health.record(failure, is_lasting=is_lasting)
        if reply.status < 400:
            return error_response(502, "The model's provider answered with a redirect.")
        headers = self._reply_headers(reply) | (NO_RETRY if is_lasting else {})
        return web.Response(status=reply.status, body=body, headers=headers)

    def _reply_headers(self, reply: aiohttp.ClientResponse) -> dict[str, str]:
        return {
            name: redact(reply.headers[name], self.provider.key)
            for name in RESPONSE_HEADERS
            if name in reply.headers
        }

    def _name(self, error: Exception) -> str:
        return redact(str(error), self.provider.key) or type(error).__name__
