"""Who may run set-up: the one browser that opened the latest link."""

import hashlib
import secrets

from aiohttp import web

from bot.web.dashboard.cookies import Cookies
from bot.web.dashboard.sessions import are_equal, csrf_token
from bot.web.setup.ports import Notes

PATH = "/setup"
_COOKIE = "jobcard_setup"
_COOKIE_SECONDS = 7 * 24 * 3600


class Access:
    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        # Only in memory, so every start has a new link and ends the last.
        self._code = secrets.token_urlsafe(32)
        self.link = f"{PATH}?code={self._code}"

    def admit(self, request: web.Request, cookies: Cookies) -> str | None:
        """The browser's secret, or None for a stranger. Opening the link spends it."""
        is_opening = (request.method, request.path) == ("GET", PATH)
        if is_opening and are_equal(request.query.get("code", ""), self._code):
            secret = secrets.token_urlsafe(32)
            self._notes.save(browser=_digest(secret))
            self._code = ""
            return secret
        secret = cookies.get(_COOKIE)
        return secret if are_equal(_digest(secret), self._notes.get("browser")) else None


def remember(response: web.Response, cookies: Cookies, secret: str) -> None:
    cookies.set(response, _COOKIE, secret, _COOKIE_SECONDS)


def is_own_form(given: str, secret: str) -> bool:
    return are_equal(given, csrf_token(secret))


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="surrogatepass")).hexdigest()
