"""When the ledger next has something for a service to do."""

from sqlalchemy import func, select

from bot.domain.lifecycles import WorkState
from bot.ledger.database import Transaction
from bot.ledger.tables import attempts, effects, issues, work

_TIMERS = (issues.c.due_at, issues.c.held_until, effects.c.due_at, attempts.c.lease_until)


async def next_due(tx: Transaction) -> float | None:
    """The earliest time after now. What is due already does not count."""
    queued = select(func.min(work.c.not_before)).where(
        work.c.state == WorkState.ELIGIBLE, work.c.not_before > tx.now
    )
    others = [select(func.min(timer)).where(timer > tx.now) for timer in _TIMERS]
    row = (await tx.execute(select(*(each.scalar_subquery() for each in (queued, *others))))).one()
    return min(filter(None, row), default=None)
