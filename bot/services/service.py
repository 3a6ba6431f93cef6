"""What the services share: claim one piece of work, handle it, and do so until told to stop."""

import asyncio
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import ClassVar, Generic, TypeVar

import structlog
from structlog.contextvars import bind_contextvars

from bot.ledger.database import Ledger, LedgerUnavailableError, Topic
from bot.ledger.waiting import wait_at_most
from bot.services.tracing import identities_of

log = structlog.get_logger()

Item = TypeVar("Item")

_POLL_SECONDS = 0.25
_PAUSE_AFTER_FAILURE_SECONDS = 1


class Service(ABC, Generic[Item]):
    topic: ClassVar[Topic]
    # How long what is under way may run on at shutdown, before it is handed over.
    drain_seconds: ClassVar[float] = 0
    # Then fewer items than were asked for means that asking again at once is no use.
    claims_all_that_is_due: ClassVar[bool] = False

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger

    @abstractmethod
    async def claim(self) -> Item | None: ...

    async def claim_some(self, most: int) -> list[Item]:
        item = await self.claim()
        return [] if item is None else [item]

    @abstractmethod
    async def handle(self, item: Item) -> None: ...

    @abstractmethod
    async def hand_over(self, item: Item) -> None:
        """Give up an item whose handling was cut short, so that nobody waits out its lease."""

    async def step(self) -> bool:
        """Handle one item. False when none was due."""
        item = await self.claim()
        if item is not None:
            await self.handle(item)
        return item is not None

    async def run(self, slots: int, stop: asyncio.Event) -> None:
        bell = self.ledger.bells[self.topic]
        running: dict[asyncio.Task[None], Item] = {}

        def finished(task: asyncio.Task[None]) -> None:
            running.pop(task, None)
            bell.set()

        while not stop.is_set():
            bell.clear()
            free = slots - len(running)
            items = await self._claim_or_pause(free) if free else []
            for item in items:
                task = asyncio.create_task(self._handle_alone(item))
                running[task] = item
                task.add_done_callback(finished)
            if not items or (self.claims_all_that_is_due and len(items) < free):
                await wait_at_most(bell, _POLL_SECONDS)
        if running:
            await asyncio.wait(running, timeout=self.drain_seconds)
        await asyncio.gather(*(self._cut_short(task, item) for task, item in running.items()))

    async def _claim_or_pause(self, most: int) -> list[Item]:
        try:
            return await self.claim_some(most)
        except Exception as error:
            self._report(error)
            await asyncio.sleep(_PAUSE_AFTER_FAILURE_SECONDS)
            return []

    async def _handle_alone(self, item: Item) -> None:
        """One item's failure stops nothing else. Its lease runs out, and it is taken again."""
        bind_contextvars(service=type(self).__name__.lower(), **identities_of(item))
        try:
            await self.handle(item)
        except Exception as error:
            self._report(error)

    async def _cut_short(self, task: asyncio.Task[None], item: Item) -> None:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
        with suppress(LedgerUnavailableError):
            await self.hand_over(item)

    def _report(self, error: Exception) -> None:
        service = type(self).__name__.lower()
        if isinstance(error, LedgerUnavailableError):
            log.warning("the ledger is unavailable", service=service, error=str(error))
        else:
            log.error("a step crashed", service=service, exc_info=error)


class BatchService(Service[Item]):
    """Fills all its free slots in one transaction, which then costs one wait for the disk."""

    claims_all_that_is_due = True

    @abstractmethod
    async def claim_some(self, most: int) -> list[Item]: ...

    async def claim(self) -> Item | None:
        return next(iter(await self.claim_some(1)), None)
