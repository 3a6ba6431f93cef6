"""Counts and ages over the whole ledger, for the metrics."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, func, select

from bot.domain.budget import Amount
from bot.domain.lifecycles import Cause, EffectState, WorkState
from bot.ledger import line, switches
from bot.ledger.database import Transaction
from bot.ledger.tables import accounts, attempts, effects, issues, work

_OPEN_EFFECTS = (EffectState.INTENDED, EffectState.SENDING, EffectState.UNKNOWN)


@dataclass(frozen=True)
class Backlog:
    count: int = 0
    oldest_seconds: float = 0


@dataclass(frozen=True)
class Figures:
    work: dict[WorkState, Backlog]
    effects: dict[EffectState, Backlog]
    # Work that a free worker could take now, and issues that are due a look.
    queue: Backlog
    looks: Backlog
    running_attempts: int
    ended_attempts: dict[Cause, int]
    spent: Amount
    pauses: int


async def read(tx: Transaction) -> Figures:
    by_cause = select(attempts.c.cause, func.count().label("total")).group_by(attempts.c.cause)
    causes = {row.cause: row.total for row in await tx.execute(by_cause)}
    return Figures(
        work={each: await _backlog(tx, work.c.since, work.c.state == each) for each in WorkState},
        effects={
            each: await _backlog(tx, effects.c.since, effects.c.state == each)
            for each in _OPEN_EFFECTS
        },
        queue=await _backlog(tx, work.c.since, line.IS_QUEUED),
        looks=await _backlog(tx, issues.c.due_at, issues.c.due_at <= tx.now),
        running_attempts=causes.get(None, 0),
        ended_attempts={cause: causes.get(cause, 0) for cause in Cause},
        spent=await _spent(tx),
        pauses=len(await switches.listing(tx)),
    )


async def _backlog(
    tx: Transaction, since: ColumnElement[Any], which: ColumnElement[bool]
) -> Backlog:
    found = select(func.count().label("total"), func.min(since).label("oldest")).where(which)
    row = (await tx.execute(found, {"now": tx.now})).one()
    return Backlog(row.total, max(tx.now - row.oldest, 0)) if row.total else Backlog()


async def _spent(tx: Transaction) -> Amount:
    """Each call is charged to exactly one installation's month."""
    totals = select(
        *(func.sum(each).label(each.name) for each in accounts.c["tokens", "micro_usd"])
    )
    months = totals.where(accounts.c.key.startswith("installation "))
    row = (await tx.execute(months)).one()
    return Amount(int(row.tokens or 0), int(row.micro_usd or 0))
