"""What agents printed, compressed. The oldest go when the whole is over its quota."""

import zlib

from sqlalchemy import delete, func, select

from bot.ledger.database import Transaction
from bot.ledger.tables import transcripts


async def store(
    tx: Transaction, attempt_id: str, text: str, quota_bytes: int | None = None
) -> None:
    """A transcript that is still growing comes with no quota, which spares a scan of them all."""
    packed = zlib.compress(text.encode())
    row = {"attempt_id": attempt_id, "at": tx.now, "size_bytes": len(packed), "text": packed}
    await tx.store(transcripts, [row])
    if quota_bytes is None:
        return
    newest_first = (transcripts.c.at.desc(), transcripts.c.attempt_id)
    total = func.sum(transcripts.c.size_bytes).over(order_by=newest_first).label("total")
    running = select(transcripts.c.attempt_id, total).subquery()
    over = select(running.c.attempt_id).where(running.c.total > quota_bytes)
    await tx.execute(delete(transcripts).where(transcripts.c.attempt_id.in_(over)))


async def get(tx: Transaction, attempt_id: str) -> str | None:
    found = select(transcripts.c.text).where(transcripts.c.attempt_id == attempt_id)
    packed = (await tx.execute(found)).scalar()
    return None if packed is None else zlib.decompress(packed).decode()
