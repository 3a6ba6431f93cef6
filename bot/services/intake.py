"""Commits webhook deliveries. Those that arrive during one commit share the next."""

import asyncio

from bot.domain.hints import Delivery
from bot.ledger import deliveries
from bot.ledger.database import Ledger

_MAX_BATCH = 500


class Intake:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._waiting: list[tuple[Delivery, asyncio.Future[bool]]] = []
        self._writer: asyncio.Task[None] | None = None

    async def accept(self, delivery: Delivery) -> bool:
        """Returns once the delivery is durable. False when it had been seen before."""
        committed: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._waiting.append((delivery, committed))
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write_all())
        return await committed

    async def _write_all(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting[:_MAX_BATCH], self._waiting[_MAX_BATCH:]
            try:
                async with self._ledger.transaction() as tx:
                    new = await deliveries.record(tx, [delivery for delivery, _ in batch])
            except Exception as error:
                for _, committed in batch:
                    if not committed.done():
                        committed.set_exception(error)
                continue
            for delivery, committed in batch:
                if not committed.done():
                    committed.set_result(delivery.delivery_id in new)
                new.discard(delivery.delivery_id)
