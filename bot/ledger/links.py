"""What a transaction needs of a connection."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from sqlalchemy import Connection, Executable, literal_column, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.ledger.prepared import Rows, Values

T = TypeVar("T")

WAIT_SECONDS = 5
READERS = 3
DATABASE_TIME = "CAST(extract(epoch FROM clock_timestamp()) AS float8)"


class Link:
    """Takes everything through SQLAlchemy. The writers' links have a shorter way for `run`."""

    def __init__(self, connection: AsyncConnection) -> None:
        self.dialect = connection.dialect
        self.connection = connection

    async def execute(self, statement: Executable, parameters: Any = None) -> Any:
        return await self.connection.execute(statement, parameters)

    async def run(self, statement: Executable, batch: Sequence[Values]) -> Rows:
        result = await self.execute(statement, batch)
        return Rows(result if result.returns_rows else ())

    async def run_later(self, statement: Executable, batch: Sequence[Values]) -> None:
        await self.run(statement, batch)

    async def now(self) -> float:
        """By PostgreSQL's clock."""
        now: float = (await self.execute(select(literal_column(DATABASE_TIME)))).scalar()
        return now

    async def run_sync(self, function: Callable[[Connection], T]) -> T:
        return await self.connection.run_sync(function)
