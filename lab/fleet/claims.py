"""What a run asks the ledger: who holds what, so as to aim, and afterwards who wrote what."""

from collections import Counter
from dataclasses import dataclass

from sqlalchemy import and_, select

from bot.cli.roles import Role
from bot.domain.invariants import Violation, violations
from bot.domain.lifecycles import EffectState
from bot.ledger import dossiers
from bot.ledger.database import Ledger
from bot.ledger.tables import attempts, effects, events, work
from lab.fleet.backlog import Key

# The contracts that a write breaks when its writer has been replaced.
_FENCING = ("I2", "I3")
_HELD = {
    Role.WORKER: select(
        attempts.c.executor.label("holder"), work.c.repository_id, work.c.issue_number
    )
    .join(work, work.c.work_id == attempts.c.work_id)
    .where(attempts.c.lease_until.is_not(None)),
    Role.WEB: select(
        events.c.actor.label("holder"), effects.c.repository_id, effects.c.issue_number
    )
    .join(
        events,
        and_(
            events.c.repository_id == effects.c.repository_id,
            events.c.issue_number == effects.c.issue_number,
            events.c.effect_id == effects.c.effect_id,
            events.c.at == effects.c.since,
            events.c.state == effects.c.state,
        ),
    )
    .where(effects.c.state == EffectState.SENDING),
}


@dataclass(frozen=True)
class Claim:
    """On an attempt, or on a write to GitHub."""

    holder: str
    issue: Key


@dataclass(frozen=True)
class Audit:
    # By the fence's reason.
    stale_refused: Counter[str]
    stale_accepted: list[Violation]
    other_violations: list[Violation]


async def held(ledger: Ledger, role: Role) -> list[Claim]:
    async with ledger.reading() as tx:
        rows = await tx.execute(_HELD[role])
    return [Claim(row.holder, (row.repository_id, row.issue_number)) for row in rows]


async def audit(ledger: Ledger) -> Audit:
    async with ledger.transaction() as tx:
        read = await dossiers.load_all(tx)
    found = [violation for dossier in read for violation in violations(dossier)]
    return Audit(
        Counter(event.state for dossier in read for event in dossier.events("refusal")),
        [each for each in found if each.contract in _FENCING],
        [each for each in found if each.contract not in _FENCING],
    )
