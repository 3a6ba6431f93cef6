"""The drill's hold on the fork server and on each process that it forks."""

import asyncio
import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import lab
from lab.drill.messages import News, Order, Report

_INHERITED = ("PATH", "LD_LIBRARY_PATH", "PYTHONPYCACHEPREFIX", "PYTHONDONTWRITEBYTECODE")


class TrialError(Exception):
    """A trial did not go as planned, so it proves nothing."""


class Child:
    def __init__(self, order: Order, channel: socket.socket) -> None:
        self.order = order
        self.reports: defaultdict[News, list[str]] = defaultdict(list)
        self._changed = asyncio.Condition()
        self._has_ended = False
        self._reader = asyncio.create_task(self._read(channel))

    async def hear(self, news: News) -> str:
        """The detail of its first report of this kind."""
        async with self._changed:
            await self._changed.wait_for(lambda: self.reports[news] or self._has_ended)
        if not self.reports[news]:
            raise TrialError(f"a {self.order.role} process ended unasked")
        return self.reports[news][0]

    async def end(self, number: signal.Signals) -> None:
        os.kill(await self._pid(), number)
        await asyncio.shield(self._reader)

    async def wait_until_stopped(self) -> None:
        status = Path(f"/proc/{await self._pid()}/status")
        while "State:\tT" not in status.read_text():
            await asyncio.sleep(0.01)

    async def wake(self) -> None:
        os.kill(await self._pid(), signal.SIGCONT)

    async def _pid(self) -> int:
        return int(await self.hear(News.FORKED))

    async def _read(self, channel: socket.socket) -> None:
        reader, writer = await asyncio.open_connection(sock=channel)
        try:
            while not self._has_ended:
                if line := await reader.readline():
                    report = Report.model_validate_json(line)
                    self.reports[report.news].append(report.detail)
                self._has_ended = not line
                async with self._changed:
                    self._changed.notify_all()
        finally:
            writer.close()


class ForkServer:
    def __init__(self, orders: socket.socket, directory: Path) -> None:
        self._orders = orders
        # Removed, with all that is in it, when the server ends.
        self.directory = directory

    def fork(self, order: Order) -> Child:
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(self._orders, [order.model_dump_json().encode()], [theirs.fileno()])
        return Child(order, ours)


def clean_environment() -> Mapping[str, str]:
    """What Python needs to run this copy of Jobcard, and none of the operator's settings."""
    inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    return {**inherited, "PYTHONPATH": str(Path(lab.__file__).parent.parent)}


@contextmanager
def fork_server() -> Iterator[ForkServer]:
    directory = Path(tempfile.mkdtemp(prefix="jobcard-drill-"))
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", "lab.drill.forkserver", str(directory)],
            stdin=theirs.fileno(),
            stdout=subprocess.DEVNULL,
            env={**clean_environment(), "TMPDIR": str(directory)},
            start_new_session=True,  # Ctrl-C must not end it before it has cleaned up.
        )
    with server, ours:
        yield ForkServer(ours, directory)
