"""Keeps one role's process running, and deals it each blow that its trials call for."""

import asyncio
import signal
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from lab.drill.messages import News
from lab.drill.processes import Child
from lab.drill.trials import WORKER, Blow, Point, Strike, Trial
from lab.github import Hold, StandIn
from lab.postgres import Cluster


@dataclass(eq=False)
class Armed:
    """A trial's next strike, with the stand-in's hold if that is where its point is."""

    trial: Trial
    place: int
    hold: Hold | None = None
    has_hold: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def strike(self) -> Strike:
        return self.trial.strikes[self.place]


class Striker:
    def __init__(
        self,
        github: StandIn,
        trials: Sequence[Trial],
        fork: Callable[[list[Strike]], Child],
        ledger_server: Cluster | None,
    ) -> None:
        self._github = github
        self._fork = fork
        self._ledger_server = ledger_server
        self._cues = {""}
        self.armed = [self._arm(trial, 0) for trial in trials]
        self.children: list[Child] = []
        self.frozen: list[tuple[Strike, Child]] = []
        self.delayed: list[Hold] = []

    async def start(self) -> None:
        self.children.append(self._fork([each.strike for each in self.armed]))
        if url := await self.children[-1].hear(News.READY):
            self._github.webhook_url = f"{url}/webhook"

    async def strike_next(self) -> None:
        """Waits for one of the armed points, deals its blow, and starts the successor."""
        child = self.children[-1]
        hit = await self._first_hit(child)
        if hit.strike.blow is Blow.RESTART_LEDGER:
            await self._restart_ledger(child)
            self.armed.remove(hit)
            return
        if hit.trial.subject != WORKER:
            self._github.webhook_url = None  # The port is about to be anybody's.
        if hit.strike.blow is Blow.FREEZE:
            await child.wait_until_stopped()
            self.frozen.append((hit.strike, child))
        else:
            await child.end(signal.SIGKILL)
        if hit.hold and hit.strike.blow is Blow.KILL_AND_DELAY:
            self.delayed.append(hit.hold)
        elif hit.hold:
            hit.hold.drop()
        self.armed.remove(hit)
        if hit.place + 1 < len(hit.trial.strikes):
            self.armed.append(self._arm(hit.trial, hit.place + 1))
        await self.start()

    def cue(self, name: str) -> None:
        self._cues.add(name)
        for armed in self.armed:
            self._hold_if_due(armed)

    def _arm(self, trial: Trial, place: int) -> Armed:
        armed = Armed(trial, place)
        self._hold_if_due(armed)
        return armed

    def _hold_if_due(self, armed: Armed) -> None:
        strike, write = armed.strike, armed.strike.write
        if armed.hold or not (write and strike.is_at_github and write.cue in self._cues):
            return
        method, path = write.request.split()
        armed.hold = self._github.faults.hold(
            method,
            path,
            "before" if strike.point is Point.SENT_UNCOMMITTED else "after",
            containing=write.containing,
        )
        armed.has_hold.set()

    async def _first_hit(self, child: Child) -> Armed:
        async def in_the_process() -> Armed:
            return self.armed[int(await child.hear(News.POINT_REACHED))]

        async def at_github(armed: Armed) -> Armed:
            await armed.has_hold.wait()
            assert armed.hold
            await armed.hold.arrived.wait()
            return armed

        waits = [asyncio.create_task(in_the_process())]
        waits += [asyncio.create_task(at_github(each)) for each in self.armed]
        try:
            return await next(asyncio.as_completed(waits))
        finally:
            for wait in waits:
                wait.cancel()

    async def _restart_ledger(self, child: Child) -> None:
        assert self._ledger_server
        await child.wait_until_stopped()
        await asyncio.to_thread(self._ledger_server.stop)
        await child.wake()
        await child.hear(News.LEDGER_MISSED)
        await asyncio.to_thread(self._ledger_server.start)
