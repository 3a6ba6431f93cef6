"""Many labels in one moment, on a virtual clock, with GitHub's limits enforced."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from bot.cli.settings import Settings
from bot.cli.wiring import make_rules
from bot.domain.quota import WriteLimits
from bot.domain.seconds import HOUR
from bot.services.governor import LedgerGovernor
from bot.services.service import Service
from lab.drill.verdict import Tally
from lab.fleet.backlog import Backlog, is_clean, table
from lab.fleet.memory import CountingNetwork, PlainStage, workshop_on
from lab.github.git.objects import read_data
from lab.simulation.agenda import ledger_timers, may_have_work
from lab.simulation.database import InlineLedger
from lab.simulation.jobs import Job, current_job
from lab.simulation.stage import LEASE
from lab.stepped import Process, VirtualClock, receive

_PROCESSES = ("first", "second")
# With no issue finished for this long, what is left is lost.
_PATIENCE_SECONDS = 6 * HOUR


@dataclass(frozen=True)
class Outcome:
    seconds: float
    requests: Counter[str]
    limits_met: list[str]
    verdict: dict[str, Tally]
    signed: int
    labels: int

    @property
    def has_passed(self) -> bool:
        return not self.limits_met and is_clean(self.verdict) and self.signed == self.labels

    def __str__(self) -> str:
        sent = ", ".join(f"{count} {method}" for method, count in self.requests.most_common())
        head = f"After {self.seconds / 60:.0f} virtual minutes and {sent}:"
        if self.limits_met:
            return f"{head}\nA limit was tripped by {self.limits_met[0]}"
        signed = f"{self.signed} of {self.labels} commits were signed"
        return f"{head}\n{table(self.verdict)}\nNo limit was tripped, and {signed}"


class Burst:
    """Two processes serve one installation, with the default settings."""

    def __init__(self, *, is_governed: bool) -> None:
        self._clock = clock = VirtualClock()
        self._stage = stage = PlainStage(0, clock)
        ledger = InlineLedger(stage.database, clock)
        self._network = network = CountingNetwork(stage)
        self._backlog = Backlog(stage.github, [stage.repository])
        self._processes: dict[str, Process] = {}
        github, rules = stage.github, make_rules(Settings.model_construct())
        for name in _PROCESSES:
            governor = LedgerGovernor(ledger, WriteLimits(), clock) if is_governed else None
            host = network.new_host(governor)
            workshop = workshop_on(stage, network, host)
            self._processes[name] = Process(ledger, host, workshop, rules, LEASE, name)
        github.send_webhooks_to(partial(receive, ledger))

    async def run(self, labels: int, say: Callable[[str], None]) -> Outcome:
        """Ends at the first limit that is tripped."""
        clock, database, backlog = self._clock, self._stage.database, self._backlog
        await database.empty()
        for name, process in self._processes.items():
            for service in process.services:
                await self._step(name, service)
        started_at = moved_at = clock.now
        done = hours = 0
        await backlog.label(labels)
        while clock.now < moved_at + _PATIENCE_SECONDS:
            await self._do_what_is_due()
            if (count := backlog.count_done()) > done:
                done, moved_at = count, clock.now
            if done == labels or self._network.limits_met:
                break
            if clock.now >= started_at + (hours + 1) * HOUR:
                hours += 1
                opened = len(self._stage.repository.pull_requests)
                say(f"Hour {hours}: {opened} pull requests opened, {done} issues done")
            sweeps = [each.sweeper.due_at or 0 for each in self._processes.values()]
            clock.now = min(at for at in (*sweeps, *ledger_timers(database)) if at > clock.now)
        network, seconds = self._network, clock.now - started_at
        verdict = backlog.verdict()
        return Outcome(
            seconds, network.requests, network.limits_met, verdict, self._signed(), labels
        )

    async def _do_what_is_due(self) -> None:
        stage, changes = self._stage, None
        while changes != stage.database.changes and not self._network.limits_met:
            changes = stage.database.changes
            for name, process in self._processes.items():
                for service in process.services:
                    if may_have_work(stage.database, service, self._clock.now):
                        await self._step(name, service)
            await stage.github.flush()

    async def _step(self, name: str, service: Service[Any]) -> None:
        if (item := await service.claim()) is not None:
            current_job.set(Job(name, item, self._stage.journal.moment()))
            await service.handle(item)

    def _signed(self) -> int:
        repository = self._stage.repository
        heads = (read_data(repository.git, each.head_sha) for each in repository.pull_requests)
        return sum(b"\ngpgsig " in each for each in heads)
