"""POST /webhook: verify, commit, answer."""

import re
from urllib.parse import parse_qs

from aiohttp import web
from gidgethub import ValidationFailure
from gidgethub.sansio import validate_event

from bot.domain.hints import Delivery
from bot.ledger.database import LedgerUnavailableError
from bot.services.intake import Intake
from bot.web.payloads import MalformedError, hint_of

MAX_BODY_BYTES = 25 * 1024 * 1024

_SIGNATURE = re.compile(r"sha256=[0-9a-f]{64}")
_HEADER_VALUE = re.compile(r"[\x20-\x7e]{1,200}")


class Webhook:
    def __init__(self, intake: Intake, secret: str) -> None:
        if not secret.strip():
            raise ValueError("a webhook secret is required: without one anyone could send events")
        self._intake = intake
        self._secret = secret

    async def receive(self, request: web.Request) -> web.Response:
        if (request.content_length or 0) > MAX_BODY_BYTES:
            raise web.HTTPRequestEntityTooLarge(MAX_BODY_BYTES, request.content_length or 0)
        # gidgethub would also take SHA-1, and trips over a signature that is not ASCII.
        signature = request.headers.get("X-Hub-Signature-256", "")
        if not _SIGNATURE.fullmatch(signature):
            raise web.HTTPUnauthorized(text="X-Hub-Signature-256 is missing or malformed\n")
        body = await request.read()
        try:
            validate_event(body, signature=signature, secret=self._secret)
        except ValidationFailure:
            raise web.HTTPUnauthorized(text="the signature does not match the secret\n") from None
        event = _header(request, "X-GitHub-Event")
        try:
            hint = hint_of(event, _payload(request, body))
        except MalformedError as error:
            raise web.HTTPBadRequest(text=f"{error}\n") from None
        try:
            is_new = await self._intake.accept(
                Delivery(_header(request, "X-GitHub-Delivery"), event, hint)
            )
        except LedgerUnavailableError:
            raise web.HTTPServiceUnavailable(text="the ledger is unreachable\n") from None
        return web.Response(status=202, text="recorded\n" if is_new else "already recorded\n")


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
