"""The ways in: through GitHub, with the operator token, and by a one-time link."""

import asyncio
import secrets

import structlog
from aiohttp import web

from bot.ports import RefusedError
from bot.web.dashboard import sessions
from bot.web.dashboard.cookies import SESSION, SIGNING_IN, Cookies
from bot.web.dashboard.sessions import SESSION_SECONDS, Session
from bot.web.dashboard.site import SignIn, Site
from bot.web.dashboard.visits import RefusalError, Visit, local_path, pages, read_fields, redirect

log = structlog.get_logger()

_SIGNING_IN_SECONDS = 600
# Anyone can make us ask GitHub about a code, on connections that the real work needs too.
_EXCHANGES_AT_ONCE = 8


class Entrance:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._exchanges = asyncio.Semaphore(_EXCHANGES_AT_ONCE)

    async def form(self, request: web.Request) -> web.Response:
        return self._form(request.query.get("next"))

    async def with_token(self, request: web.Request) -> web.Response:
        fields, token = await read_fields(request), self._site.operator_token
        if not sessions.are_equal(fields.get("token", "").strip(), token):
            return self._form(fields.get("next"), "That is not the operator token.")
        return await self._admit(request, sessions.operator_session(token), fields.get("next"))

    async def with_link(self, request: web.Request) -> web.Response:
        async with self._site.ledger.transaction() as tx:
            session = await sessions.use_link(tx, request.query.get("code", ""))
        if session is None:
            return self._form(None, "That link has been used, or has expired.")
        return await self._admit(request, session, None)

    async def to_github(self, request: web.Request) -> web.Response:
        state, verifier = secrets.token_urlsafe(32), secrets.token_urlsafe(48)
        response = redirect(self._github().authorize_url(self._callback(request), state, verifier))
        pending = f"{state}:{verifier}:{local_path(request.query.get('next'))}"
        self._cookies(request).set(response, SIGNING_IN, pending, _SIGNING_IN_SECONDS)
        return response

    async def from_github(self, request: web.Request) -> web.Response:
        state, _, rest = self._cookies(request).get(SIGNING_IN).partition(":")
        verifier, _, wanted = rest.partition(":")
        if not sessions.are_equal(request.query.get("state", ""), state) or not rest.isascii():
            return self._form(None, "That sign-in began in another browser, or too long ago.")
        if "code" in request.query:
            response = await self._exchange(request, verifier, wanted)
        else:
            response = self._form(wanted, "GitHub did not sign you in.")
        self._cookies(request).clear(response, SIGNING_IN)
        return response

    async def _exchange(self, request: web.Request, verifier: str, wanted: str) -> web.Response:
        if self._exchanges.locked():
            raise RefusalError(429, "Too many people are signing in. Try again in a moment.")
        github, code = self._github(), request.query["code"]
        async with self._exchanges:
            try:
                login, token = await github.exchange(self._callback(request), code, verifier)
            except RefusedError as error:
                return self._form(wanted, f"GitHub did not sign you in: {error}")
            if not await github.writable(token):
                problem = f"{login} has write access to none of the repositories here."
                return self._form(wanted, problem)
        return await self._admit(request, Session(login, token), wanted)

    async def _admit(
        self, request: web.Request, session: Session, wanted: str | None
    ) -> web.Response:
        async with self._site.ledger.transaction() as tx:
            secret = await sessions.start(tx, session)
        log.info("signed in", login=session.login, is_operator=session.login is None)
        response = redirect(local_path(wanted))
        self._cookies(request).set(response, SESSION, secret, SESSION_SECONDS)
        return response

    def _form(self, wanted: str | None, problem: str = "") -> web.Response:
        return pages().render(
            "signin.html",
            status=403 if problem else 200,
            problem=problem,
            next=local_path(wanted),
            has_github=self._site.sign_in is not None,
            # GitHub returns people to the public address, so the cookie must be set there.
            public_url=(self._site.public_url or "").rstrip("/"),
        )

    def _github(self) -> SignIn:
        if self._site.sign_in is None:
            raise RefusalError(
                404, "Signing in through GitHub needs JOBCARD_CLIENT_ID and JOBCARD_CLIENT_SECRET."
            )
        return self._site.sign_in

    def _callback(self, request: web.Request) -> str:
        # GitHub accepts only an address that the App has registered, so a false Host gains nothing.
        scheme = "https" if self._cookies(request).is_secure else "http"
        base = self._site.public_url or f"{scheme}://{request.host}"
        return f"{base.rstrip('/')}/signin/callback"

    def _cookies(self, request: web.Request) -> Cookies:
        return Cookies(request, self._site.public_url)


async def sign_out(visit: Visit) -> web.Response:
    cookies, response = Cookies(visit.request, visit.site.public_url), redirect("/signin")
    async with visit.site.ledger.transaction() as tx:
        await sessions.end(tx, cookies.get(SESSION))
    cookies.clear(response, SESSION)
    return response
