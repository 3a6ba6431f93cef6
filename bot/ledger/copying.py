"""Copies a whole ledger into an empty one, of either kind. It goes by the declared tables alone."""

from collections.abc import AsyncIterator
from typing import Any

from sqlalchemy import LargeBinary, Table, func, insert, select, text, tuple_

from bot.ledger.database import Ledger, Transaction
from bot.ledger.tables import metadata, sessions

# A restore must not sign in again someone who has signed out.
_TABLES = [table for table in metadata.sorted_tables if table is not sessions]
_ROWS_AT_ONCE = 1_000
# One such row can hold tens of megabytes.
_BULKY_ROWS_AT_ONCE = 16


class NotEmptyError(Exception):
    pass


async def copy(source: Ledger, target: Ledger) -> dict[str, int]:
    """All of `source` as of one moment, or nothing. Returns the number of rows in each table."""
    counts = {table.name: 0 for table in _TABLES}
    async with target.transaction() as into, source.reading() as out_of:
        for tx in (into, out_of):
            if tx.is_postgresql:
                # Each end waits for the other, whose disk may be slow.
                await tx.execute(text("SET LOCAL idle_in_transaction_session_timeout = 0"))
        await _take_if_empty(into)
        for table in _TABLES:
            async for rows in _pages(out_of, table):
                await into.execute(insert(table), rows)
                counts[table.name] += len(rows)
            await _continue_numbering(into, table)
    return counts


async def _take_if_empty(tx: Transaction) -> None:
    if tx.is_postgresql:
        names = ", ".join(f'"{table.name}"' for table in _TABLES)
        await tx.execute(text(f"LOCK TABLE {names} IN EXCLUSIVE MODE"))
    for table in _TABLES:
        if (await tx.execute(select(*table.primary_key).limit(1))).first():
            raise NotEmptyError


async def _pages(tx: Transaction, table: Table) -> AsyncIterator[list[dict[str, Any]]]:
    is_bulky = any(isinstance(column.type, LargeBinary) for column in table.columns)
    key = list(table.primary_key)
    page = first = (
        select(table).order_by(*key).limit(_BULKY_ROWS_AT_ONCE if is_bulky else _ROWS_AT_ONCE)
    )
    while rows := [row._asdict() for row in await tx.execute(page)]:
        yield rows
        page = first.where(tuple_(*key) > tuple(rows[-1][column.name] for column in key))


async def _continue_numbering(tx: Transaction, table: Table) -> None:
    """PostgreSQL's counters do not notice rows that come with their own numbers."""
    column = table.autoincrement_column
    if column is not None and tx.is_postgresql:
        counter = func.pg_get_serial_sequence(table.name, column.name)
        await tx.execute(select(func.setval(counter, func.max(column))))
