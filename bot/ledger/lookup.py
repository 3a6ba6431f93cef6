"""Finds records by what a person knows of them."""

from sqlalchemy import select

from bot.domain.records import IssueKey
from bot.ledger.database import Transaction
from bot.ledger.rows import key_columns, key_of
from bot.ledger.tables import work


async def keys_on(tx: Transaction, repository_id: int, number: int) -> list[IssueKey]:
    """One for each kind of work that the issue has had."""
    on_issue = (work.c.repository_id == repository_id) & (work.c.issue_number == number)
    return list(
        map(key_of, await tx.execute(select(*key_columns(work)).where(on_issue).distinct()))
    )
