"""What every process has lately sent to GitHub for an installation, and when it must not."""

from sqlalchemy import delete, func, insert, select

from bot.domain.quota import Sent
from bot.domain.seconds import HOUR, MINUTE
from bot.ledger.database import Transaction
from bot.ledger.rows import from_row
from bot.ledger.tables import back_offs, requests

_LOCKS = 0x6A6F6271


async def lock(tx: Transaction, installation_id: int) -> None:
    if tx.is_postgresql:
        await tx.execute(select(func.pg_advisory_xact_lock(_LOCKS, installation_id % 2**31)))


async def record(tx: Transaction, installation_id: int, sent: Sent) -> None:
    is_old = requests.c.at < tx.now - HOUR - MINUTE
    await tx.execute(delete(requests).where(requests.c.installation_id == installation_id, is_old))
    await tx.execute(insert(requests), [{"installation_id": installation_id, **vars(sent)}])


async def recent(tx: Transaction, installation_id: int, *, with_writes: bool) -> list[Sent]:
    """Newest first: the last minutes', and if asked, all writes."""
    is_wanted = requests.c.at > tx.now - 2 * MINUTE
    found = (
        select(*requests.c["at", "points", "writes", "cosmetic_writes"])
        .where(requests.c.installation_id == installation_id)
        .where(is_wanted | (requests.c.writes > 0) if with_writes else is_wanted)
        .order_by(requests.c.at.desc())
    )
    return [from_row(Sent, row) for row in await tx.execute(found)]


async def back_off(
    tx: Transaction, installation_id: int, seconds: float, *, is_for_writes: bool
) -> None:
    until = tx.now + seconds
    row = {"installation_id": installation_id, "is_for_writes": is_for_writes, "until": until}
    await tx.store(back_offs, [row])


async def barred_until(tx: Transaction, installation_id: int, *, is_write: bool) -> float:
    latest = select(func.max(back_offs.c.until)).where(
        back_offs.c.installation_id == installation_id,
        back_offs.c.is_for_writes.in_({False, is_write}),
    )
    return (await tx.execute(latest)).scalar() or 0
