"""Pauses. Paused work is accepted and shown, and no attempt at it starts."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, delete, exists, select

from bot.domain.records import Event, IssueKey
from bot.ledger import events
from bot.ledger.database import Topic, Transaction
from bot.ledger.rows import from_row
from bot.ledger.tables import pauses

WHOLE_APP = 0
OPERATOR = "operator"
# The number under which the audit log keeps pauses.
NO_ISSUE = 0


@dataclass(frozen=True)
class Pause:
    repository_id: int
    actor: str
    since: float


def pauses_over(repository_id: ColumnElement[int] | int) -> ColumnElement[bool]:
    scope = pauses.c.repository_id
    return exists().where((scope == WHOLE_APP) | (scope == repository_id))


async def listing(tx: Transaction) -> list[Pause]:
    return [from_row(Pause, row) for row in await tx.execute(select(pauses))]


async def pause(tx: Transaction, actor: str, repository_id: int = WHOLE_APP) -> None:
    """The operator's pause takes the place of a maintainer's, which a maintainer could lift."""
    insert = tx.insert(pauses).values(vars(Pause(repository_id, actor, tx.now)))
    statement = insert.on_conflict_do_update(
        index_elements=[pauses.c.repository_id],
        set_={"actor": actor, "since": tx.now},
        where=(insert.excluded.actor == OPERATOR) & (pauses.c.actor != OPERATOR),
    )
    if (await tx.execute(statement)).rowcount:
        await _log(tx, repository_id, actor, "paused")


async def resume(tx: Transaction, repository_id: int = WHOLE_APP, actor: str = OPERATOR) -> bool:
    """False if the pause stands, because it is the operator's and the actor is not."""
    this = pauses.c.repository_id == repository_id
    found = select(pauses.c.actor).where(this).with_for_update()
    if (paused_by := (await tx.execute(found)).scalar()) is None:
        return True
    if paused_by == OPERATOR != actor:
        return False
    await tx.execute(delete(pauses).where(this))
    await _log(tx, repository_id, actor, "resumed")
    tx.topics.add(Topic.ATTEMPT)
    return True


async def _log(tx: Transaction, repository_id: int, actor: str, state: str) -> None:
    await events.append(tx, IssueKey(repository_id, NO_ISSUE), [Event("pause", actor, state)])
