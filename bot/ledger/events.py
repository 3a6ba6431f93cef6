"""The audit log. The database refuses to change or remove a line of it."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import insert, select

from bot.domain.records import Event, IssueKey
from bot.ledger import tables
from bot.ledger.database import Transaction
from bot.ledger.rows import from_row, key_values, of_issue

_APPEND = insert(tables.events)


@dataclass(frozen=True)
class Logged:
    at: float
    event: Event


async def append(tx: Transaction, key: IssueKey, events: Sequence[Event]) -> None:
    if events:
        stamp = {"at": tx.now, **key_values(key)}
        await tx.execute(_APPEND, [{**vars(event), **stamp} for event in events])


async def history(tx: Transaction, key: IssueKey) -> list[Logged]:
    log = tables.events
    rows = await tx.execute(select(log).where(of_issue(log, key)).order_by(log.c.sequence))
    return [Logged(row.at, from_row(Event, row)) for row in rows]
