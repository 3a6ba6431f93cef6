"""Connections and transactions, the same to callers on SQLite and PostgreSQL."""

import asyncio
import sqlite3
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from enum import Enum, auto
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

from sqlalchemy import URL, CursorResult, Executable, Table, event, make_url, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError, ProgrammingError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

from bot.domain.records import Event, IssueKey

_WAIT_SECONDS = 5
_READERS = 3
_NO_PRIVILEGE = "42501"
# Frees the locks of a process that froze in the middle of a transaction.
_IDLE_TRANSACTION_MILLISECONDS = 10_000
_DATABASE_TIME = text("SELECT CAST(extract(epoch FROM clock_timestamp()) AS float8)")


class LedgerUnavailableError(Exception):
    """The database cannot be reached or written now."""


class Topic(Enum):
    """What a commit may have given a service to do."""

    LOOK = auto()
    ATTEMPT = auto()
    EFFECT = auto()
    SWEEP = auto()


class Transaction:
    def __init__(self, connection: AsyncConnection, now: float) -> None:
        self.connection = connection
        self.now = now
        self.topics: set[Topic] = set()
        self.events: list[tuple[IssueKey, Event]] = []

    @property
    def is_postgresql(self) -> bool:
        return self.connection.dialect.name == "postgresql"

    async def execute(self, statement: Executable, parameters: Any = None) -> CursorResult[Any]:
        return await self.connection.execute(statement, parameters)

    async def store(
        self, table: Table, rows: Sequence[Mapping[str, Any]], *, overwrite: bool = True
    ) -> None:
        """Insert the rows. One that is there already is overwritten, or else left alone."""
        if rows:
            columns = tuple(rows[0]) if overwrite else ()
            await self.execute(_upsert(self.connection.dialect.name, table, columns), rows)

    def insert(self, table: Table) -> sqlite.Insert | postgresql.Insert:
        return _insert(self.connection.dialect.name, table)


def _insert(dialect: str, table: Table) -> sqlite.Insert | postgresql.Insert:
    return sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)


@cache
def _upsert(dialect: str, table: Table, columns: tuple[str, ...]) -> Executable:
    insert = _insert(dialect, table)
    values = {name: insert.excluded[name] for name in columns if not table.c[name].primary_key}
    if not values:
        return insert.on_conflict_do_nothing()
    return insert.on_conflict_do_update(index_elements=table.primary_key.columns, set_=values)


class Ledger:
    def __init__(self, address: str | Path, clock: Callable[[], float] | None = None) -> None:
        """`address` is a database URL or a SQLite file.

        With no clock given, a fleet shares PostgreSQL's, and SQLite uses this machine's.
        """
        self._engine, self._reader = _engines(address)
        self._clock = clock or (time.time if self._engine.dialect.name == "sqlite" else None)
        # Other processes find new work by polling; this only spares our own the wait.
        self.bells = {topic: asyncio.Event() for topic in Topic}
        # Each is told of every line of the audit log that this process has committed.
        self.listeners: list[Callable[[IssueKey, Event], None]] = []

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Transaction]:
        async with self._begin(self._engine) as transaction:
            yield transaction
        for topic in transaction.topics:
            self.bells[topic].set()
        for listener, (key, logged) in product(self.listeners, transaction.events):
            listener(key, logged)

    def reading(self) -> AbstractAsyncContextManager[Transaction]:
        """The ledger as of one moment. It holds up no writer, and can neither write nor lock."""
        return self._begin(self._reader)

    @asynccontextmanager
    async def _begin(self, engine: AsyncEngine) -> AsyncIterator[Transaction]:
        try:
            async with engine.begin() as connection:
                now = self._clock() if self._clock else await connection.scalar(_DATABASE_TIME)
                yield Transaction(connection, now)
        except Exception as error:
            if _is_our_mistake(error):
                raise
            # The driver's errors while connecting arrive unwrapped.
            is_drivers = type(error).__module__.startswith("asyncpg")
            if not is_drivers and not isinstance(error, DBAPIError | PoolTimeoutError | OSError):
                raise
            cause = error.orig if isinstance(error, DBAPIError) else error
            raise LedgerUnavailableError(str(cause) or type(cause).__name__) from error

    async def close(self) -> None:
        await self._reader.dispose()
        await self._engine.dispose()


def _is_our_mistake(error: Exception) -> bool:
    if not isinstance(error, IntegrityError | ProgrammingError):
        return False
    return getattr(error.orig, "sqlstate", None) != _NO_PRIVILEGE


def _engines(address: str | Path) -> tuple[AsyncEngine, AsyncEngine]:
    """One to write with and one to read with, so that readers cannot use up the connections."""
    try:
        is_file = isinstance(address, Path)
        url = URL.create("sqlite", database=str(address)) if is_file else make_url(str(address))
    except (ArgumentError, ValueError):
        raise ValueError("DATABASE_URL is not a URL; it should start with postgresql://") from None
    backend = url.get_backend_name()
    if backend in ("postgres", "postgresql"):
        snapshot = {"isolation_level": "REPEATABLE READ", "postgresql_readonly": True}
        return _postgresql(url), _postgresql(
            url, pool_size=_READERS, max_overflow=0, execution_options=snapshot
        )
    if backend != "sqlite":
        raise ValueError(f"DATABASE_URL names {backend}; the ledger runs on PostgreSQL or SQLite")
    if url.database in (None, "", ":memory:"):
        raise ValueError("DATABASE_URL names no file, and a ledger in memory would be lost")
    # One connection: SQLite has one writer, and waiting in the pool is cheaper than in SQLite.
    # A transaction that read first could fail to upgrade its lock, whatever the timeout.
    return _sqlite(url, 1, "BEGIN IMMEDIATE"), _sqlite(url, _READERS, "BEGIN", "query_only=ON")


def _postgresql(url: URL, **options: Any) -> AsyncEngine:
    # asyncpg reads the URL itself, so that libpq's options, such as sslmode, work.
    dsn = url.set(drivername="postgresql").render_as_string(hide_password=False)
    settings = {"idle_in_transaction_session_timeout": str(_IDLE_TRANSACTION_MILLISECONDS)}
    return create_async_engine(
        "postgresql+asyncpg://",
        connect_args={
            "dsn": dsn,
            "timeout": _WAIT_SECONDS,
            "command_timeout": 60,
            "server_settings": settings,
        },
        pool_timeout=_WAIT_SECONDS,
        pool_pre_ping=True,
        **options,
    )


def _sqlite(url: URL, connections: int, begin: str, *pragmas: str) -> AsyncEngine:
    engine = create_async_engine(
        url.set(drivername="sqlite+aiosqlite"),
        connect_args={"timeout": _WAIT_SECONDS, "isolation_level": None},
        pool_size=connections,
        max_overflow=0,
        pool_timeout=_WAIT_SECONDS,
        pool_reset_on_return=None,
    )

    def configure(connection: Any, _record: object) -> None:
        _use_write_ahead_log(connection)
        for pragma in ("synchronous=FULL", "foreign_keys=ON", *pragmas):
            connection.execute(f"PRAGMA {pragma}")

    event.listen(engine.sync_engine, "connect", configure)
    event.listen(engine.sync_engine, "begin", lambda connection: connection.exec_driver_sql(begin))
    return engine


def _use_write_ahead_log(connection: Any) -> None:
    """When two processes switch a new file at once, SQLite refuses one without waiting."""
    deadline = time.monotonic() + _WAIT_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode=WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname != "SQLITE_BUSY" or time.monotonic() > deadline:
                raise
