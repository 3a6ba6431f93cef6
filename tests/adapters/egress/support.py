"""A made-up internet. Whatever address the proxy dials, it gets the one mock on loopback."""

import asyncio
import socket
from contextlib import asynccontextmanager

import pytest
from aiohttp import web

from adapters.egress.dialer import Dialer
from adapters.egress.hosts import PrivateHosts
from adapters.egress.proxy import Proxy

# Only ever a label: nothing connects to it.
PUBLIC = "93.184.216.34"


class Internet:
    def __init__(self):
        # A name that is not here has a public address.
        self.names = {}
        self.down = set()
        self.looked_up, self.dialled, self.requests = [], [], []
        self.port = None

    async def resolve(self, name):
        self.looked_up.append(name)
        return self.names.get(name, [PUBLIC])

    async def connect(self, address, port):
        self.dialled.append((address, port))
        if address in self.down:
            raise ConnectionRefusedError(address)
        return await asyncio.open_connection("127.0.0.1", self.port)

    async def answer(self, request):
        body = await request.content.read()
        self.requests.append(request)
        if request.path.startswith("/trickle"):
            return await _trickle(request)
        return web.Response(body=body or f"{request.host}{request.path_qs}".encode())

    def dialer(self, *hosts, private=()):
        return Dialer(hosts, PrivateHosts(private), self.resolve, self.connect)


async def _trickle(request):
    response = web.StreamResponse()
    await response.prepare(request)
    while True:
        await response.write(b".")
        await asyncio.sleep(0.05)


@pytest.fixture
async def internet(aiohttp_raw_server):
    internet = Internet()
    internet.port = (await aiohttp_raw_server(internet.answer)).port
    return internet


@asynccontextmanager
async def proxying(dialer):
    """Yields the proxy's port."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        async with Proxy(dialer).serving(listener):
            yield listener.getsockname()[1]
