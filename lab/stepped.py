"""The real services on a virtual clock, moved one step at a time by a test or a simulation."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bot.domain.hints import Delivery
from bot.domain.rules import Rules
from bot.ledger import timers
from bot.ledger.database import Ledger, Topic
from bot.ports import CodeHost
from bot.services.intake import Intake
from bot.services.leases import Lease
from bot.services.publisher import Publisher
from bot.services.scheduler import Scheduler
from bot.services.service import Service
from bot.services.sweeper import Sweeper
from bot.services.worker import Worker
from bot.services.workshop import Workshop
from bot.web.payloads import hint_of
from lab.github import StandIn

_MAX_ROUNDS = 500


class RestlessError(AssertionError):
    """The services kept finding work while no time passed."""


@dataclass
class VirtualClock:
    now: float = 1_800_000_000.0

    def __call__(self) -> float:
        return self.now

    async def sleep(self, seconds: float) -> None:
        self.now += seconds


class UnrenewedLease(Lease):
    """Renewals run on real time. Without them, a job that is held up is a frozen process."""

    @property
    def renewal_seconds(self) -> float:
        return 24 * 3600


async def receive(ledger: Ledger, headers: Mapping[str, str], body: bytes) -> int:
    """Takes a delivery as the webhook does, but with no HTTP and no check of its signature."""
    event = headers["X-GitHub-Event"]
    await Intake(ledger).accept(Delivery(headers["X-GitHub-Delivery"], event, hint_of(event, body)))
    return 202


class Process:
    """What one `jobcard serve` runs. A new one, under a new name, is a restart."""

    def __init__(
        self,
        ledger: Ledger,
        host: CodeHost,
        workshop: Workshop,
        rules: Rules,
        lease: Lease,
        name: str,
    ) -> None:
        self.ledger = ledger
        self.scheduler = Scheduler(ledger, host, rules, lease)
        self.publisher = Publisher(ledger, host, workshop.git, rules, lease, name)
        self.sweeper = Sweeper(ledger, host, rules, name)
        self.worker = Worker(ledger, host, workshop, lease, name)
        self.services: list[Service[Any]] = [
            self.sweeper,
            self.scheduler,
            self.publisher,
            self.worker,
        ]

    async def settle(self, github: StandIn, *idle: Service[Any]) -> None:
        """Do all that is due now, apart from what the `idle` services would do."""
        active = [service for service in self.services if service not in idle]
        woken = self.ledger.bells[Topic.LOOK]
        for _ in range(_MAX_ROUNDS):
            await github.flush()
            woken.clear()
            # A claim that finds nothing to handle can still wake an issue.
            if not any([await service.step() for service in active]) and not woken.is_set():
                return
        raise RestlessError

    async def run_for(
        self, github: StandIn, clock: VirtualClock, seconds: float, *idle: Service[Any]
    ) -> None:
        """Let time pass, jumping from each moment at which something is due to the next."""
        end = clock.now + seconds
        await self.settle(github, *idle)
        while clock.now < end:
            async with self.ledger.transaction() as tx:
                due = [await timers.next_due(tx), self.sweeper.due_at]
            clock.now = min([end, *(at for at in due if at and at > clock.now)])
            await self.settle(github, *idle)
