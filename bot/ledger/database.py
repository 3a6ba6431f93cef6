"""Connections and transactions, the same to callers on SQLite and PostgreSQL."""

import asyncio
import sqlite3
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from enum import Enum, auto
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

from sqlalchemy import URL, CursorResult, Executable, Table, make_url
from sqlalchemy.dialects.postgresql import Insert as PostgresqlInsert
from sqlalchemy.dialects.sqlite import Insert as SqliteInsert
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from bot.domain.records import Event, IssueKey
from bot.ledger import postgresql, sqlite
from bot.ledger.links import Link
from bot.ledger.prepared import Rows, Values
from bot.ledger.relay import Relay

# PostgreSQL's codes: a broken constraint or a wrong statement, unless for want of a privilege.
_OUR_MISTAKES = ("23", "42")
_NO_PRIVILEGE = "42501"


class LedgerUnavailableError(Exception):
    """The database cannot be reached or written now."""


class Topic(Enum):
    """What a commit may have given a service to do."""

    LOOK = auto()
    ATTEMPT = auto()
    EFFECT = auto()
    SWEEP = auto()


class Transaction:
    def __init__(self, connection: Link, now: float) -> None:
        self.connection = connection
        self.dialect = connection.dialect.name
        self.now = now
        self.topics: set[Topic] = set()
        self.events: list[tuple[IssueKey, Event]] = []

    @property
    def is_postgresql(self) -> bool:
        return self.dialect == "postgresql"

    async def execute(self, statement: Executable, parameters: Any = None) -> CursorResult[Any]:
        result: CursorResult[Any] = await self.connection.execute(statement, parameters)
        return result

    async def run(self, statement: Executable, /, **values: Any) -> Rows:
        """Several times cheaper than `execute`, for a statement that is built only once.

        The values fill its bind parameters, none of which may be a list. In an insert or an
        update, those named after columns are written. Its constants become part of its text.
        """
        return await self.connection.run(statement, [values])

    async def run_each(self, statement: Executable, batch: Sequence[Values]) -> Rows:
        """As `run`, in one round trip."""
        return await self.connection.run(statement, batch) if batch else Rows()

    async def run_later(self, statement: Executable, *batch: Values) -> None:
        """As `run_each`, for a write to records whose lock is held, which reads no other table.

        It may be held back until the next other statement or the commit, to go with its like.
        """
        if batch:
            await self.connection.run_later(statement, batch)

    async def store(self, table: Table, rows: Sequence[Values], *, overwrite: bool = True) -> None:
        """Insert the rows. One that is there already is overwritten, or else left alone."""
        await self.run_each(self._upsert(table, rows, overwrite), rows)

    async def store_later(
        self, table: Table, rows: Sequence[Values], *, overwrite: bool = True
    ) -> None:
        """As `store`, on the terms of `run_later`. No two of the rows may have one key."""
        await self.run_later(self._upsert(table, rows, overwrite), *rows)

    def _upsert(self, table: Table, rows: Sequence[Values], overwrite: bool) -> Executable:
        return _upsert(self.dialect, table, tuple(rows[0]) if rows and overwrite else ())

    def insert(self, table: Table) -> SqliteInsert | PostgresqlInsert:
        return insert_on(self.dialect, table)


def insert_on(dialect: str, table: Table) -> SqliteInsert | PostgresqlInsert:
    return SqliteInsert(table) if dialect == "sqlite" else PostgresqlInsert(table)


@cache
def _upsert(dialect: str, table: Table, columns: tuple[str, ...]) -> Executable:
    insert = insert_on(dialect, table)
    values = {name: insert.excluded[name] for name in columns if not table.c[name].primary_key}
    if not values:
        return insert.on_conflict_do_nothing()
    return insert.on_conflict_do_update(index_elements=table.primary_key.columns, set_=values)


class Ledger:
    def __init__(self, address: str | Path, clock: Callable[[], float] | None = None) -> None:
        """`address` is a database URL or a SQLite file.

        With no clock given, a fleet shares PostgreSQL's, and SQLite uses this machine's.
        """
        url = _url(address)
        # Rung by this process's commits and, on PostgreSQL, by those of others.
        self.bells = {topic: asyncio.Event() for topic in Topic}
        # Each is told of every line of the audit log that this process has committed.
        self.listeners: list[Callable[[IssueKey, Event], None]] = []
        self._clock = clock
        self._relay: Relay | None = None
        # Readers have connections of their own, so that they cannot use up the writers'.
        self._writer: sqlite.Writer | postgresql.Writer
        if url.get_backend_name() == "sqlite":
            self._writer, self._reader = sqlite.Writer(url), sqlite.reader(url)
            self._clock = clock or time.time
        else:
            self._writer, self._reader = postgresql.Writer(url), postgresql.reader(url)
            by_name = {topic.name: bell for topic, bell in self.bells.items()}
            self._relay = Relay(self._writer.connect, by_name)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Transaction]:
        async with self._begin(self._writer.begin()) as transaction:
            yield transaction
        for topic in transaction.topics:
            self.bells[topic].set()
        if self._relay:
            self._relay.announce(topic.name for topic in transaction.topics)
        for listener, (key, logged) in product(self.listeners, transaction.events):
            listener(key, logged)

    def reading(self) -> AbstractAsyncContextManager[Transaction]:
        """The ledger as of one moment. It holds up no writer, and can neither write nor lock."""
        return self._begin(self._begin_reading())

    @asynccontextmanager
    async def _begin_reading(self) -> AsyncIterator[Link]:
        async with self._reader.begin() as connection:
            yield Link(connection)

    @asynccontextmanager
    async def _begin(self, begin: AbstractAsyncContextManager[Link]) -> AsyncIterator[Transaction]:
        try:
            async with begin as link:
                yield Transaction(link, self._clock() if self._clock else await link.now())
        except Exception as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            if not _is_the_databases(error) or _is_our_mistake(cause):
                raise
            raise LedgerUnavailableError(str(cause) or type(cause).__name__) from error

    async def close(self) -> None:
        if self._relay:
            await self._relay.close()
        await self._reader.dispose()
        await self._writer.close()


def _is_the_databases(error: Exception) -> bool:
    is_asyncpgs = type(error).__module__.startswith("asyncpg")
    return is_asyncpgs or isinstance(error, DBAPIError | PoolTimeoutError | OSError | sqlite3.Error)


def _is_our_mistake(cause: BaseException | None) -> bool:
    if code := getattr(cause, "sqlstate", None):
        return bool(code.startswith(_OUR_MISTAKES) and code != _NO_PRIVILEGE)
    return isinstance(cause, sqlite3.IntegrityError | sqlite3.ProgrammingError)


def _url(address: str | Path) -> URL:
    try:
        is_file = isinstance(address, Path)
        url = URL.create("sqlite", database=str(address)) if is_file else make_url(str(address))
    except (ArgumentError, ValueError):
        raise ValueError("DATABASE_URL is not a URL; it should start with postgresql://") from None
    backend = url.get_backend_name()
    if backend not in ("postgres", "postgresql", "sqlite"):
        raise ValueError(f"DATABASE_URL names {backend}; the ledger runs on PostgreSQL or SQLite")
    if backend == "sqlite" and url.database in (None, "", ":memory:"):
        raise ValueError("DATABASE_URL names no file, and a ledger in memory would be lost")
    return url
