"""An event loop with no real time, threads or sockets, so that a run repeats exactly."""

import asyncio
import selectors
from collections.abc import Callable
from typing import Any

from lab.stepped import VirtualClock

# A timer's time is rounded when it is added to the clock's, and must not fall short.
_ROUNDING_SECONDS = 1e-6


class _Selector(selectors.SelectSelector):
    def __init__(self) -> None:
        super().__init__()
        self.idle: asyncio.Future[None] | None = None

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if timeout != 0:
            if self.idle is None or self.idle.done():
                raise RuntimeError("the simulation waits for something that cannot happen")
            self.idle.set_result(None)
        return []


class VirtualLoop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        self.clock = VirtualClock()
        self._origin = self.clock.now
        self._timers: list[asyncio.TimerHandle] = []
        self._watch = _Selector()
        super().__init__(self._watch)

    def time(self) -> float:
        return self.clock.now - self._origin

    def call_at(self, when: float, *arguments: Any, **options: Any) -> asyncio.TimerHandle:  # type: ignore[override]
        self._timers.append(super().call_at(when, *arguments, **options))
        return self._timers[-1]

    def run_in_executor(self, executor: Any, func: Callable[..., Any], *args: Any) -> Any:  # type: ignore[override]
        done = self.create_future()
        done.set_result(func(*args))
        return done

    async def idle(self) -> None:
        """Returns once every other task has ended, or waits for the clock."""
        self._watch.idle = self.create_future()
        await self._watch.idle

    def next_timer(self) -> float | None:
        now = self.time()
        self._timers = [each for each in self._timers if not each.cancelled() and each.when() > now]
        if not self._timers:
            return None
        return self._origin + min(each.when() for each in self._timers) + _ROUNDING_SECONDS
