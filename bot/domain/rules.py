"""The operator's settings and the protocol files, as policy sees them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from pydantic import TypeAdapter

from bot.domain.admission import Limits
from bot.domain.budget import Caps
from bot.domain.identities import digest
from bot.domain.lifecycles import Reason


@dataclass(frozen=True)
class EffectRule:
    """One entry of `protocols/effects.yaml`."""

    perform: str
    look_up: str
    # Why sending it again is safe, once a look-up has found nothing and the lag has passed.
    resend: Literal["refused_by_github", "idempotent", "converged"]
    max_failures: int
    # Work waits for it, and it is withdrawn when work no longer wants it.
    gates_work: bool


@dataclass(frozen=True)
class Ruling:
    """One entry of `protocols/authority.yaml`: a disagreement, and how it ends."""

    fact: str
    when: str
    then: Reason | None = None


@dataclass(frozen=True)
class Authority:
    facts: Mapping[str, Literal["github", "ledger"]]
    rulings: Mapping[str, Ruling]


@dataclass(frozen=True)
class Rules:
    host: str
    effects: Mapping[str, EffectRule]
    authority: Authority
    max_attempts: int
    caps: Caps
    # How long GitHub may take to show a write.
    lag_seconds: float
    # How long checks get to register, and to start where they are expected.
    checks_grace_seconds: float
    checks_start_seconds: float
    sweep_seconds: float
    # Patterns for the OWNER/NAME of repositories that may be mounted as context.
    context_repositories: tuple[str, ...] = ()
    limits: Limits = field(default_factory=Limits)


def read_protocols(effects: object, authority: object) -> tuple[dict[str, EffectRule], Authority]:
    return (
        TypeAdapter(dict[str, EffectRule]).validate_python(effects),
        TypeAdapter(Authority).validate_python(authority),
    )


def backoff_seconds(failures: int, salt: object, first: float = 1, most: float = 900) -> float:
    """Doubles with each failure. The salt spreads retries, and a replay gets the same wait."""
    jitter = 0.5 + int(digest(salt, failures)[:4], 16) / 0x1FFFF
    return min(most, first * 2.0 ** min(failures - 1, 20)) * jitter
