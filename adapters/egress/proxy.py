"""One run's HTTP proxy: tunnels for CONNECT, and plain requests, each checked by itself."""

import asyncio
import re
import socket
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from http import HTTPStatus

import h11

from adapters.egress.dialer import Dialer, RefusedHostError
from adapters.egress.hosts import Destination
from adapters.egress.peer import Peer

PROXY_PORT = 28418
PROXY_URL = f"http://127.0.0.1:{PROXY_PORT}"
OWN_LOOPBACK = "localhost,127.0.0.1,::1,0.0.0.0,sandbox"
# Programs disagree on the case.
PROXY_VARIABLES = {
    **dict.fromkeys(("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"), PROXY_URL),
    **dict.fromkeys(("no_proxy", "NO_PROXY"), OWN_LOOPBACK),
    "NODE_USE_ENV_PROXY": "1",
}

# Further connections wait in the listener's queue, where they cost Jobcard no descriptor.
MAX_CONNECTIONS = 96
HEADER_SECONDS = 60
LINGER_SECONDS = 1
PLAIN_URL = re.compile(r"http://(?P<authority>[^/?#]+)(?P<path>[^#]*)", re.IGNORECASE)
HOP_BY_HOP = {
    *(b"connection", b"keep-alive", b"te", b"trailer", b"upgrade", b"expect", b"host"),
    *(b"proxy-authenticate", b"proxy-authorization", b"proxy-connection"),
}
FRAMING = {b"content-length", b"transfer-encoding"}


class Proxy:
    def __init__(self, dialer: Dialer) -> None:
        # By `time.monotonic`.
        self.last_active = 0.0
        self._dialer = dialer
        self._conversations: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def serving(self, listener: socket.socket) -> AsyncIterator[None]:
        listener.setblocking(False)
        accepting = asyncio.create_task(self._accept(listener))
        try:
            yield
        finally:
            tasks = [accepting, *self._conversations]
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    async def _accept(self, listener: socket.socket) -> None:
        while True:
            if len(self._conversations) >= MAX_CONNECTIONS:
                await asyncio.wait(self._conversations, return_when=asyncio.FIRST_COMPLETED)
            try:
                connection, _ = await asyncio.get_running_loop().sock_accept(listener)
            except OSError:
                # Out of descriptors, for now.
                await asyncio.sleep(0.1)
                continue
            streams = await asyncio.open_connection(sock=connection)
            client = Peer(h11.SERVER, streams, self._note_traffic)
            self._start_conversation(client)

    def _start_conversation(self, client: Peer) -> None:
        task = asyncio.create_task(self._converse(client))
        self._conversations.add(task)
        task.add_done_callback(self._conversations.discard)
        # Unlike a `finally`, this runs also if the task is cancelled before its first step.
        task.add_done_callback(lambda _: client.close())

    def _note_traffic(self) -> None:
        self.last_active = time.monotonic()

    async def _converse(self, client: Peer) -> None:
        with suppress(OSError, h11.ProtocolError):
            while isinstance(request := await _next_request(client), h11.Request):
                await self._answer(client, request)
                if (client.http.our_state, client.http.their_state) != (h11.DONE, h11.DONE):
                    return
                client.http.start_next_cycle()

    async def _answer(self, client: Peer, request: h11.Request) -> None:
        try:
            destination, forwarded = _understand(request)
        except ValueError:
            await _decline(client, 400, "Send CONNECT host:port, or a request for an http:// URL.")
            return
        try:
            streams = await self._dialer.connect(destination)
            with closing(Peer(h11.CLIENT, streams, self._note_traffic)) as server:
                await (
                    _forward(client, server, forwarded) if forwarded else _tunnel(client, server)
                )
        except RefusedHostError as refusal:
            await _decline(client, 403, str(refusal))
        except (OSError, h11.ProtocolError):
            # The error's own words could name an address in the operator's network.
            await _decline(client, 502, f"{destination} could not be reached.")


async def _next_request(client: Peer) -> object:
    try:
        async with asyncio.timeout(HEADER_SECONDS):
            return await client.receive()
    except h11.RemoteProtocolError as error:
        await _decline(client, error.error_status_hint, "The request is malformed or too large.")
        return None


def _understand(request: h11.Request) -> tuple[Destination, h11.Request | None]:
    """Where it goes, and what to send there unless it asks for a tunnel."""
    target = request.target.decode("ascii")
    if request.method == b"CONNECT":
        return Destination.parse(target), None
    if not (url := PLAIN_URL.fullmatch(target)):
        raise ValueError("not a proxy's request")
    destination = Destination.parse(url["authority"], 80)
    # The client's own Host header could pick another site at the same address.
    headers = [
        (b"Host", url["authority"].encode()),
        *_passed_on(request),
        (b"Connection", b"close"),
    ]
    path = "/" + url["path"].removeprefix("/")
    return destination, h11.Request(method=request.method, target=path, headers=headers)


def _passed_on(message: h11.Request | h11.Response) -> list[tuple[bytes, bytes]]:
    listed = b",".join(value for name, value in message.headers if name == b"connection")
    dropped = HOP_BY_HOP | ({name.strip() for name in listed.lower().split(b",")} - FRAMING)
    # With both, the next reader might disagree with us on where the message ends.
    if any(name == b"transfer-encoding" for name, _ in message.headers):
        dropped.add(b"content-length")
    return [pair for pair in message.headers.raw_items() if pair[0].lower() not in dropped]


async def _forward(client: Peer, server: Peer, request: h11.Request) -> None:
    await server.send(request)
    if client.http.they_are_waiting_for_100_continue:
        await client.send(h11.InformationalResponse(status_code=100, headers=[]))
    await client.pass_body_to(server)
    while isinstance(reply := await server.receive(), h11.InformationalResponse):
        pass
    if not isinstance(reply, h11.Response):
        raise ConnectionError("no reply")
    await client.send(
        h11.Response(status_code=reply.status_code, reason=reply.reason, headers=_passed_on(reply))
    )
    await server.pass_body_to(client)


async def _tunnel(client: Peer, server: Peer) -> None:
    await client.send(h11.Response(status_code=200, reason=b"Connection established", headers=[]))
    try:
        async with asyncio.TaskGroup() as directions:
            directions.create_task(client.pass_bytes_to(server))
            directions.create_task(server.pass_bytes_to(client))
    except* OSError:
        # One side broke off, and the other learns it when we hang up.
        pass


async def _decline(client: Peer, status: int, explanation: str) -> None:
    if client.http.our_state not in (h11.IDLE, h11.SEND_RESPONSE):
        # Part of a reply has gone out. Hanging up tells the client that it is not whole.
        return
    body = f"Jobcard's proxy: {explanation}\n".encode()
    headers = [
        ("Content-Type", "text/plain"),
        ("Content-Length", str(len(body))),
        ("Connection", "close"),
    ]
    reason = HTTPStatus(status).phrase
    await client.send(h11.Response(status_code=status, reason=reason, headers=headers))
    await client.send(h11.Data(body))
    client.stop_writing()
    # Closing with the request's body unread would reset the connection and lose the reply.
    async with asyncio.timeout(LINGER_SECONDS):
        while await client.read():
            pass
