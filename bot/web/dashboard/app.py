"""The dashboard's routes. All but the ways in pass through one guard."""

from collections.abc import Awaitable, Callable
from urllib.parse import urlencode

import structlog
from aiohttp import web

from bot.ledger.database import LedgerUnavailableError
from bot.ports import InfrastructureError
from bot.web.dashboard import lists, orders, repositories, trends, work
from bot.web.dashboard.access import Access
from bot.web.dashboard.case import COMMANDS
from bot.web.dashboard.pages import Handler, add_static
from bot.web.dashboard.sessions import are_equal
from bot.web.dashboard.signin import Entrance, sign_out
from bot.web.dashboard.site import Site
from bot.web.dashboard.visits import (
    RefusalError,
    Visit,
    as_json,
    is_for_api,
    pages,
    read_fields,
    redirect,
)

log = structlog.get_logger()

View = Callable[[Visit], Awaitable[web.Response]]

_WORK = "/work/{work_id:[0-9a-f]{32}}"
_SWITCH = "/{switch:pause|resume}"
# Each is a page or a form's target, and also JSON under /api.
_SHARED: list[tuple[str, str, View]] = [
    ("GET", "/work", lists.one_list),
    ("GET", _WORK, work.story),
    ("GET", f"{_WORK}/diff", work.diff),
    ("GET", f"{_WORK}/log", work.log),
    ("GET", f"{_WORK}/audit", work.audit),
    ("GET", "/trends", trends.trends),
    ("GET", "/repositories", repositories.listing),
    ("POST", f"{_WORK}/{{command:{'|'.join(COMMANDS)}}}", orders.give),
    ("POST", _SWITCH, repositories.switch),
    ("POST", "/repositories/{repository_id:[0-9]{1,18}}" + _SWITCH, repositories.switch),
]
_GUARDED: list[tuple[str, str, View]] = [
    ("GET", "/", lists.overview),
    ("POST", "/signout", sign_out),
    ("GET", f"/api{_WORK}/orders/{{order}}", orders.progress),
    *((method, prefix + path, view) for method, path, view in _SHARED for prefix in ("", "/api")),
]


def add_dashboard(app: web.Application, site: Site) -> None:
    entrance, access = Entrance(site), Access(site)
    add_static(app)
    for method, path, handler in (
        ("GET", "/signin", entrance.form),
        ("POST", "/signin", entrance.with_token),
        ("GET", "/signin/link", entrance.with_link),
        ("GET", "/signin/github", entrance.to_github),
        ("GET", "/signin/callback", entrance.from_github),
        *((method, path, _guarded(view, site, access)) for method, path, view in _GUARDED),
    ):
        app.router.add_route(method, path, _explaining(handler))


def _guarded(view: View, site: Site, access: Access) -> Handler:
    async def handle(request: web.Request) -> web.Response:
        is_action = request.method == "POST"
        # Signing out must work while GitHub is down, and needs no right to anything.
        viewer = await access.viewer(request, afresh=is_action, is_leaving=view is sign_out)
        if viewer is None:
            if is_for_api(request) or is_action:
                raise RefusalError(401, "Sign in, or send the operator token as a bearer token.")
            return redirect(f"/signin?{urlencode({'next': request.path_qs})}")
        fields = await read_fields(request) if is_action else {}
        shown = fields.get("csrf") or request.headers.get("X-CSRF-Token", "")
        if is_action and viewer.csrf_token and not are_equal(shown, viewer.csrf_token):
            raise RefusalError(403, "That form is not from this session. Reload the page.")
        return await view(Visit(request, site, viewer, fields))

    return handle


def _explaining(handler: Handler) -> Handler:
    async def handle(request: web.Request) -> web.StreamResponse:
        try:
            return await handler(request)
        except RefusalError as refusal:
            status, message = refusal.status, str(refusal)
        except LedgerUnavailableError:
            status, message = 503, "The ledger is unreachable. Try again in a moment."
        except InfrastructureError as error:
            log.warning("could not read a person's access", error=str(error))
            status, message = 503, "GitHub cannot say now what you may see. Try again in a moment."
        if is_for_api(request):
            response = as_json({"error": message}, status)
        else:
            response = pages().render("refusal.html", status=status, code=status, message=message)
        if status == 401:
            response.headers["WWW-Authenticate"] = "Bearer"
        return response

    return handle
