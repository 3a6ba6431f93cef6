"""The pages of set-up. `/setup` always shows the step that is due, so any of them can be left."""

import json
import re
import secrets
from collections.abc import Mapping, Sequence

from aiohttp import web

from bot.domain.findings import Finding
from bot.web.dashboard.pages import Pages
from bot.web.dashboard.sessions import are_equal, csrf_token
from bot.web.setup.access import PATH
from bot.web.setup.ports import Installer, Notes, SetupError
from bot.web.setup.registration import Registration

# Each setting that the form takes, with its field's label.
AGENT_FIELDS = {
    "agent": "Agent",
    "model_key": "Model key",
    "model": "Model",
    "model_url": "Model address",
    "agent_program": "Program",
    "toolchains": "Toolchains",
    "agent_command": "Command",
}
_MAX_CODE = 200


def see_other(path: str) -> web.Response:
    return web.Response(status=303, headers={"Location": path, "Cache-Control": "no-store"})


class Steps:
    """One request of the browser that was admitted."""

    def __init__(
        self, installer: Installer, notes: Notes, pages: Pages, request: web.Request, secret: str
    ) -> None:
        self._installer = installer
        self._notes = notes
        self._pages = pages
        self._request = request
        self._secret = secret
        self.form: dict[str, str] = {}
        self.has_finished = False

    async def due(self) -> web.Response:
        if self._installer.step() == "app":
            if not self._notes.get("code"):
                return self._render("app.html")
            if not await self._redeem():
                return self._render("app.html", is_code_spent=True)
        if self._installer.step() == "agent":
            return await self.show_agent()
        app = await self._installer.app()
        return await self.finish() if app.is_installed else self._render("install.html", app=app)

    async def describe_app(self) -> web.Response:
        if self._installer.step() != "app":
            return see_other(PATH)
        # Behind a proxy, only the browser knows the scheme and host that it used.
        origin = self._request.headers.get("Origin", "null")
        origin = f"{self._request.scheme}://{self._request.host}" if origin == "null" else origin
        try:
            asked = Registration.from_form({**self.form, **self._installer.fixed}, origin)
        except SetupError as error:
            return self._render("app.html", status=422, problem=str(error))
        # An App made from an earlier tab is still taken, unless that tab gave other addresses.
        addresses = {"github_url": asked.github_url, "public_url": asked.public_url}
        if any(self._notes.get(name) != value for name, value in addresses.items()):
            self._notes.save(**addresses, state=secrets.token_urlsafe(24))
        manifest = asked.manifest(self._installer.manifest)
        return self._render(
            "confirm.html",
            form_action=asked.github_url,
            asked=asked,
            action=asked.address(self._notes.get("state")),
            manifest=manifest,
            manifest_json=json.dumps(manifest),
        )

    async def registered(self) -> web.Response:
        if self._installer.step() == "app":
            code, state = (self._request.query.get(name, "") for name in ("code", "state"))
            if not (are_equal(state, self._notes.get("state")) and 0 < len(code) <= _MAX_CODE):
                problem = "That answer from GitHub is not for this set-up, so it was not used."
                return self._render("app.html", status=400, problem=problem)
            # Kept first, so that a crash or an outage now does not cost the App.
            self._notes.save(code=code)
        return see_other(PATH)

    async def show_agent(self) -> web.Response:
        if self._installer.step() == "app":
            return see_other(PATH)
        return self._agent_page(self._installer.chosen_agent())

    async def choose_agent(self) -> web.Response:
        if self._installer.step() == "app":
            return see_other(PATH)
        values = {name: self.form[name] for name in AGENT_FIELDS if self.form.get(name)}
        failures = await self._installer.choose_agent(values)
        return self._agent_page(values, failures) if failures else see_other(PATH)

    async def finish(self) -> web.Response:
        if self._installer.step() != "install":
            return see_other(PATH)
        path = await self._installer.finish()
        self.has_finished = True
        return see_other(path)

    async def _redeem(self) -> bool:
        noted = map(self._notes.get, ("code", "github_url", "public_url"))
        is_registered = await self._installer.register(*noted)
        self._notes.save(code="")
        return is_registered

    def _agent_page(
        self, values: Mapping[str, str], failures: Sequence[Finding] = ()
    ) -> web.Response:
        agents = self._installer.agents()
        likeliest = min(agents, key=lambda name: not agents[name][1])
        return self._render(
            "agent.html",
            status=422 if failures else 200,
            # The key never goes back to a browser.
            values={"agent": likeliest, **values, "model_key": ""},
            has_had_key="model_key" in values,
            agents=agents,
            labels=AGENT_FIELDS,
            failures=failures,
            in_words=self._in_the_forms_words,
        )

    def _in_the_forms_words(self, text: str) -> str:
        """The checks name variables, where this person sees fields."""

        def label(variable: re.Match[str]) -> str:
            name = variable[1].lower()
            is_field = name in AGENT_FIELDS and name not in self._installer.fixed
            return f"“{AGENT_FIELDS[name]}”" if is_field else variable[0]

        return re.sub(r"JOBCARD_(\w+)", label, text).replace("`", "")

    def _render(
        self, template: str, *, status: int = 200, form_action: str = "", **context: object
    ) -> web.Response:
        usual = {
            "csrf": csrf_token(self._secret),
            "fixed": self._installer.fixed,
            "values": self.form,
            "problem": None,
            "is_code_spent": False,
        }
        return self._pages.render(
            template, status=status, form_action=form_action, **(usual | context)
        )
