"""Upkeep that holds no lease, and that no failure ends."""

import asyncio
from collections.abc import Awaitable, Callable

import structlog

from bot.ledger.database import LedgerUnavailableError
from bot.ledger.waiting import wait_at_most

log = structlog.get_logger()

_BETWEEN_STEPS_SECONDS = 0.1


async def keep_doing(
    name: str, step: Callable[[], Awaitable[bool]], rest_seconds: float, stop: asyncio.Event
) -> None:
    """`step` says whether there may be more to do at once."""
    while not stop.is_set():
        has_more = False
        try:
            has_more = await step()
        except Exception as error:
            is_bug = not isinstance(error, LedgerUnavailableError)
            log.warning(f"{name} failed", error=str(error), exc_info=is_bug)
        await wait_at_most(stop, _BETWEEN_STEPS_SECONDS if has_more else rest_seconds)
