"""The ledger on SQLite. Transactions that are ready together share one commit, and one fsync."""

import asyncio
import sqlite3
import time
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, Executable, NullPool, create_engine, event
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from bot.ledger.links import READERS, WAIT_SECONDS, Link
from bot.ledger.prepared import Rows, Values, prepared

T = TypeVar("T")

_OPTIONS = {"timeout": WAIT_SECONDS, "isolation_level": None, "check_same_thread": False}
_BUSY_PAUSE_SECONDS = 0.005


class InlineLink(Link):
    """Runs statements in the caller's thread. A hop to another takes longer than most of them."""

    def __init__(self, connection: Connection) -> None:
        self.dialect = connection.dialect
        self.inner = connection
        self.driver: Any = connection.connection.driver_connection

    async def execute(self, statement: Executable, parameters: Any = None) -> Any:
        result = self.inner.execute(statement, parameters)
        return result.freeze()() if result.returns_rows else result

    async def run(self, statement: Executable, batch: Sequence[Values]) -> Rows:
        query = prepared(self.dialect, statement, tuple(batch[0]))
        cursors = (self.driver.execute(query.sql, query.arguments(each)) for each in batch)
        return query.rows([record for cursor in cursors for record in cursor])

    async def run_sync(self, function: Callable[[Connection], T]) -> T:
        return function(self.inner)


class Writer:
    """Each transaction is a savepoint of its group, and ends only when the group is on disk."""

    def __init__(self, url: URL) -> None:
        url = url.set(drivername="sqlite")
        self._engine = create_engine(url, connect_args=_OPTIONS, poolclass=NullPool)
        # From here on, waiting inside SQLite would stop the event loop.
        event.listen(self._engine, "connect", _configure("busy_timeout=0"))
        self._disk = ThreadPoolExecutor(1, "ledger")
        self._turn = asyncio.Lock()
        self._link: InlineLink | None = None
        self._commit: asyncio.Task[Exception | None] | None = None

    @asynccontextmanager
    async def begin(self) -> AsyncIterator[Link]:
        async with asyncio.timeout(WAIT_SECONDS):
            await self._turn.acquire()
        try:
            link = self._link = self._link or await self._off_the_loop(self._connect)
            commit = self._commit = self._commit or await self._begin_group(link.driver)
            if not link.driver.in_transaction:
                raise sqlite3.OperationalError("an earlier failure undid the transaction")
            link.driver.execute("SAVEPOINT one")
            try:
                yield link
            except BaseException:
                # A full disk may have undone the whole group, whose commit will then fail.
                if link.driver.in_transaction:
                    link.driver.execute("ROLLBACK TO one")
                raise
            link.driver.execute("RELEASE one")
        finally:
            self._turn.release()
        if error := await asyncio.shield(commit):
            raise error

    def _connect(self) -> InlineLink:
        connection = self._engine.connect()
        connection.begin()  # Never ended, so that SQLAlchemy and Alembic leave commits to us.
        return InlineLink(connection)

    async def _begin_group(self, driver: sqlite3.Connection) -> asyncio.Task[Exception | None]:
        deadline = time.monotonic() + WAIT_SECONDS
        # A transaction that read first could fail to upgrade its lock, whatever the timeout.
        while _is_busy(driver, "BEGIN IMMEDIATE", deadline):
            await asyncio.sleep(_BUSY_PAUSE_SECONDS)
        return asyncio.create_task(self._end_group(driver, driver.total_changes))

    async def _end_group(self, driver: sqlite3.Connection, changes: int) -> Exception | None:
        """The lock is fair, so the group is those who were waiting for it before this."""
        async with self._turn:
            self._commit = None
            try:
                if driver.total_changes == changes:
                    driver.execute("COMMIT")
                else:
                    await self._off_the_loop(lambda: driver.execute("COMMIT"))
            except sqlite3.Error as error:
                with suppress(sqlite3.Error):
                    driver.rollback()
                return error
        return None

    async def _off_the_loop(self, function: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._disk, function)

    async def close(self) -> None:
        if self._commit:
            await asyncio.shield(self._commit)
        async with self._turn:
            if link := self._link:
                self._link = None
                await self._off_the_loop(link.inner.close)


def reader(url: URL) -> AsyncEngine:
    engine = create_async_engine(
        url.set(drivername="sqlite+aiosqlite"),
        connect_args=_OPTIONS,
        pool_size=READERS,
        max_overflow=0,
        pool_timeout=WAIT_SECONDS,
        pool_reset_on_return=None,
    )
    event.listen(engine.sync_engine, "connect", _configure("query_only=ON"))
    event.listen(engine.sync_engine, "begin", lambda each: each.exec_driver_sql("BEGIN"))
    return engine


def _configure(last_pragma: str) -> Callable[[Any, object], None]:
    def configure(connection: Any, _record: object) -> None:
        # When two processes switch a new file at once, SQLite refuses one without waiting.
        deadline = time.monotonic() + WAIT_SECONDS
        while _is_busy(connection, "PRAGMA journal_mode=WAL", deadline):
            pass
        for pragma in ("synchronous=FULL", "foreign_keys=ON", last_pragma):
            connection.execute(f"PRAGMA {pragma}")

    return configure


def _is_busy(connection: Any, statement: str, deadline: float) -> bool:
    """Tries the statement. Past the deadline, being busy is an error like any other."""
    try:
        connection.execute(statement)
    except sqlite3.OperationalError as error:
        if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
            raise
        return True
    return False
