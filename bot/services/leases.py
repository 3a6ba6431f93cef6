"""Keeps a lease alive while a job runs, and stops the job when the lease is lost."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from bot.ledger.database import LedgerUnavailableError

T = TypeVar("T")

_SLOWEST_RENEWAL_SECONDS = 2
_LEDGER_RETRY_SECONDS = 0.5


class LeaseLostError(Exception):
    pass


@dataclass(frozen=True)
class Lease:
    period_seconds: float

    @property
    def seconds(self) -> float:
        # Short of the period, so that noticing a death and resuming the work fit inside it.
        return self.period_seconds * 0.75

    @property
    def renewal_seconds(self) -> float:
        # A renewal is also how a worker learns that it was stopped, so it is never slow.
        return min(self.seconds / 4, _SLOWEST_RENEWAL_SECONDS)

    async def keep(self, renew: Callable[[], Awaitable[bool]], job: Coroutine[Any, Any, T]) -> T:
        task = asyncio.create_task(job)
        try:
            while not (await asyncio.wait([task], timeout=self.renewal_seconds))[0]:
                # With the ledger away nobody can take over either, so the job carries on.
                with suppress(LedgerUnavailableError):
                    if not await renew() and not task.done():
                        raise LeaseLostError
            return task.result()
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)

    async def outlast(self, write: Callable[[], Awaitable[T]]) -> T:
        """Repeat a write through a short outage of the ledger, to keep what was paid for."""
        tries = int(max(self.period_seconds, 60) / _LEDGER_RETRY_SECONDS)
        for _ in range(tries):
            with suppress(LedgerUnavailableError):
                return await write()
            await asyncio.sleep(_LEDGER_RETRY_SECONDS)
        return await write()
