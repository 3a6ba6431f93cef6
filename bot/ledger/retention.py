"""Drops what is bulky and no longer needed.

Rows of work, attempts, verdicts, effects, acts, spend and the log all stay: deduplication,
the budgets and the audit rest on them.
"""

from sqlalchemy import delete, exists, select, update

from bot.ledger import issues
from bot.ledger.database import Transaction
from bot.ledger.rows import key_of
from bot.ledger.tables import (
    artifacts,
    attempts,
    deliveries,
    effects,
    transcripts,
    verifications,
    work,
)
from bot.ledger.works import ENDED


async def drop_deliveries(tx: Transaction, before: float, most: int) -> int:
    """One that comes again after this only causes a look, which finds nothing new to do."""
    old = select(deliveries.c.delivery_id).where(deliveries.c.received_at < before).limit(most)
    dropped = await tx.execute(delete(deliveries).where(deliveries.c.delivery_id.in_(old)))
    return dropped.rowcount


async def trim_one_work(tx: Transaction, ended_before: float) -> bool:
    """False when no work is left to trim."""
    other = work.alias()
    issue_is_live = exists().where(
        other.c.repository_id == work.c.repository_id,
        other.c.issue_number == work.c.issue_number,
        other.c.state.not_in(ENDED),
    )
    write_is_open = exists().where(
        effects.c.repository_id == work.c.repository_id,
        effects.c.issue_number == work.c.issue_number,
        effects.c.due_at.is_not(None),
    )
    old = select(work).where(
        work.c.trimmed_at.is_(None), work.c.state.in_(ENDED), work.c.since < ended_before
    )
    row = (await tx.execute(old.where(~issue_is_live, ~write_is_open).limit(1))).first()
    if row is None:
        return False
    await issues.lock(tx, key_of(row))
    await _trim(tx, row.work_id)
    return True


async def _trim(tx: Transaction, work_id: str) -> None:
    made = select(attempts.c.attempt_id).where(attempts.c.work_id == work_id)
    # The card quotes this one, and would be edited if it went.
    quoted = made.where(attempts.c.output != "").order_by(attempts.c.number.desc()).limit(1)
    kept = (await tx.execute(quoted)).scalar()
    for statement in (
        update(artifacts)
        .where(artifacts.c.work_id == work_id)
        .values(pack=b"", diff="", diff_is_whole=False),
        update(attempts)
        .where(attempts.c.work_id == work_id, attempts.c.attempt_id != kept)
        .values(output=""),
        update(verifications).where(verifications.c.attempt_id.in_(made)).values(output=""),
        delete(transcripts).where(transcripts.c.attempt_id.in_(made)),
        update(work).where(work.c.work_id == work_id).values(trimmed_at=tx.now),
    ):
        await tx.execute(statement)
