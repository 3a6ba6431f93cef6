"""The dashboard's list of repositories, and who paused and resumed them."""

from collections.abc import Collection

from sqlalchemy import select

from bot.domain.dossier import Logged
from bot.domain.records import Event, Installed
from bot.ledger.boards.work_items import Scope, within
from bot.ledger.database import Transaction
from bot.ledger.rows import from_row
from bot.ledger.switches import NO_ISSUE
from bot.ledger.tables import events, repositories


async def page(tx: Transaction, scope: Scope, skipped: int, size: int) -> list[Installed]:
    listed = (
        select(repositories)
        .where(within(scope, repositories.c.repository_id))
        .order_by(repositories.c.full_name, repositories.c.repository_id)
    )
    return [
        from_row(Installed, row) for row in await tx.execute(listed.offset(skipped).limit(size))
    ]


async def pause_log(
    tx: Transaction, repository_ids: Collection[int], size: int
) -> list[tuple[int, Logged]]:
    """The latest first."""
    lines = select(events).where(
        events.c.repository_id.in_(repository_ids),
        events.c.issue_number == NO_ISSUE,
        events.c.kind == "pause",
    )
    # Sorted here: asked for that order, a database may walk the whole log to find these few.
    rows = sorted(await tx.execute(lines), key=lambda row: -row.sequence)[:size]
    return [(row.repository_id, Logged(row.at, from_row(Event, row))) for row in rows]
