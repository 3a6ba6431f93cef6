"""Compares the App on GitHub with what Jobcard needs of it. It only reads."""

import time
from collections.abc import Callable, Mapping
from typing import Any

from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey

from adapters.github.api import Api
from adapters.github.credentials import AppCredential
from adapters.github.payloads import Json
from adapters.github.registration import install_url, settings_url
from adapters.github.transport import Transport
from bot.domain.findings import Finding, failed, ok, skipped, warning
from bot.ports import InfrastructureError, RefusedError

CHECKS = ("credentials", "permissions", "installations", "events", "webhook")

_LEVELS = {"read": 1, "write": 2, "admin": 3}
_NAMED_ACCOUNTS = 5
# GitHub sends these during set-up, before anything receives them.
_EARLY_EVENTS = ("ping", "installation")


class Diagnosis:
    def __init__(
        self,
        api_url: str,
        app_id: str,
        key: RSAPrivateKey,
        transport: Transport,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._api_url = api_url
        self._api = Api(api_url, transport, clock)
        self._credential = AppCredential(self._api, app_id, key)
        self._clock = clock
        # GitHub's clock less ours, once GitHub has accepted the App.
        self.skew_seconds: float | None = None

    async def examine(self, manifest: Mapping[str, Any]) -> list[Finding]:
        try:
            app = await self._api.get(self._credential, "/app", {})
            self.skew_seconds = self._api.now() - self._clock()
            path = "/app/installations{?per_page}"
            installations = await self._api.get_all(self._credential, path, {})
        except InfrastructureError as error:
            remedy = (
                f"Check that GitHub's API is at {self._api_url} (JOBCARD_GITHUB_API_URL) and "
                "within reach (HTTPS_PROXY), that JOBCARD_APP_ID is the App's id, and that the "
                "App's settings on GitHub still list the key."
            )
            problem = failed("credentials", f"{error}.", remedy)
            return [problem, *skipped(*CHECKS[1:], needs="working credentials")]
        needed = manifest["default_permissions"]
        return [
            ok("credentials", f"GitHub accepts the key of {app['name']} (App {app['id']})."),
            _permissions(app, needed),
            _installations(app, installations, needed),
            _events(app, manifest["default_events"]),
            await self._webhook(app),
        ]

    async def _webhook(self, app: Json) -> Finding:
        page = settings_url(app)
        try:
            deliveries = await self._api.get(self._credential, "/app/hook/deliveries", {})
        except InfrastructureError as error:
            # An App with no webhook has no list.
            if not isinstance(error, RefusedError) or error.status != 404:
                return warning("webhook", f"{error}.", f"See the deliveries at {page}/advanced.")
            deliveries = []
        latest = next((each for each in deliveries if each["event"] not in _EARLY_EVENTS), None)
        if latest is None:
            return ok("webhook", "GitHub has sent none lately. Polling finds the same work.")
        detail = f"GitHub's latest delivery, at {latest['delivered_at']}"
        if 200 <= latest["status_code"] < 300:
            return ok("webhook", f"{detail}, was accepted.")
        remedy = (
            f"Give JOBCARD_WEBHOOK_SECRET and the App ({page}) the same secret."
            if latest["status_code"] == 401
            else f"Check that `jobcard serve` is running, and that the URL at {page} leads to its "
            "/webhook."
        )
        detail = f"{detail}, failed ({latest['status']}), so work waits for polling."
        return warning("webhook", detail, remedy)


def _lacking(granted: Mapping[str, str], needed: Mapping[str, str]) -> str:
    short = (
        n for n, level in needed.items() if _LEVELS.get(granted.get(n, ""), 0) < _LEVELS[level]
    )
    return ", ".join(f"{name}: {needed[name]}" for name in short)


def _permissions(app: Json, needed: Mapping[str, str]) -> Finding:
    page = f"{settings_url(app)}/permissions"
    if lacking := _lacking(app["permissions"], needed):
        remedy = f"Grant that at {page}, then accept the change on each installation."
        return failed("permissions", f"The App lacks {lacking}.", remedy)
    if app["permissions"].get("workflows") == "write":
        detail = "The App may change workflows, so GitHub would not stop a change to CI."
        return warning("permissions", detail, f"Take Workflows away at {page}.")
    return ok("permissions", f"The App has all {len(needed)} that it needs.")


def _installations(app: Json, installations: list[Json], needed: Mapping[str, str]) -> Finding:
    if not installations:
        remedy = f"Install it at {install_url(app)}."
        return failed("installations", "The App is installed nowhere.", remedy)
    problems, remedies = [], []
    for each in installations:
        # What the App itself lacks is the other check's to report.
        asked = {n: v for n, v in needed.items() if not _lacking(app["permissions"], {n: v})}
        if each["suspended_at"]:
            problems.append(f"On {_account(each)} it is suspended.")
            remedies.append(f"Unsuspend it at {each['html_url']}.")
        elif lacking := _lacking(each["permissions"], asked):
            problems.append(f"{_account(each)} has not accepted {lacking}.")
            remedies.append(f"An owner accepts that at {each['html_url']}.")
    if problems:
        detail, remedy = (" ".join(each[:_NAMED_ACCOUNTS]) for each in (problems, remedies))
        return failed("installations", detail, remedy)
    names = ", ".join(map(_account, installations[:_NAMED_ACCOUNTS]))
    more = len(installations) - _NAMED_ACCOUNTS
    return ok("installations", f"Installed on {names}{f' and {more} more' if more > 0 else ''}.")


def _account(installation: Json) -> str:
    account = installation["account"] or {}
    return str(account.get("login") or account.get("slug") or installation["id"])


def _events(app: Json, needed: list[str]) -> Finding:
    if not app["events"]:
        return ok("events", "The App subscribes to none, so Jobcard works by polling alone.")
    if missing := ", ".join(event for event in needed if event not in app["events"]):
        remedy = f"Subscribe at {settings_url(app)}/permissions."
        return failed("events", f"The App does not subscribe to {missing}.", remedy)
    return ok("events", f"The App subscribes to all {len(needed)} that it needs.")
