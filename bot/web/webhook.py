"""POST /webhook: verify, commit, answer."""

import re
import time
from contextlib import suppress
from urllib.parse import parse_qs

import structlog
from aiohttp import web
from gidgethub import ValidationFailure
from gidgethub.sansio import validate_event

from bot.domain.hints import Delivery
from bot.ledger.database import LedgerUnavailableError
from bot.services.intake import Intake
from bot.services.tracing import identities_of
from bot.web.metrics import Metrics
from bot.web.payloads import MalformedError, hint_of

log = structlog.get_logger()

MAX_BODY_BYTES = 25 * 1024 * 1024

_SIGNATURE = re.compile(r"sha256=[0-9a-f]{64}")
_HEADER_VALUE = re.compile(r"[\x20-\x7e]{1,200}")
_REFUSALS = {401: "unsigned", 503: "unavailable"}


class Webhook:
    def __init__(
        self, intake: Intake, metrics: Metrics, secret: str, next_secret: str | None
    ) -> None:
        """Either secret is accepted, so that GitHub can change over at any time."""
        self._secrets = {
            "current": secret,
            **({} if next_secret is None else {"next": next_secret}),
        }
        if not all(each.strip() for each in self._secrets.values()):
            raise ValueError("a webhook secret is required: without one anyone could send events")
        self._intake = intake
        self._metrics = metrics
        # The module's logger would be put together anew for each line.
        self._log = log.bind()

    async def receive(self, request: web.Request) -> web.Response:
        began = time.perf_counter()
        try:
            is_new = await self._accept(request, await self._signed_body(request))
        except web.HTTPError as error:
            self._metrics.deliveries[_REFUSALS.get(error.status, "malformed")].inc()
            raise
        finally:
            self._metrics.delivery_seconds.observe(time.perf_counter() - began)
        self._metrics.deliveries["recorded" if is_new else "repeated"].inc()
        return web.Response(status=202, text="recorded\n" if is_new else "already recorded\n")

    async def _signed_body(self, request: web.Request) -> bytes:
        """A refusal here is counted but not logged: anyone could fill the log with them."""
        if (request.content_length or 0) > MAX_BODY_BYTES:
            raise web.HTTPRequestEntityTooLarge(MAX_BODY_BYTES, request.content_length or 0)
        # gidgethub would also take SHA-1, and trips over a signature that is not ASCII.
        signature = request.headers.get("X-Hub-Signature-256", "")
        if not _SIGNATURE.fullmatch(signature):
            raise web.HTTPUnauthorized(text="X-Hub-Signature-256 is missing or malformed\n")
        body = await request.read()
        for name, secret in self._secrets.items():
            with suppress(ValidationFailure):
                validate_event(body, signature=signature, secret=secret)
                self._metrics.signatures[name].inc()
                return body
        raise web.HTTPUnauthorized(text="the signature does not match the secret\n")

    async def _accept(self, request: web.Request, body: bytes) -> bool:
        event = _header(request, "X-GitHub-Event")
        delivery_id = _header(request, "X-GitHub-Delivery")
        names = {"delivery_id": delivery_id, "github_event": event}
        try:
            hint = hint_of(event, _payload(request, body))
            is_new = await self._intake.accept(Delivery(delivery_id, event, hint))
        except MalformedError as error:
            self._log.warning("delivery malformed", error=str(error), **names)
            raise web.HTTPBadRequest(text=f"{error}\n") from None
        except LedgerUnavailableError as error:
            self._log.warning("delivery not recorded", error=str(error), **names)
            raise web.HTTPServiceUnavailable(text="the ledger is unreachable\n") from None
        self._log.info(
            "delivery recorded" if is_new else "delivery repeated", **names, **identities_of(hint)
        )
        return is_new


def _header(request: web.Request, name: str) -> str:
    value = request.headers.get(name, "")
    if not _HEADER_VALUE.fullmatch(value):
        raise web.HTTPBadRequest(text=f"the {name} header is missing or malformed\n")
    return value


def _payload(request: web.Request, body: bytes) -> bytes | str:
    if request.content_type != "application/x-www-form-urlencoded":
        return body
    fields = parse_qs(body.decode(errors="replace"))
    if "payload" not in fields:
        raise MalformedError("the form has no payload field")
    return fields["payload"][0]
