"""Frees the locks of a process that stopped in the middle of a statement."""

import asyncio

import structlog

from bot.ledger import stalls
from bot.ledger.database import Ledger
from bot.services.chores import keep_doing

log = structlog.get_logger()

_STALLED_SECONDS = 10
_BETWEEN_CHECKS_SECONDS = 5


async def break_locks(ledger: Ledger, stop: asyncio.Event) -> None:
    """A loop of its own, on a reader's connection: any service may be waiting for such a lock."""

    async def step() -> bool:
        async with ledger.reading() as tx:
            if ended := await stalls.end_sessions(tx, _STALLED_SECONDS):
                log.warning("ended the sessions of a stalled process", sessions=ended)
        return False

    await keep_doing("the check for stalled processes", step, _BETWEEN_CHECKS_SECONDS, stop)
