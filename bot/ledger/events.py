"""The audit log. The database refuses to change or remove a line of it."""

from collections.abc import Sequence

from sqlalchemy import bindparam, insert, select

from bot.domain.dossier import Logged
from bot.domain.lifecycles import EffectState
from bot.domain.records import Event, IssueKey
from bot.ledger import tables
from bot.ledger.database import Transaction
from bot.ledger.rows import from_row, key_values, of_issue, of_this_issue, this_issue

_APPEND = insert(tables.events)
_LAST_INTENT = (
    select(tables.events)
    .where(of_this_issue(tables.events), tables.events.c.effect_id == bindparam("id"))
    .where(tables.events.c.state == EffectState.INTENDED)
    .order_by(tables.events.c.sequence.desc())
    .limit(1)
)


async def append(tx: Transaction, key: IssueKey, events: Sequence[Event]) -> None:
    if events:
        tx.events += [(key, event) for event in events]
        stamp = {"at": tx.now, **key_values(key)}
        await tx.run_later(_APPEND, *({**vars(event), **stamp} for event in events))


async def history(tx: Transaction, key: IssueKey) -> list[Logged]:
    log = tables.events
    rows = await tx.execute(select(log).where(of_issue(log, key)).order_by(log.c.sequence))
    return [Logged(row.at, from_row(Event, row)) for row in rows]


async def last_intent(tx: Transaction, key: IssueKey, effect_id: str) -> Event:
    """It names the work, attempt and epoch that asked for the effect, whatever came since."""
    return from_row(Event, (await tx.run(_LAST_INTENT, **this_issue(key), id=effect_id)).one())
