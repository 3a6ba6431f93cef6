"""What every page shares: templates that escape, strict headers, and the static files."""

import hashlib
from collections.abc import Awaitable, Callable
from functools import cache
from importlib.resources import files

from aiohttp import web
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

_STATIC = {"jobcard.css": "text/css", "live.js": "text/javascript", "icon.svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; frame-ancestors 'none'; form-action 'self'"
)


def headers(form_action: str = "") -> dict[str, str]:
    """`form_action` is another origin that the page's forms may post, or be redirected, to."""
    return {
        "Content-Security-Policy": f"{_POLICY} {form_action}".rstrip(),
        "X-Content-Type-Options": "nosniff",
        "Referrer-Policy": "same-origin",
        "Cache-Control": "no-store",
    }


class Pages:
    """Renders the templates of `package`, which may extend the dashboard's base.html."""

    def __init__(self, package: str = "bot.web.dashboard") -> None:
        self.environment = Environment(
            loader=ChoiceLoader([PackageLoader(package), PackageLoader("bot.web.dashboard")]),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self.environment.globals["static"] = _static_url

    def render(
        self, template: str, /, *, status: int = 200, form_action: str = "", **context: object
    ) -> web.Response:
        page = self.environment.get_template(template).render(context)
        return web.Response(
            body=page.encode(errors="backslashreplace"),
            status=status,
            content_type="text/html",
            charset="utf-8",
            headers=headers(form_action),
        )


def add_static(app: web.Application) -> None:
    """Open to all: the pages for signing in and setting up need them, and they hold no data."""
    for name in _STATIC:
        app.router.add_get(f"/static/{name}", _serve_static)


async def _serve_static(request: web.Request) -> web.Response:
    name = request.path.removeprefix("/static/")
    # While a fleet is upgraded, a page may ask an older process for a newer file.
    is_as_asked = request.path_qs == _static_url(name)
    caching = "public, max-age=31536000, immutable" if is_as_asked else "no-cache"
    return web.Response(
        body=_read(name),
        content_type=_STATIC[name],
        charset="utf-8",
        headers={**headers(), "Cache-Control": caching},
    )


@cache
def _read(name: str) -> bytes:
    return files("bot.web.dashboard").joinpath("static", name).read_bytes()


@cache
def _static_url(name: str) -> str:
    return f"/static/{name}?v={hashlib.sha256(_read(name)).hexdigest()[:12]}"
