"""What the set-up pages need from the command that serves them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from bot.domain.findings import Finding

Step = Literal["app", "agent", "install"]


class SetupError(Exception):
    """The step cannot be taken. The message tells the person what to do."""


@dataclass(frozen=True)
class RegisteredApp:
    name: str
    install_url: str
    is_installed: bool


class Notes(Protocol):
    """What an unfinished set-up remembers across a restart."""

    def get(self, name: str) -> str: ...

    def save(self, **changes: str) -> None: ...


class Installer(Protocol):
    """Any of these may raise SetupError."""

    manifest: Mapping[str, Any]
    # The form's fields that the environment decides, by name. A secret's value is left empty.
    fixed: Mapping[str, str]

    def agents(self) -> Mapping[str, tuple[str, bool]]:
        """For each preset: its program, and whether that is on PATH."""

    def step(self) -> Step: ...

    def chosen_agent(self) -> Mapping[str, str]:
        """What `choose_agent` stored, without the key."""

    async def register(self, code: str, github_url: str, public_url: str) -> bool:
        """Exchange the code for the App's credentials, and store them. False: it is spent."""

    async def choose_agent(self, values: Mapping[str, str]) -> list[Finding]:
        """Try them out, and store them if all is well. Returns the failures."""

    async def app(self) -> RegisteredApp: ...

    async def finish(self) -> str:
        """Start the App. Returns a path that signs the browser in to its dashboard."""
