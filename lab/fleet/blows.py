"""What befalls the fleet. Each blow waits until a process has work in hand, at whatever point."""

import asyncio
import signal
from collections import Counter
from collections.abc import Awaitable, Callable
from functools import partial

from bot.cli.roles import Role
from bot.ledger.database import Ledger
from lab.fleet import claims
from lab.fleet.backlog import Key
from lab.fleet.claims import Claim
from lab.fleet.hosts import Host, Hosts
from lab.postgres import Cluster

_AIM_SECONDS = 0.02
_POLL_SECONDS = 0.25
_OUTAGE_SECONDS = 2


class Blows:
    def __init__(
        self, hosts: Hosts, cluster: Cluster, ledger: Ledger, feed: Callable[[], Awaitable[None]]
    ) -> None:
        """`feed` makes sure that there is work left to interrupt."""
        self._hosts = hosts
        self._cluster = cluster
        self._ledger = ledger
        self._feed = feed
        self.dealt: Counter[str] = Counter()
        # Issues with a write that a process may have sent after it was replaced.
        self.held_up: set[Key] = set()
        self.each: dict[str, Callable[[], Awaitable[None]]] = {
            **{
                f"{role} {name}": partial(blow, role)
                for name, blow in (
                    ("killed", self._kill),
                    ("frozen past its lease", self._freeze),
                    ("cut off past its lease", self._cut_off),
                )
                for role in (Role.WORKER, Role.WEB)
            },
            "PostgreSQL crashed and restarted": self._restart_database,
            "rolling restart": self._roll,
        }

    async def _kill(self, role: Role) -> None:
        host, _ = await self._catch(role)
        await self._hosts.end(host, signal.SIGKILL)
        await self._hosts.start(role)

    async def _freeze(self, role: Role) -> None:
        host, held = await self._catch(role)
        await self._until_replaced(host, held)
        await host.child.wake()

    async def _cut_off(self, role: Role) -> None:
        """It runs on, and still reaches GitHub."""
        host, held = await self._catch(role)
        host.cable.cut()
        await host.child.wake()
        await self._until_replaced(host, held)
        host.cable.mend()

    async def _restart_database(self) -> None:
        host, _ = await self._catch(Role.WORKER)
        await asyncio.to_thread(self._cluster.stop)
        await host.child.wake()
        await asyncio.sleep(_OUTAGE_SECONDS)
        await asyncio.to_thread(self._cluster.start)

    async def _roll(self) -> None:
        """As a Deployment does it: a new process is ready before an old one is told to stop."""
        busy, _ = await self._catch(Role.WORKER)
        for old in sorted(self._hosts.running, key=lambda each: each is not busy):
            await self._hosts.start(old.role)
            await old.child.wake()
            await self._hosts.end(old, signal.SIGTERM)

    async def _catch(self, role: Role) -> tuple[Host, list[Claim]]:
        """Returns a frozen process, and what it holds."""
        while True:
            held = await claims.held(self._ledger, role)
            for host in self._hosts.running:
                if any(host.is_named(each.holder) for each in held):
                    await host.freeze()
                    await asyncio.sleep(_AIM_SECONDS)  # Its last commit may be on its way.
                    if still := await self._held_by(host):
                        return host, still
                    await host.child.wake()
            await self._feed()
            await asyncio.sleep(_AIM_SECONDS)

    async def _held_by(self, host: Host) -> list[Claim]:
        held = await claims.held(self._ledger, host.role)
        return [each for each in held if host.is_named(each.holder)]

    async def _until_replaced(self, host: Host, held: list[Claim]) -> None:
        if host.role is Role.WEB:
            self.held_up.update(each.issue for each in held)
        host.is_ready = False
        while await self._held_by(host):
            await asyncio.sleep(_POLL_SECONDS)
        host.is_ready = True
