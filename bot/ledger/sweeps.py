"""Which process sweeps. It only spares GitHub's quota: two sweeps at once do no harm."""

from dataclasses import dataclass

from sqlalchemy import select

from bot.ledger.database import Transaction
from bot.ledger.rows import from_row
from bot.ledger.tables import sweeps

_ONLY_ROW = 1
_LATEST = select(sweeps)


@dataclass(frozen=True)
class Sweep:
    process: str
    started_at: float
    active_at: float


async def latest(tx: Transaction) -> Sweep | None:
    row = (await tx.run(_LATEST)).first()
    return from_row(Sweep, row) if row else None


async def note_progress(tx: Transaction, sweep: Sweep) -> None:
    await tx.store(sweeps, [{"only_row": _ONLY_ROW, **vars(sweep), "active_at": tx.now}])
