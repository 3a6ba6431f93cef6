import asyncio

from bot.ledger import stalls
from bot.services import lock_breaker


async def test_the_lock_breaker_outlives_an_error_that_nobody_expected(open_ledger, monkeypatch):
    stop, errors = asyncio.Event(), [ValueError("a mistake of ours")]

    async def fail_once(*_):
        if errors:
            raise errors.pop()
        stop.set()

    monkeypatch.setattr(stalls, "end_sessions", fail_once)
    monkeypatch.setattr(lock_breaker, "_BETWEEN_CHECKS_SECONDS", 0)

    await lock_breaker.break_locks(await open_ledger(), stop)

    assert stop.is_set()
