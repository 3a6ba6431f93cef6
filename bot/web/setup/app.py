"""The routes that `jobcard serve` has until an App is set up, and never after."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from aiohttp import web

from bot.web.dashboard.cookies import Cookies
from bot.web.dashboard.pages import Handler, Pages, add_static
from bot.web.setup.access import PATH, Access, is_own_form, remember
from bot.web.setup.ports import Installer, Notes, SetupError
from bot.web.setup.registration import RETURN_PATH
from bot.web.setup.steps import Steps, see_other

_MAX_FORM_BYTES = 64 * 1024

Action = Callable[[Steps], Awaitable[web.Response]]


class SetupSite:
    def __init__(self, installer: Installer, notes: Notes) -> None:
        self._installer = installer
        self._notes = notes
        self._pages = Pages("bot.web.setup")
        self._access = Access(notes)
        # Two tabs must not exchange one code, or finish, at once.
        self._turn = asyncio.Lock()
        self.link = self._access.link
        self.finished = asyncio.Event()

    def build_app(self) -> web.Application:
        app = web.Application(client_max_size=_MAX_FORM_BYTES, middlewares=[self._making_way])
        for method, path, action in (
            ("GET", PATH, Steps.due),
            ("POST", f"{PATH}/app", Steps.describe_app),
            ("GET", f"{PATH}/app", Steps.due),
            ("GET", RETURN_PATH, Steps.registered),
            ("GET", f"{PATH}/agent", Steps.show_agent),
            ("POST", f"{PATH}/agent", Steps.choose_agent),
            ("POST", f"{PATH}/finish", Steps.finish),
        ):
            app.router.add_route(method, path, partial(self._serve, action))
        app.router.add_get("/", _to_setup)
        app.router.add_get("/healthz", _healthy)
        app.router.add_get("/readyz", _not_set_up)
        app.router.add_post("/webhook", _not_set_up)
        add_static(app)
        return app

    @web.middleware
    async def _making_way(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """No connection is kept, so that the browser's next one can reach the running App."""
        response = _ask_again(request) if self.finished.is_set() else await handler(request)
        response.force_close()
        return response

    async def _serve(self, action: Action, request: web.Request) -> web.Response:
        secret, cookies = None, Cookies(request, self._installer.fixed.get("public_url"))
        try:
            if secret := self._access.admit(request, cookies):
                response = await self._act(action, request, secret)
            else:
                response = self._pages.render("locked.html", status=403)
        except SetupError as error:
            response = self._pages.render("trouble.html", status=503, problem=str(error))
        if secret:
            remember(response, cookies, secret)
        return response

    async def _act(self, action: Action, request: web.Request, secret: str) -> web.Response:
        steps = Steps(self._installer, self._notes, self._pages, request, secret)
        if request.method == "POST":
            steps.form = await _read_form(request)
            if not is_own_form(steps.form.get("csrf", ""), secret):
                problem = "That form is out of date, or came from another site."
                return self._pages.render("trouble.html", status=403, problem=problem)
        async with self._turn:
            if self.finished.is_set():
                return see_other("/")
            response = await action(steps)
            if steps.has_finished:
                self.finished.set()
            return response


async def _read_form(request: web.Request) -> dict[str, str]:
    try:
        posted = await request.post()
    except (ValueError, LookupError):
        raise web.HTTPBadRequest(text="The form cannot be read.\n") from None
    texts = {name: value for name, value in posted.items() if isinstance(value, str)}
    if any("\0" in value for value in texts.values()):
        raise web.HTTPBadRequest(text="The form holds a NUL character.\n")
    return {name: value.replace("\r\n", "\n").strip() for name, value in texts.items()}


def _ask_again(request: web.Request) -> web.Response:
    # Two slashes would name another host.
    return web.Response(status=307, headers={"Location": "/" + request.raw_path.lstrip("/\\")})


async def _to_setup(_request: web.Request) -> web.Response:
    return see_other(PATH)


async def _healthy(_request: web.Request) -> web.Response:
    return web.Response(text="ok\n")


async def _not_set_up(_request: web.Request) -> web.Response:
    return web.Response(status=503, text="Jobcard is not set up yet\n")
