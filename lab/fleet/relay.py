"""Passes connections from one loopback port to another: a load balancer, or a cable to pull."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from lab.loopback import LOOPBACK

_CHUNK_BYTES = 256 * 1024


class Relay:
    port: int

    def __init__(self, choose_port: Callable[[], int | None]) -> None:
        """Each connection goes to the port that is chosen for it. With None, it is closed."""
        self._choose_port = choose_port
        self._whole = asyncio.Event()
        self._whole.set()
        self._connections: set[asyncio.Task[None]] = set()

    async def __aenter__(self) -> Self:
        self._server = await asyncio.start_server(self._accept, LOOPBACK, 0)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._server.close()
        for each in self._connections:
            each.cancel()
        await asyncio.gather(*self._connections, return_exceptions=True)

    def cut(self) -> None:
        """As in a partition, neither end is told, and what was sent arrives once it is mended."""
        self._whole.clear()

    def mend(self) -> None:
        self._whole.set()

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.create_task(self._join(reader, writer))
        self._connections.add(task)
        task.add_done_callback(self._connections.discard)

    async def _join(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            if port := self._choose_port():
                with suppress(OSError):
                    far_reader, far_writer = await asyncio.open_connection(LOOPBACK, port)
                    await asyncio.gather(
                        self._pass_on(reader, far_writer), self._pass_on(far_reader, writer)
                    )
        finally:
            writer.close()

    async def _pass_on(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            with suppress(OSError):
                while chunk := await reader.read(_CHUNK_BYTES):
                    await self._whole.wait()
                    writer.write(chunk)
                    await writer.drain()
            await self._whole.wait()
        finally:
            writer.close()
