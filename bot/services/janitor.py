"""Applies retention, in steps so small that nothing else waits long for the ledger."""

import asyncio

from bot.domain.seconds import DAY
from bot.ledger import retention
from bot.ledger.database import Ledger
from bot.services.chores import keep_doing

# Twice as long as GitHub offers to redeliver one.
_DELIVERY_SECONDS = 14 * DAY
_DELIVERIES_AT_ONCE = 1_000
_BETWEEN_ROUNDS_SECONDS = 3_600


class Janitor:
    """It holds no lease: what one janitor does, another may repeat."""

    def __init__(self, ledger: Ledger, retention_days: int) -> None:
        self._ledger = ledger
        self._retention_seconds = retention_days * DAY

    async def step(self) -> bool:
        """False when there was nothing to drop."""
        async with self._ledger.transaction() as tx:
            before = tx.now - _DELIVERY_SECONDS
            if await retention.drop_deliveries(tx, before, _DELIVERIES_AT_ONCE):
                return True
            return await retention.trim_one_work(tx, tx.now - self._retention_seconds)

    async def run(self, stop: asyncio.Event) -> None:
        await keep_doing("retention", self.step, _BETWEEN_ROUNDS_SECONDS, stop)
