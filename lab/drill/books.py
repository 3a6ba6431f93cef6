"""What the drill asks a job's ledger. Its answers can delay a verdict or fail a trial, no more."""

import asyncio

from bot.domain.dossier import Dossier
from bot.domain.invariants import violations
from bot.ledger import dossiers
from bot.ledger.database import Ledger, LedgerUnavailableError

_POLL_SECONDS = 0.3


class Books:
    def __init__(self, url: str) -> None:
        self._ledger = Ledger(url)

    async def aclose(self) -> None:
        await self._ledger.close()

    async def wait_until_idle(self) -> None:
        while not all(map(_is_idle, await self._read())):
            await asyncio.sleep(_POLL_SECONDS)

    async def faults(self, least_refusals: int) -> list[str]:
        try:
            read = await self._read()
        except LedgerUnavailableError as error:
            return [f"the ledger cannot be read: {error}"]
        found = [str(violation) for dossier in read for violation in violations(dossier)]
        refusals = sum(line.event.kind == "refusal" for dossier in read for line in dossier.log)
        if refusals < least_refusals:
            found.append("the ledger shows no refusal of a woken process's result")
        return found

    async def _read(self) -> list[Dossier]:
        async with self._ledger.transaction() as tx:
            return await dossiers.load_all(tx)


def _is_idle(dossier: Dossier) -> bool:
    """No look is due, no attempt runs, and no write is on its way or waiting to be retried."""
    is_due = dossier.due_at is not None and dossier.due_at <= dossier.now
    is_writing = any(
        each.due_at is not None or (each.retry_at or 0) > dossier.now for each in dossier.effects
    )
    return not (is_due or is_writing or dossier.leases)
