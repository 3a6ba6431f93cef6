"""What the dashboard is given to work with."""

from dataclasses import dataclass, field
from typing import Protocol

from bot.domain.rules import Rules
from bot.ledger.database import Ledger


class SignIn(Protocol):
    """The code host's way of saying who a person is."""

    def authorize_url(self, callback: str, state: str, verifier: str) -> str: ...

    async def exchange(self, callback: str, code: str, verifier: str) -> tuple[str, str]:
        """The person's login, and a token that acts as them."""

    async def writable(self, token: str) -> frozenset[int] | None:
        """The App's repositories that the person may write to. None once the token is void."""


@dataclass(frozen=True)
class Site:
    ledger: Ledger
    rules: Rules
    operator_token: str = field(repr=False)
    # Where people see issues and pull requests.
    github_url: str
    sign_in: SignIn | None = None
    public_url: str | None = None
