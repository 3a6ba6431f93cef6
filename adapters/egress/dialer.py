"""Opens a run's connections: to allowed hosts only, and to the very address that was checked."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_address

from adapters.egress.addresses import Address, is_public, unwrapped
from adapters.egress.hosts import AllowedHosts, Destination, PrivateHosts

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]
# A name's addresses, best first. Raises OSError.
Resolver = Callable[[str], Awaitable[Sequence[str]]]
# Takes an address, never a name, and a port. Raises OSError.
Connector = Callable[[str, int], Awaitable[Streams]]

RESOLVE_SECONDS = 30
CONNECT_SECONDS = 10
MAX_LOOKUPS = 4
MAX_ADDRESSES_TRIED = 4
MAX_REACHED_HOSTS = 200
MAX_REFUSED_HOSTS = 20


class RefusedHostError(Exception):
    """The message is for the program that asked."""


class SystemResolver:
    """Has threads of its own, so that slow lookups hold up nothing else in Jobcard."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(4 * MAX_LOOKUPS, "resolver")

    async def __call__(self, name: str) -> list[str]:
        found = await asyncio.get_running_loop().run_in_executor(
            self._threads, socket.getaddrinfo, name, None, socket.AF_UNSPEC, socket.SOCK_STREAM
        )
        return [str(address[0]) for *_, address in found]


class Dialer:
    def __init__(
        self, hosts: Sequence[str], private: PrivateHosts, resolver: Resolver, connector: Connector
    ) -> None:
        # Both in the form of entries, in the order in which they were first asked for.
        self.reached: list[str] = []
        self.refused: list[str] = []
        self.met_an_outage = False
        self._allowed = AllowedHosts(hosts, private)
        self._private = private
        self._resolver = resolver
        self._connector = connector
        self._lookups = asyncio.Semaphore(MAX_LOOKUPS)

    async def connect(self, destination: Destination) -> Streams:
        """Raises RefusedHostError, or OSError when the host is allowed but does not answer."""
        try:
            return await self._connect(destination)
        except OSError:
            self.met_an_outage = True
            raise

    async def _connect(self, destination: Destination) -> Streams:
        # Before any lookup, because a name can carry data to whoever serves its domain.
        if destination not in self._allowed:
            raise self._refusal(destination, "is not among the hosts that this run may reach")
        addresses = [
            address
            for address in await self._resolve(destination)
            if is_public(address) or self._private.covers(destination, address)
        ]
        if not addresses:
            raise self._refusal(destination, "has no public address")
        address, (reader, writer) = await self._connect_to_any(addresses, destination.port)
        # Coming from the host itself, a connection to its public address passes its firewall.
        is_this_host = unwrapped(ip_address(writer.get_extra_info("sockname")[0])) == address
        if is_this_host and not self._private.covers(destination, address):
            writer.transport.abort()
            raise self._refusal(destination, "is the machine that Jobcard runs on")
        _note(self.reached, destination, MAX_REACHED_HOSTS)
        return reader, writer

    async def _resolve(self, destination: Destination) -> list[Address]:
        if address := destination.address:
            return [address]
        async with self._lookups, asyncio.timeout(RESOLVE_SECONDS):
            found = await self._resolver(destination.host)
        if not found:
            raise OSError("the name has no address")
        return [ip_address(address.partition("%")[0]) for address in found]

    async def _connect_to_any(self, addresses: list[Address], port: int) -> tuple[Address, Streams]:
        failure = OSError()
        for address in _families_alternating(addresses)[:MAX_ADDRESSES_TRIED]:
            try:
                async with asyncio.timeout(CONNECT_SECONDS):
                    return unwrapped(address), await self._connector(str(address), port)
            except OSError as error:
                failure = error
        raise failure

    def _refusal(self, destination: Destination, reason: str) -> RefusedHostError:
        _note(self.refused, destination, MAX_REFUSED_HOSTS)
        return RefusedHostError(f"{destination} {reason}.")


def _families_alternating(addresses: list[Address]) -> list[Address]:
    """So that a host with no route for one family still gets to try the other."""
    return sorted(
        addresses,
        key=lambda one: [each for each in addresses if each.version == one.version].index(one),
    )


def _note(entries: list[str], destination: Destination, most: int) -> None:
    if len(entries) < most and str(destination) not in entries:
        entries.append(str(destination))
