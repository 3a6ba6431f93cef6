"""What the drill asks a job's ledger. Its answers can delay a verdict or fail a trial, no more."""

import asyncio

from sqlalchemy import exists, or_, select

from bot.domain.invariants import violations
from bot.ledger import dossiers
from bot.ledger.database import Ledger, LedgerUnavailableError
from bot.ledger.tables import attempts, effects, issues

_POLL_SECONDS = 0.3


class Books:
    def __init__(self, url: str) -> None:
        self._ledger = Ledger(url)

    async def aclose(self) -> None:
        await self._ledger.close()

    async def wait_until_idle(self) -> None:
        while not await is_idle(self._ledger):
            await asyncio.sleep(_POLL_SECONDS)

    async def faults(self, least_refusals: int) -> list[str]:
        try:
            async with self._ledger.transaction() as tx:
                read = await dossiers.load_all(tx)
        except LedgerUnavailableError as error:
            return [f"the ledger cannot be read: {error}"]
        found = [str(violation) for dossier in read for violation in violations(dossier)]
        refusals = sum(line.event.kind == "refusal" for dossier in read for line in dossier.log)
        if refusals < least_refusals:
            found.append("the ledger shows no refusal of a woken process's result")
        return found


async def is_idle(ledger: Ledger) -> bool:
    """No look is due, no attempt runs, and no write is on its way or waiting to be retried."""
    async with ledger.reading() as tx:
        is_busy = or_(
            exists().where(issues.c.due_at <= tx.now),
            exists().where(attempts.c.lease_until.is_not(None)),
            exists().where(effects.c.due_at.is_not(None) | (effects.c.retry_at > tx.now)),
        )
        return not (await tx.execute(select(is_busy.label("is_busy")))).scalar_one()
