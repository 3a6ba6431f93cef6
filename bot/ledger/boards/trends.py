"""The daily totals behind the dashboard's plots."""

from dataclasses import dataclass

from sqlalchemy import func, select

from bot.ledger.boards.work_items import Scope, within
from bot.ledger.database import Transaction
from bot.ledger.rows import from_row
from bot.ledger.tables import tallies


@dataclass(frozen=True)
class Total:
    day: int
    measure: str
    amount: int
    seconds: float


async def totals(tx: Transaction, scope: Scope, days: range) -> list[Total]:
    cell = (tallies.c.day, tallies.c.measure)
    summed = (
        select(*cell, *(func.sum(each).label(each.name) for each in tallies.c["amount", "seconds"]))
        .where(within(scope, tallies.c.repository_id), tallies.c.day.between(days[0], days[-1]))
        .group_by(*cell)
    )
    return [from_row(Total, row) for row in await tx.execute(summed)]
