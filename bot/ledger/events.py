"""The audit log. The database refuses to change or remove a line of it."""

from collections.abc import Sequence

from sqlalchemy import insert, select

from bot.domain.dossier import Logged
from bot.domain.lifecycles import EffectState
from bot.domain.records import Event, IssueKey
from bot.ledger import tables
from bot.ledger.database import Transaction
from bot.ledger.rows import from_row, key_values, of_issue

_APPEND = insert(tables.events)


async def append(tx: Transaction, key: IssueKey, events: Sequence[Event]) -> None:
    if events:
        tx.events += [(key, event) for event in events]
        stamp = {"at": tx.now, **key_values(key)}
        await tx.execute(_APPEND, [{**vars(event), **stamp} for event in events])


async def history(tx: Transaction, key: IssueKey) -> list[Logged]:
    log = tables.events
    rows = await tx.execute(select(log).where(of_issue(log, key)).order_by(log.c.sequence))
    return [Logged(row.at, from_row(Event, row)) for row in rows]


async def last_intent(tx: Transaction, key: IssueKey, effect_id: str) -> Event:
    """It names the work, attempt and epoch that asked for the effect, whatever came since."""
    log = tables.events
    intents = select(log).where(
        of_issue(log, key), log.c.effect_id == effect_id, log.c.state == EffectState.INTENDED
    )
    row = (await tx.execute(intents.order_by(log.c.sequence.desc()).limit(1))).one()
    return from_row(Event, row)
