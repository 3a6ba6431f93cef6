"""The fleet's processes. Each has a data folder of its own, and its own cable to the database."""

import os
import signal
from contextlib import AsyncExitStack
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from sqlalchemy import make_url

from bot.cli.roles import Role
from lab.drill.messages import News, Order
from lab.drill.processes import Child, ForkServer
from lab.drill.trials import Side
from lab.fleet.relay import Relay


@dataclass
class Host:
    role: Role
    child: Child
    pid: int
    cable: Relay
    # None for a worker.
    port: int | None
    # Whether the load balancer's probe would pass.
    is_ready: bool = True

    def is_named(self, actor: str) -> bool:
        """The ledger knows a process by its machine, its id and a random ending."""
        return actor.split("-")[-2] == str(self.pid)

    async def freeze(self) -> None:
        os.kill(self.pid, signal.SIGSTOP)
        await self.child.wait_until_stopped()


class Hosts:
    def __init__(
        self, stack: AsyncExitStack, forks: ForkServer, url: str, environment: dict[str, str]
    ) -> None:
        self._stack = stack
        self._forks = forks
        self._url = make_url(url)
        self._environment = environment
        self._names = count(1)
        self._turns = count()
        self.running: list[Host] = []
        self.logs: list[Path] = []

    def next_web_port(self) -> int | None:
        ports = [each.port for each in self.running if each.port and each.is_ready]
        return ports[next(self._turns) % len(ports)] if ports else None

    async def start(self, role: Role) -> None:
        """Always with an empty disk, like a new pod."""
        directory = self._forks.directory / f"{role}-{next(self._names)}"
        directory.mkdir()
        self.logs.append(directory / f"{role}.log")
        cable = await self._stack.enter_async_context(Relay(lambda: self._url.port))
        environment = {
            **self._environment,
            "DATABASE_URL": self._url.set(port=cable.port).render_as_string(hide_password=False),
            "JOBCARD_DATA_DIR": str(directory / "data"),
            "PORT": "0",
        }
        order = Order(
            role=role, side=Side.GUARDED, environment=environment, directory=directory, strikes=[]
        )
        child = self._forks.fork(order)
        url = await child.hear(News.READY)
        port = int(url.rpartition(":")[2]) if url else None
        self.running.append(Host(role, child, int(await child.hear(News.FORKED)), cable, port))

    async def end(self, host: Host, number: signal.Signals) -> None:
        self.running.remove(host)
        await host.child.end(number)

    async def kill_all(self) -> None:
        for host in list(self.running):
            await self.end(host, signal.SIGKILL)
