"""The ledger on PostgreSQL."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, Executable, NullPool
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

from bot.ledger.held_writes import HeldWrites
from bot.ledger.links import DATABASE_TIME, READERS, WAIT_SECONDS, Link
from bot.ledger.prepared import Rows, Values, prepared

T = TypeVar("T")

APPLICATION = "jobcard"

_WRITERS = 15
# Frees the locks of a process that froze in the middle of a transaction.
_IDLE_TRANSACTION_MILLISECONDS = 10_000
# A connection is pinged, and the server's clock read, when that was last done longer ago.
_TRUSTED_SECONDS = 1


def _uptime() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME)


class ServerClock:
    """The server's time, carried on from a recent reading by this machine's count of seconds."""

    def __init__(self) -> None:
        self._offset = float("-inf")

    def correct(self, reading: float, asked_at: float, answered_at: float) -> None:
        """As little as fits the reading, so that a slow answer does not turn the clock back."""
        self._offset = min(max(self._offset, reading - answered_at), reading - asked_at)

    def now(self) -> float:
        return _uptime() + self._offset


class DriverLink(Link):
    """It begins a transaction only to write or lock. Till then, a read sees the same without."""

    def __init__(self, connection: AsyncConnection, driver: Any, clock: ServerClock) -> None:
        super().__init__(connection)
        self.driver = driver
        self._clock = clock
        self._pinged_at = float("-inf")
        self._has_begun = False
        self._held = HeldWrites()

    async def ping(self) -> None:
        asked_at = _uptime()
        if self.driver.is_closed() or asked_at > self._pinged_at + _TRUSTED_SECONDS:
            reading = await self.driver.fetchval(f"SELECT {DATABASE_TIME}", timeout=WAIT_SECONDS)
            self._clock.correct(reading, asked_at, _uptime())
            self._pinged_at = asked_at

    async def now(self) -> float:
        return self._clock.now()

    async def execute(self, statement: Executable, parameters: Any = None) -> Any:
        await self._catch_up()
        return await super().execute(statement, parameters)

    async def run_sync(self, function: Callable[[Connection], T]) -> T:
        await self._catch_up()
        return await super().run_sync(function)

    async def run(self, statement: Executable, batch: Sequence[Values]) -> Rows:
        query = prepared(self.dialect, statement, tuple(batch[0]))
        if self._held or not query.is_light_read:
            await self._catch_up()
        # What is sent first finds a connection that died in silence, and must not take long to.
        timeout = None if self._has_begun else WAIT_SECONDS
        arguments = list(map(query.arguments, batch))
        if len(arguments) == 1:
            return query.rows(await self.driver.fetch(query.sql, *arguments[0], timeout=timeout))
        return query.rows(await self.driver.fetchmany(query.sql, arguments, timeout=timeout))

    async def run_later(self, statement: Executable, batch: Sequence[Values]) -> None:
        query = prepared(self.dialect, statement, tuple(batch[0]))
        if not self._held.add(query, batch):
            await self._catch_up()
            if not self._held.add(query, batch):
                await self.run(statement, batch)

    async def _catch_up(self) -> None:
        if not self._has_begun:
            await self.driver.execute("BEGIN", timeout=WAIT_SECONDS)
            self._has_begun = True
        if self._held:
            await self.driver.fetch(*self._held.take())

    async def commit(self) -> None:
        if self._held or self._has_begun:
            await self._catch_up()
            self._has_begun = False
            if await self.driver.execute("COMMIT") != "COMMIT":
                raise RuntimeError("the transaction went on after one of its statements failed")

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
        self._clock = ServerClock()

    async def connect(self) -> DriverLink:
        connection = await self._engine.connect()
        await connection.begin()  # Never ended, so that SQLAlchemy and Alembic leave commits to us.
        driver = (await connection.get_raw_connection()).driver_connection
        return DriverLink(connection, driver, self._clock)

    @asynccontextmanager
    async def begin(self) -> AsyncIterator[Link]:
        async with asyncio.timeout(WAIT_SECONDS if self._places.locked() else None):
            await self._places.acquire()
        try:
            link = await self._take_idle() or await _pinged(await self.connect())
            try:
                yield link
                await link.commit()
            except BaseException:
                await link.drop()
                raise
            self._idle.append(link)
        finally:
            self._places.release()

    async def _take_idle(self) -> DriverLink | None:
        """If one connection has died, the rest are not trusted."""
        if self._idle:
            with suppress(Exception):
                return await _pinged(self._idle.pop())
            await self.close()
        return None

    async def close(self) -> None:
        while self._idle:
            await self._idle.pop().drop()


async def _pinged(link: DriverLink) -> DriverLink:
    try:
        await link.ping()
    except BaseException:
        await link.drop()
        raise
    return link


def reader(url: URL) -> AsyncEngine:
    return _engine(
        url,
        # A plan made without the values cannot know that nearly all work has ended, and reads it.
        plans="force_custom_plan",
        pool_size=READERS,
        max_overflow=0,
        pool_timeout=WAIT_SECONDS,
        pool_pre_ping=True,
        execution_options={"isolation_level": "REPEATABLE READ", "postgresql_readonly": True},
    )


def _engine(url: URL, plans: str = "auto", **options: Any) -> AsyncEngine:
    # asyncpg reads the URL itself, so that libpq's options, such as sslmode, work.
    dsn = url.set(drivername="postgresql").render_as_string(hide_password=False)
    settings = {
        "application_name": APPLICATION,
        "plan_cache_mode": plans,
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
