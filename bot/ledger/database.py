"""Connections and transactions, the same to callers on SQLite and PostgreSQL."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from enum import Enum, auto
from functools import cache
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, CursorResult, Executable, Table, event, make_url, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError, ProgrammingError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

_WAIT_SECONDS = 5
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
        self._engine = _engine(address)
        self._clock = clock or (time.time if self._engine.dialect.name == "sqlite" else None)
        # Other processes find new work by polling; this only spares our own the wait.
        self.bells = {topic: asyncio.Event() for topic in Topic}

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Transaction]:
        try:
            async with self._engine.begin() as connection:
                now = self._clock() if self._clock else await connection.scalar(_DATABASE_TIME)
                transaction = Transaction(connection, now)
                yield transaction
        except (IntegrityError, ProgrammingError):
            raise
        except Exception as error:
            # The driver's errors while connecting arrive unwrapped.
            is_drivers = type(error).__module__.startswith("asyncpg")
            if not is_drivers and not isinstance(error, DBAPIError | PoolTimeoutError | OSError):
                raise
            cause = error.orig if isinstance(error, DBAPIError) else error
            raise LedgerUnavailableError(str(cause) or type(cause).__name__) from error
        for topic in transaction.topics:
            self.bells[topic].set()

    async def close(self) -> None:
        await self._engine.dispose()


def _engine(address: str | Path) -> AsyncEngine:
    try:
        is_file = isinstance(address, Path)
        url = URL.create("sqlite", database=str(address)) if is_file else make_url(str(address))
    except (ArgumentError, ValueError):
        raise ValueError("DATABASE_URL is not a URL; it should start with postgresql://") from None
    backend = url.get_backend_name()
    if backend in ("postgres", "postgresql"):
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
        )
    if backend != "sqlite":
        raise ValueError(f"DATABASE_URL names {backend}; the ledger runs on PostgreSQL or SQLite")
    # One connection: SQLite has one writer, and waiting in the pool is cheaper than in SQLite.
    engine = create_async_engine(
        url.set(drivername="sqlite+aiosqlite"),
        connect_args={"timeout": _WAIT_SECONDS, "isolation_level": None},
        pool_size=1,
        max_overflow=0,
        pool_timeout=_WAIT_SECONDS,
        pool_reset_on_return=None,
    )
    event.listen(engine.sync_engine, "connect", _configure_sqlite)
    event.listen(engine.sync_engine, "begin", _take_write_lock)
    return engine


def _configure_sqlite(connection: Any, _record: object) -> None:
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _take_write_lock(connection: Connection) -> None:
    # A transaction that read first could fail to upgrade its lock, whatever the timeout.
    connection.exec_driver_sql("BEGIN IMMEDIATE")
