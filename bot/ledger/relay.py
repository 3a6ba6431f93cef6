"""Rings the bells of other processes, by PostgreSQL's LISTEN and NOTIFY.

A notification only spares a wait: the services also poll. So it is sent after the commit, on a
connection of its own. Inside the transaction it would make all commits take turns.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from bot.ledger.links import WAIT_SECONDS
from bot.ledger.postgresql import DriverLink
from bot.ledger.waiting import wait_at_most

_CHANNEL = "jobcard"
# However many commits there are, a process notifies at most once in this time.
_SPACING_SECONDS = 0.02
_RECONNECT_SECONDS = 0.5
_PING_SECONDS = 30
_LAST_WORD_SECONDS = 2


class Relay:
    def __init__(
        self, connect: Callable[[], Awaitable[DriverLink]], bells: Mapping[str, asyncio.Event]
    ) -> None:
        self._connect = connect
        self._bells = bells
        self._unsent: set[str] = set()
        self._stirred, self._all_sent = asyncio.Event(), asyncio.Event()
        self._all_sent.set()
        self._task: asyncio.Task[None] | None = None

    def announce(self, topics: Iterable[str]) -> None:
        """The first call starts the listening too."""
        self._task = self._task or asyncio.create_task(self._keep_connected())
        self._unsent.update(topics)
        if self._unsent:
            self._all_sent.clear()
            self._stirred.set()

    async def _keep_connected(self) -> None:
        while True:
            # The transactions report an outage.
            with suppress(Exception):
                link = await self._connect()
                try:
                    await self._relay(link.driver)
                finally:
                    await link.drop()
            self._all_sent.set()  # Nobody waits through an outage for it.
            await asyncio.sleep(_RECONNECT_SECONDS)

    async def _relay(self, driver: Any) -> None:
        def hear(_driver: object, sender: int, _channel: str, topics: str) -> None:
            if sender != own:
                for name in self._bells.keys() & topics.split():
                    self._bells[name].set()

        own = driver.get_server_pid()
        driver.add_termination_listener(lambda _driver: self._stirred.set())
        await driver.add_listener(_CHANNEL, hear)
        while True:
            self._stirred.clear()
            topics, self._unsent = self._unsent, set()
            # With no topics it is a ping, which finds a connection that died in silence.
            notify = "SELECT pg_notify($1, $2) WHERE $2 <> ''"
            await driver.execute(notify, _CHANNEL, " ".join(topics), timeout=WAIT_SECONDS)
            if not self._unsent:
                self._all_sent.set()
            await asyncio.sleep(_SPACING_SECONDS)
            await wait_at_most(self._stirred, _PING_SECONDS)

    async def close(self) -> None:
        """A command that commits and exits is heard too."""
        if task := self._task:
            self._task = None
            await wait_at_most(self._all_sent, _LAST_WORD_SECONDS)
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
