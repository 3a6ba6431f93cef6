"""Keeps the meter right whatever becomes of a call: each grant is settled, once."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from bot.domain.usage import Call, Grant, Usage
from bot.ports import CallRefusedError, Meter

CLOSE_SECONDS = 10

Result = TypeVar("Result")


@dataclass
class Charge:
    output_tokens: int = 0
    # What is settled. Nothing is owed until the request has left.
    usage: Usage | None = field(default_factory=Usage)


class Account:
    def __init__(self, meter: Meter, on_closed: Callable[[], None]) -> None:
        # Why no further call may be made: a refusal, or the meter's own failure.
        self.closed_by: Exception | None = None
        self._meter = meter
        self._on_closed = on_closed
        self._tasks: set[asyncio.Task[Any]] = set()

    @property
    def has_calls_in_flight(self) -> bool:
        return bool(self._tasks)

    def require_open(self) -> None:
        if isinstance(self.closed_by, CallRefusedError):
            raise CallRefusedError(*self.closed_by.args)
        if self.closed_by:
            raise CallRefusedError("The spend cannot be recorded.")

    @asynccontextmanager
    async def charging(self, call: Call) -> AsyncIterator[Charge]:
        """Raises CallRefusedError."""
        self.require_open()
        charge, ended = Charge(), asyncio.Event()
        reserving = self._start(self._reserve(call))
        settling = self._start(self._settle(reserving, ended, charge))
        try:
            grant = await asyncio.shield(reserving)
            self.require_open()
            assert grant
            charge.output_tokens = min(grant.output_tokens, call.output_tokens or 2**63)
            yield charge
        finally:
            ended.set()
            if reserving.done():
                await asyncio.shield(settling)

    async def finish(self) -> None:
        """Waits for the meter. A grant that is abandoned here counts as spent, as after a crash."""
        with suppress(TimeoutError):
            async with asyncio.timeout(CLOSE_SECONDS):
                while self._tasks:
                    await asyncio.wait(self._tasks)
        for task in self._tasks:
            task.cancel()

    def _start(self, work: Coroutine[Any, Any, Result]) -> asyncio.Task[Result]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _reserve(self, call: Call) -> Grant | None:
        try:
            return await self._meter.reserve(call)
        except Exception as error:
            self._close(error)
            return None

    async def _settle(
        self, reserving: asyncio.Task[Grant | None], ended: asyncio.Event, charge: Charge
    ) -> None:
        await ended.wait()
        try:
            if grant := await reserving:
                await self._meter.settle(grant, charge.usage)
        except Exception as error:
            self._close(error)

    def _close(self, error: Exception) -> None:
        self.closed_by = self.closed_by or error
        self._on_closed()
