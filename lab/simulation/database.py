"""The ledger on an in-memory SQLite, in the caller's thread: no two transactions overlap."""

import sqlite3
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from functools import cache
from typing import Any

from sqlalchemy import StaticPool, create_engine

from bot.ledger.database import Ledger, Transaction
from bot.ledger.schema import migrate
from bot.ledger.sqlite import InlineLink
from lab.stepped import VirtualClock

Watch = Callable[[], AbstractAsyncContextManager[None]]


class Database:
    def __init__(self) -> None:
        self._sqlite = sqlite3.connect(":memory:", isolation_level=None)
        self._sqlite.execute("PRAGMA foreign_keys=ON")
        engine = create_engine("sqlite://", creator=lambda: self._sqlite, poolclass=StaticPool)
        self._connection = engine.connect()
        self._empty: bytes | None = None

    @property
    def changes(self) -> int:
        return self._sqlite.total_changes

    @property
    def is_in_transaction(self) -> bool:
        return self._sqlite.in_transaction

    @asynccontextmanager
    async def transaction(self, now: float) -> AsyncIterator[Transaction]:
        with self._connection.begin():
            self._sqlite.execute("BEGIN")
            yield Transaction(InlineLink(self._connection), now)

    def rows(self, query: str, *parameters: object) -> list[Any]:
        """For checks, which must not depend on the queries that they judge."""
        cursor = self._sqlite.cursor()
        cursor.row_factory = sqlite3.Row
        return cursor.execute(query, parameters).fetchall()

    def back_up(self) -> bytes:
        return self._sqlite.serialize()

    def restore(self, backup: bytes) -> None:
        self._sqlite.deserialize(backup)

    async def empty(self) -> None:
        if self._empty is None:
            await migrate(InlineLedger(self, VirtualClock()))
            self._empty = self.back_up()
        self.restore(self._empty)


@cache
def shared_database() -> Database:
    """One for all histories: migrating and compiling the statements would outweigh a history."""
    return Database()


class InlineLedger(Ledger):
    def __init__(self, database: Database, clock: VirtualClock, watch: Watch = nullcontext) -> None:
        self._database = database
        self._now = clock
        self._watch = watch

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Transaction]:
        async with self._watch(), self._database.transaction(self._now()) as transaction:
            yield transaction
