"""The ledger on PostgreSQL."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

from sqlalchemy import URL, Executable, NullPool
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

from bot.ledger.links import READERS, WAIT_SECONDS, Link
from bot.ledger.prepared import Rows, Values, prepared

APPLICATION = "jobcard"

_WRITERS = 15
# Frees the locks of a process that froze in the middle of a transaction.
_IDLE_TRANSACTION_MILLISECONDS = 10_000


class DriverLink(Link):
    def __init__(self, connection: AsyncConnection, driver: Any) -> None:
        super().__init__(connection)
        self.driver = driver

    async def run(self, statement: Executable, batch: Sequence[Values]) -> Rows:
        query = prepared(self.dialect, statement, tuple(batch[0]))
        if len(batch) == 1:
            return query.rows(await self.driver.fetch(query.sql, *query.arguments(batch[0])))
        return query.rows(await self.driver.fetchmany(query.sql, map(query.arguments, batch)))

    async def drop(self) -> None:
        """Waits for nothing from the server, which undoes whatever was open."""
        self.driver.terminate()
        await self.connection.invalidate()
        await self.connection.close()


class Writer:
    """Keeps its connections checked out: SQLAlchemy's pool would double a transaction's cost."""

    def __init__(self, url: URL) -> None:
        self._engine = _engine(url, poolclass=NullPool, isolation_level="AUTOCOMMIT")
        self._places = asyncio.Semaphore(_WRITERS)
        self._idle: list[DriverLink] = []

    async def connect(self) -> DriverLink:
        connection = await self._engine.connect()
        await connection.begin()  # Never ended, so that SQLAlchemy and Alembic leave commits to us.
        return DriverLink(connection, (await connection.get_raw_connection()).driver_connection)

    @asynccontextmanager
    async def begin(self) -> AsyncIterator[Link]:
        async with asyncio.timeout(WAIT_SECONDS if self._places.locked() else None):
            await self._places.acquire()
        try:
            link = await self._begin_on_idle() or await _begun(await self.connect())
            try:
                yield link
                if await link.driver.execute("COMMIT") != "COMMIT":
                    raise RuntimeError("the transaction went on after one of its statements failed")
            except BaseException:
                await link.drop()
                raise
            self._idle.append(link)
        finally:
            self._places.release()

    async def _begin_on_idle(self) -> DriverLink | None:
        """BEGIN serves as the ping. If one connection has died, the rest are not trusted."""
        if self._idle:
            with suppress(Exception):
                return await _begun(self._idle.pop())
            await self.close()
        return None

    async def close(self) -> None:
        while self._idle:
            await self._idle.pop().drop()


async def _begun(link: DriverLink) -> DriverLink:
    try:
        await link.driver.execute("BEGIN", timeout=WAIT_SECONDS)
    except BaseException:
        await link.drop()
        raise
    return link


def reader(url: URL) -> AsyncEngine:
    return _engine(
        url,
        pool_size=READERS,
        max_overflow=0,
        pool_timeout=WAIT_SECONDS,
        pool_pre_ping=True,
        execution_options={"isolation_level": "REPEATABLE READ", "postgresql_readonly": True},
    )


def _engine(url: URL, **options: Any) -> AsyncEngine:
    # asyncpg reads the URL itself, so that libpq's options, such as sslmode, work.
    dsn = url.set(drivername="postgresql").render_as_string(hide_password=False)
    settings = {
        "application_name": APPLICATION,
        "idle_in_transaction_session_timeout": str(_IDLE_TRANSACTION_MILLISECONDS),
    }
    return create_async_engine(
        "postgresql+asyncpg://",
        connect_args={
            "dsn": dsn,
            "timeout": WAIT_SECONDS,
            "command_timeout": 60,
            "server_settings": settings,
        },
        **options,
    )
