"""Where the drill's ledgers live. None is ever the operator's own."""

import asyncio
import os
import secrets
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import asyncpg  # type: ignore[import-untyped]
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from bot.cli.errors import UsageError
from lab.postgres import Cluster, PostgresError, find_binaries

_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Database:
    url: str
    # Set when it has a server to itself, which a trial may stop.
    server: Cluster | None = None
    # What else a process needs to reach it.
    environment: dict[str, str] = field(default_factory=dict)


class Databases(Protocol):
    name: str
    # Why the restart trial cannot run, if it cannot.
    why_no_restart: str | None
    most_jobs: int

    def new(self, directory: Path, *, restarts: bool) -> AbstractAsyncContextManager[Database]: ...


class SqliteFiles:
    name = "SQLite"
    why_no_restart: str | None = "a restart does not apply to SQLite, which has no server"
    most_jobs = 24

    @asynccontextmanager
    async def new(self, directory: Path, *, restarts: bool) -> AsyncIterator[Database]:
        yield Database(f"sqlite:///{directory}/ledger.db")


class PrivateClusters:
    """One cluster for most jobs, and one that the jobs which restart it take turns on."""

    name = "PostgreSQL (a private cluster)"
    why_no_restart: str | None = None
    most_jobs = 16

    def __init__(self, steady: Cluster, restarted: Cluster) -> None:
        self._steady = steady
        self._restarted = restarted
        self._turn = asyncio.Lock()

    @asynccontextmanager
    async def new(self, directory: Path, *, restarts: bool) -> AsyncIterator[Database]:
        if not restarts:
            url = await asyncio.to_thread(self._steady.create_database)
            yield Database(url)
            await asyncio.to_thread(self._steady.drop_database, url)
            return
        async with self._turn:
            # A trial that went wrong may have left it stopped.
            await asyncio.to_thread(self._restarted.start)
            url = await asyncio.to_thread(self._restarted.create_database)
            yield Database(url, self._restarted)


class ScratchDatabases:
    """Made and dropped on the operator's server."""

    name = "PostgreSQL (scratch databases on the server in DATABASE_URL)"
    why_no_restart: str | None = "a restart needs PostgreSQL installed here; yours is left alone"
    # The server's connections are not all ours to use.
    most_jobs = 4

    def __init__(self, url: URL) -> None:
        self._url = url.set(drivername="postgresql")

    @asynccontextmanager
    async def new(self, directory: Path, *, restarts: bool) -> AsyncIterator[Database]:
        name = f"jobcard_drill_{secrets.token_hex(8)}"
        url = self._url.difference_update_query(["dbname", "database"]).set(database=name)
        libpq = {key: text for key, text in os.environ.items() if key.startswith(("PG", "HOME"))}
        creation = asyncio.create_task(self._execute(f"CREATE DATABASE {name}"))
        try:
            await asyncio.shield(creation)
            yield Database(url.render_as_string(hide_password=False), environment=libpq)
        finally:
            # Cut short by Ctrl-C, either statement would leave the database behind.
            await _despite_cancellation(asyncio.create_task(self._drop(name, creation)))

    async def _drop(self, name: str, creation: asyncio.Task[None]) -> None:
        await creation
        await self._execute(f"DROP DATABASE {name} WITH (FORCE)")

    async def _execute(self, statement: str) -> None:
        try:
            dsn = self._url.render_as_string(hide_password=False)
            connection = await asyncpg.connect(dsn, timeout=_CONNECT_SECONDS)
            try:
                await connection.execute(statement)
            finally:
                await connection.close()
        except (OSError, asyncpg.PostgresError, asyncpg.InterfaceError) as error:
            raise UsageError(
                f"{statement} failed on the server in DATABASE_URL: {error}\n"
                "With PostgreSQL installed on this machine, the drill needs no other server."
            ) from error


async def _despite_cancellation(task: asyncio.Task[None]) -> None:
    try:
        await asyncio.shield(task)
    except asyncio.CancelledError:
        await task
        raise


def choose_databases(stack: AsyncExitStack, *, wants_private_cluster: bool) -> Databases:
    operators = None if wants_private_cluster else _operators_server()
    if operators is None and not wants_private_cluster:
        return SqliteFiles()
    try:
        find_binaries()
    except PostgresError as error:
        if operators is None:
            raise UsageError(str(error)) from error
        return ScratchDatabases(operators)
    try:
        return PrivateClusters(stack.enter_context(Cluster()), stack.enter_context(Cluster()))
    except PostgresError as error:
        raise UsageError(str(error)) from error


def _operators_server() -> URL | None:
    try:
        url = make_url(os.environ.get("DATABASE_URL") or "sqlite://")
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("sqlite", "postgres", "postgresql"):
        raise UsageError("DATABASE_URL names neither PostgreSQL nor SQLite")
    return None if url.get_backend_name() == "sqlite" else url
