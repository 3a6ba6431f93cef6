"""A process that stops in the middle of a statement does not keep its locks."""

import asyncio

import asyncpg
import pytest

from bot.ledger import quota
from bot.ledger.database import Ledger, LedgerUnavailableError
from bot.services import lock_breaker


async def test_its_locks_are_freed_and_other_programs_are_left_alone(postgres, monkeypatch):
    monkeypatch.setattr(lock_breaker, "_STALLED_SECONDS", 0.5)
    monkeypatch.setattr(lock_breaker, "_BETWEEN_CHECKS_SECONDS", 0.1)
    url, stop, was_freed = postgres.create_database(), asyncio.Event(), asyncio.Event()
    frozen, healthy, other = Ledger(url), Ledger(url), await asyncpg.connect(url)

    async def stall_while_another_waits():
        async with frozen.transaction() as tx:
            await quota.lock(tx, 1)
            # The first half of running a statement for the first time.
            await tx.connection.driver.prepare("SELECT 1")
            async with asyncio.timeout(8), healthy.transaction() as waiting:
                await quota.lock(waiting, 1)
                was_freed.set()

    await other.prepare("SELECT 1")
    breaker = asyncio.create_task(lock_breaker.break_locks(healthy, stop))
    with pytest.raises(LedgerUnavailableError):
        await stall_while_another_waits()

    assert was_freed.is_set()
    assert await other.fetchval("SELECT 2") == 2
    stop.set()
    await asyncio.gather(breaker, frozen.close(), healthy.close(), other.close())
    postgres.drop_database(url)
