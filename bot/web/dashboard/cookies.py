"""Cookies that no script can read, and that over HTTPS no other host can set."""

from urllib.parse import urlsplit

from aiohttp import web

SESSION = "jobcard"
SIGNING_IN = "jobcard-signing-in"


class Cookies:
    def __init__(self, request: web.Request, public_url: str | None) -> None:
        public = urlsplit(public_url or "")
        self.is_secure = (
            request.secure
            or request.headers.get("X-Forwarded-Proto", "").startswith("https")
            or (public.scheme, public.netloc) == ("https", request.host)
        )
        self._prefix = "__Host-" if self.is_secure else ""
        self._request = request

    def get(self, name: str) -> str:
        return self._request.cookies.get(self._prefix + name, "")

    def set(self, response: web.Response, name: str, value: str, seconds: int) -> None:
        # Lax, because the way back from GitHub is a link from another site.
        response.set_cookie(
            self._prefix + name,
            value,
            max_age=seconds,
            httponly=True,
            samesite="Lax",
            secure=self.is_secure,
        )

    def clear(self, response: web.Response, name: str) -> None:
        self.set(response, name, "", 0)
