"""Processes whose jobs interleave, stall, freeze and die at any call to a port."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from bot.ledger.database import LedgerUnavailableError
from bot.ledger.outbox import Taken
from bot.services.service import Service
from lab.simulation.agenda import ledger_timers, may_have_work
from lab.simulation.checks.authority import AuthorityChecks
from lab.simulation.checks.ledger import LedgerChecks
from lab.simulation.checks.stages import StageChecks
from lab.simulation.checks.writes import WriteChecks
from lab.simulation.database import InlineLedger
from lab.simulation.jobs import Job, current_job
from lab.simulation.network import Network
from lab.simulation.stage import LEASE, RULES, Stage
from lab.simulation.workshop import make_workshop
from lab.stepped import Process, receive

# How likely a mishap is beside each kind of call. Reads are many, and each matters little.
_HAZARDS = {
    "read": 0.003,
    "transaction": 0.025,
    "signing": 0.02,
    "write": 0.1,
    "agent": 0.4,
    "verifier": 0.25,
}
_MISHAPS = {"stall": 3, "freeze": 3, "crash": 2, "sigterm": 1, "race": 4, "ledger_outage": 1}
# These are sent about once in a history, so chance alone would seldom put an act before them.
_AMBUSHED = ("push", "pull_request", "ready", "rerun", "branch_deletion", "review", "labels")


@dataclass
class _Running:
    process: Process
    jobs: dict[asyncio.Task[None], tuple[Job, Service[Any]]] = field(default_factory=dict)


class Fleet:
    def __init__(
        self,
        stage: Stage,
        authority: AuthorityChecks,
        stages: StageChecks,
        writes: WriteChecks,
        checks: LedgerChecks,
        interfere: Callable[[Job], Awaitable[None]],
    ) -> None:
        """`interfere` has a person act in the middle of a job."""
        self._stage = stage
        self._checks = checks
        self._interfere = interfere
        self._mishaps = stage.some_of(_MISHAPS)
        self._hazard = stage.random.choice((0.3, 1, 1, 2))
        self._ambush_chance = stage.random.choice((0, 0.3, 0.7))
        self.network = Network(stage, writes, self._pause)
        self.ledger = InlineLedger(stage.database, stage.clock, self._watch)
        self._workshop = make_workshop(stage, self.network, self._pause, authority, stages)
        self._running: dict[str, _Running] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._names = count(1)
        self._have_claimed: set[Service[Any]] = set()
        self._starts_at = [stage.clock.now] * stage.pick({2: 4, 3: 1})
        stage.github.send_webhooks_to(self._receive)

    @property
    def is_busy(self) -> bool:
        is_waiting = self.network.next_landing or ledger_timers(self._stage.database)
        return bool(self._tasks or self._starts_at or is_waiting)

    @property
    def timers(self) -> list[float | None]:
        sweeps = [each.process.sweeper.due_at for each in self._running.values()]
        ledger = ledger_timers(self._stage.database)
        return [*self._starts_at, *sweeps, *ledger, self.network.next_landing]

    async def start_a_job(self) -> bool:
        """Lets the services try to claim, in random order. False when none has anything to do."""
        stage = self._stage
        self._start_processes()
        offers = [(n, each) for n, held in self._running.items() for each in held.process.services]
        stage.random.shuffle(offers)
        for name, service in offers:
            # A service's first claim also notes its start, so that one is always made.
            is_first = service not in self._have_claimed
            if not is_first and not may_have_work(stage.database, service, stage.clock.now):
                continue
            self._have_claimed.add(service)
            changes = stage.database.changes
            if (item := await service.claim()) is not None:
                job = Job(name, item, stage.journal.moment())
                self._checks.claimed(job)
                stage.journal.note(job.name, "claims")
                stage.journal.count("Jobs", job.name.split()[1])
                self._running[name].jobs[self._spawn(job, self._handle(job, service))] = (
                    job,
                    service,
                )
                return True
            if stage.database.changes != changes:
                return True
        return False

    def stop_all(self, down_seconds: float) -> None:
        for name in list(self._running):
            self._stop(name, hands_over=False)
        self._starts_at = [self._stage.clock.now + down_seconds] * len(self._starts_at)

    def _start_processes(self) -> None:
        stage = self._stage
        for due_at in [at for at in self._starts_at if at <= stage.clock.now]:
            self._starts_at.remove(due_at)
            name, host = f"p{next(self._names)}", self.network.new_host()
            process = Process(self.ledger, host, self._workshop, RULES, LEASE, name)
            self._running[name] = _Running(process)
            stage.journal.note(name, "starts")

    def _stop(self, name: str, *, hands_over: bool) -> None:
        stage = self._stage
        for task, (job, service) in self._running.pop(name).jobs.items():
            if task.cancel() and hands_over:
                self._spawn(job, _hand_over(task, job, service))
        self._starts_at.append(stage.clock.now + stage.random.choice((1, 10, 100)))

    async def _handle(self, job: Job, service: Service[Any]) -> None:
        is_step = isinstance(job.item, Taken) and job.item.effect.kind in _AMBUSHED
        if is_step and self._stage.strikes(self._ambush_chance):
            await self._interfere(job)
        await service.handle(job.item)

    def _spawn(self, job: Job, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        outside = current_job.set(job)
        task = asyncio.create_task(work)
        current_job.reset(outside)
        self._tasks.add(task)
        task.add_done_callback(self._finished)
        return task

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._tasks.remove(task)
        error = None if task.cancelled() else task.exception()
        if error and not isinstance(error, LedgerUnavailableError):
            self._stage.journal.crashed(error)

    async def _receive(self, headers: dict[str, str], body: bytes) -> int:
        return await receive(self.ledger, headers, body) if self._running else 0

    @asynccontextmanager
    async def _watch(self) -> AsyncIterator[None]:
        is_cut = await self._meet("transaction") == "ledger_outage"
        # A connection can be lost before the commit, or between the commit and its answer.
        if not is_cut or self._stage.random.random() < 0.5:
            with self._checks.watching(current_job.get()):
                yield
        if is_cut:
            raise LedgerUnavailableError("the connection was lost")

    async def _pause(self, call: str) -> None:
        if self._stage.database.is_in_transaction:
            self._stage.journal.fail("short_transactions", f"one is open across a {call}")
        await self._meet(call)

    async def _meet(self, call: str) -> str | None:
        """Lets a mishap befall the running job, and returns its kind."""
        stage, job = self._stage, current_job.get()
        if job is None or job.is_handing_over:
            return None
        kind = stage.pick(self._mishaps) if stage.strikes(_HAZARDS[call] * self._hazard) else None
        if job.process not in self._running or (kind == "ledger_outage" and call != "transaction"):
            kind = None
        if kind:
            stage.journal.note(job.name, f"{kind} at a {call}")
            stage.journal.count("Mishaps", kind)
            await self._suffer(job, kind)
        if job.process not in self._running:
            await asyncio.Event().wait()  # Until the cancellation reaches this task.
        return kind

    async def _suffer(self, job: Job, kind: str) -> None:
        random = self._stage.random
        if kind in ("crash", "sigterm"):
            self._stop(job.process, hands_over=kind == "sigterm")
        elif kind == "race":
            await self._interfere(job)
            await asyncio.sleep(random.choice((0, 0, 3)) * random.random())
        elif kind == "stall":
            await asyncio.sleep(random.uniform(0, 8))
        elif kind == "freeze":
            await asyncio.sleep(LEASE.seconds + random.uniform(0, 100))


async def _hand_over(task: asyncio.Task[None], job: Job, service: Service[Any]) -> None:
    await asyncio.wait([task])
    job.is_handing_over = True
    await service.hand_over(job.item)
