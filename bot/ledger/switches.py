"""Pauses. Paused work is accepted and shown, and no attempt at it starts."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, delete, exists, select

from bot.ledger.database import Topic, Transaction
from bot.ledger.rows import from_row
from bot.ledger.tables import pauses

WHOLE_APP = 0


@dataclass(frozen=True)
class Pause:
    repository_id: int
    actor: str
    since: float


def pauses_over(repository_id: ColumnElement[int] | int) -> ColumnElement[bool]:
    scope = pauses.c.repository_id
    return exists().where((scope == WHOLE_APP) | (scope == repository_id))


async def is_paused(tx: Transaction, repository_id: int) -> bool:
    return bool((await tx.execute(select(pauses_over(repository_id)))).scalar())


async def listing(tx: Transaction) -> list[Pause]:
    return [from_row(Pause, row) for row in await tx.execute(select(pauses))]


async def pause(tx: Transaction, actor: str, repository_id: int = WHOLE_APP) -> None:
    await tx.store(pauses, [vars(Pause(repository_id, actor, tx.now))], overwrite=False)


async def resume(tx: Transaction, repository_id: int = WHOLE_APP) -> None:
    await tx.execute(delete(pauses).where(pauses.c.repository_id == repository_id))
    tx.topics.add(Topic.ATTEMPT)
