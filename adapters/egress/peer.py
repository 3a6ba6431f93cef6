"""One side of a proxied exchange: HTTP messages, or a tunnel's bytes, over a connection."""

from collections.abc import Callable

import h11

from adapters.egress.dialer import Streams

MAX_HEADER_BYTES = 64 * 1024
READ_BYTES = 64 * 1024


class Peer:
    def __init__(
        self,
        our_role: type[h11.CLIENT] | type[h11.SERVER],
        streams: Streams,
        on_traffic: Callable[[], None],
    ) -> None:
        self.http = h11.Connection(our_role, MAX_HEADER_BYTES)
        self._reader, self._writer = streams
        self._on_traffic = on_traffic
        # A write then ends only when the kernel has it all, so hanging up loses nothing.
        self._writer.transport.set_write_buffer_limits(0)

    async def read(self) -> bytes:
        data = await self._reader.read(READ_BYTES)
        self._on_traffic()
        return data

    async def write(self, data: bytes) -> None:
        self._writer.write(data)
        await self._writer.drain()

    async def receive(self) -> object:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(await self.read())
        return event

    async def send(self, event: h11.Event) -> None:
        await self.write(self.http.send(event) or b"")

    async def pass_body_to(self, other: "Peer") -> None:
        while isinstance(event := await self.receive(), h11.Data):
            await other.send(event)
        await other.send(h11.EndOfMessage())

    async def pass_bytes_to(self, other: "Peer") -> None:
        await other.write(self.http.trailing_data[0])
        while data := await self.read():
            await other.write(data)
        other.stop_writing()

    def stop_writing(self) -> None:
        if not self._writer.is_closing():
            self._writer.write_eof()

    def close(self) -> None:
        self._writer.transport.abort()
