"""People, organisations, Apps and installations."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from lab.github.keys import generate_private_key


@dataclass(frozen=True)
class Account:
    login: str
    id: int
    type: Literal["User", "Bot", "Organization"]

    @property
    def email(self) -> str:
        return f"{self.id}+{self.login}@users.noreply.github.com"


@dataclass(eq=False)
class App:
    id: int
    slug: str
    account: Account
    owner: Account
    permissions: dict[str, str]
    events: list[str] = field(default_factory=list)
    webhook_secret: str = ""
    key: str | None = field(default=None, repr=False)
    name: str = ""
    # False until its manifest has been confirmed. Till then it can do nothing.
    registered: bool = True
    public: bool = True
    client_secret: str = field(default="", repr=False)
    callback_urls: list[str] = field(default_factory=list)
    setup_url: str | None = None

    def __post_init__(self) -> None:
        self.name = self.name or self.slug.title()

    @property
    def client_id(self) -> str:
        return f"Iv23li{self.id:014x}"

    @property
    def private_key_pem(self) -> str:
        self.key = self.key or generate_private_key()
        return self.key


@dataclass(frozen=True)
class Consent:
    """A person has agreed to sign in to the App."""

    person: Account
    callback: str
    challenge: str | None


@dataclass(eq=False)
class Installation:
    id: int
    account: Account
    permissions: dict[str, str]
    created_at: float
    repository_ids: set[int] = field(default_factory=set)
    suspended_at: float | None = None
    suspended_by: Account | None = None
