"""Does what the set-up pages ask for, with the data folder, GitHub and a real sandbox."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from adapters.agents.presets import PRESETS
from adapters.github import registration
from adapters.github.signin import web_url
from adapters.github.transport import Transport
from bot.cli import stored
from bot.cli.app_manifest import read_manifest
from bot.cli.doctor.workshop import examine_workshop
from bot.cli.errors import UsageError
from bot.cli.operator import operator_token
from bot.cli.process_log import withhold
from bot.cli.settings import ServerSettings, Settings, expand_home, load
from bot.domain.findings import Finding, failed
from bot.ledger.database import Ledger, LedgerUnavailableError
from bot.ports import InfrastructureError, RefusedError
from bot.web.dashboard.sessions import operator_link
from bot.web.setup.ports import RegisteredApp, SetupError, Step
from bot.web.setup.steps import AGENT_FIELDS

# It exists from before the App is stored until set-up has finished.
NOTES_FILE = "setup.json"


@contextmanager
def _told_to_the_person() -> Iterator[None]:
    try:
        yield
    except (UsageError, InfrastructureError, LedgerUnavailableError, OSError) as error:
        raise SetupError(str(error)) from error


class NotesFile:
    def __init__(self, folder: Path) -> None:
        self._path = folder / NOTES_FILE
        self._values = stored.read(self._path)

    def get(self, name: str) -> str:
        return self._values.get(name, "")

    def save(self, **changes: str) -> None:
        with _told_to_the_person():
            stored.write(self._path, self._values | changes)
        self._values |= changes


class LocalInstaller:
    def __init__(
        self, settings: ServerSettings, folder: Path, ledger: Ledger, transport: Transport
    ) -> None:
        self._folder = folder
        self._ledger = ledger
        self._transport = transport
        self._kept = stored.read(folder / stored.SETTINGS_FILE)
        self._given = given = stored.environment()
        self.manifest: Mapping[str, Any] = read_manifest()
        self.fixed: Mapping[str, str] = {
            **{name: given[name] for name in (*AGENT_FIELDS, "public_url") if name in given},
            **({"model_key": ""} if "model_key" in given else {}),
            **(
                {"github_url": web_url(settings.github_api_url)}
                if "github_api_url" in given
                else {}
            ),
        }

    def agents(self) -> Mapping[str, tuple[str, bool]]:
        programs = {name: preset.program or name for name, preset in PRESETS.items()}
        return {name: (each, bool(shutil.which(each))) for name, each in programs.items()}

    def step(self) -> Step:
        if "app_id" not in self._kept:
            return "app"
        return "install" if "agent" in self._kept else "agent"

    def chosen_agent(self) -> Mapping[str, str]:
        return {n: v for n, v in self._kept.items() if n in AGENT_FIELDS and n != "model_key"}

    async def register(self, code: str, github_url: str, public_url: str) -> bool:
        api_url = self._given.get("github_api_url") or registration.api_url_of(github_url)
        with _told_to_the_person():
            # GitHub gives the key once, so find out first that it can be stored.
            self._keep(self._kept)
            try:
                credentials = await registration.convert(self._transport, api_url, code)
            except RefusedError:
                return False
            addresses = {"github_api_url": api_url, "public_url": public_url}
            self._keep(self._kept | credentials | {n: v for n, v in addresses.items() if v})
            withhold(load(Settings).secrets)
        return True

    async def choose_agent(self, values: Mapping[str, str]) -> list[Finding]:
        chosen = {name: value for name, value in values.items() if name not in self._given}
        # With the key goes whom it is for, even when the environment says that today.
        chosen |= {
            name: self._given[name] for name in ("agent", "model_url") if name in self._given
        }
        chosen.setdefault("agent", next(iter(PRESETS)))
        if "agent_program" in chosen:
            chosen["agent_program"] = str(expand_home(chosen["agent_program"]).absolute())
        if "agent_command" in chosen and chosen["agent"] != "command":
            remedy = "Choose “Your own command” as the agent, or empty the command."
            return [failed("agent", f"{chosen['agent']} would not use the command.", remedy)]
        withhold([chosen.get("model_key", "")])
        with _told_to_the_person():
            candidate: dict[str, Any] = dict(chosen)
            findings = await examine_workshop(ServerSettings(**candidate))
            failures = [each for each in findings if each.status == "failed"]
            if not failures:
                self._keep({n: v for n, v in self._kept.items() if n not in AGENT_FIELDS} | chosen)
        return failures

    async def app(self) -> RegisteredApp:
        with _told_to_the_person():
            settings = load(Settings)
            app, is_installed = await registration.read_app(
                self._transport, settings.github_api_url, settings.app_id, settings.app_key()
            )
        return RegisteredApp(app["name"], registration.install_url(app), is_installed)

    async def finish(self) -> str:
        with _told_to_the_person():
            link = await operator_link(self._ledger, operator_token(load(Settings)))
            (self._folder / NOTES_FILE).unlink()
        return link

    def _keep(self, values: dict[str, str]) -> None:
        stored.write(self._folder / stored.SETTINGS_FILE, values)
        self._kept = values
