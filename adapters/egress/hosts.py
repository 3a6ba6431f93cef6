"""Destinations, and the lists of hosts that allow them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from adapters.egress.addresses import Address, unwrapped
from bot.domain.runs import ANY_PUBLIC_HOST

WEB_PORTS = (80, 443)
MAX_NAME_LENGTH = 253
AUTHORITY = re.compile(r"(?P<host>\[[0-9a-f:.]+\]|[^:]+)(:(?P<port>[0-9]{1,5}))?")
NAME = re.compile(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*")


@dataclass(frozen=True)
class Destination:
    # A name in lower case, or an address. An IPv6 address has its brackets.
    host: str
    port: int

    @classmethod
    def parse(cls, authority: str, default_port: int | None = None) -> "Destination":
        host, port = _split(authority)
        if not (port := port or default_port):
            raise ValueError("no port")
        return cls(_canonical(host), port)

    @property
    def address(self) -> Address | None:
        with suppress(ValueError):
            return ip_address(self.host.strip("[]"))
        return None

    def __str__(self) -> str:
        """The entry that would allow it."""
        return self.host if self.port in WEB_PORTS else f"{self.host}:{self.port}"


@dataclass(frozen=True)
class Entry:
    # A host, `*.domain` or ANY_PUBLIC_HOST.
    pattern: str
    port: int | None

    @classmethod
    def parse(cls, text: str) -> "Entry":
        host, port = _split(text.strip())
        if host == ANY_PUBLIC_HOST:
            return cls(host, port)
        wildcard = "*." if host.startswith("*.") else ""
        return cls(wildcard + _canonical(host.removeprefix(wildcard)), port)

    def covers_host(self, destination: Destination) -> bool:
        if self.pattern.startswith("*."):
            return destination.address is None and destination.host.endswith(self.pattern[1:])
        return self.pattern in (ANY_PUBLIC_HOST, destination.host)


class PrivateHosts:
    """The operator's exceptions to the rule that only public addresses are reached."""

    def __init__(self, entries: Sequence[str]) -> None:
        self._networks: list[IPv4Network | IPv6Network] = []
        self._entries: list[Entry] = []
        for text in entries:
            try:
                self._add(text)
            except ValueError:
                raise ValueError(
                    f"JOBCARD_PRIVATE_HOSTS has {text!r}. Each entry is a host, *.domain, "
                    "host:port, or a network such as 10.1.0.0/16."
                ) from None

    def _add(self, text: str) -> None:
        with suppress(ValueError):
            self._networks.append(ip_network(text.strip()))
            return
        entry = Entry.parse(text)
        if entry.pattern == ANY_PUBLIC_HOST:
            raise ValueError("that would open the whole private network")
        self._entries.append(entry)

    def covers(self, destination: Destination, address: Address) -> bool:
        address = unwrapped(address)
        by_address = Destination.parse(
            f"[{address}]" if address.version == 6 else str(address), destination.port
        )
        return any(address in network for network in self._networks) or any(
            entry.port in (None, destination.port)
            and (entry.covers_host(destination) or entry.covers_host(by_address))
            for entry in self._entries
        )

    def names_with_port(self, destination: Destination) -> bool:
        return any(
            entry.port == destination.port and entry.covers_host(destination)
            for entry in self._entries
        )


class AllowedHosts:
    """A job's list. An entry that cannot be read allows nothing."""

    def __init__(self, entries: Sequence[str], private: PrivateHosts) -> None:
        self._private = private
        self._entries: list[Entry] = []
        for text in entries:
            with suppress(ValueError):
                self._entries.append(Entry.parse(text))

    def __contains__(self, destination: Destination) -> bool:
        return any(
            entry.covers_host(destination) and self._covers_port(entry, destination)
            for entry in self._entries
        )

    def _covers_port(self, entry: Entry, destination: Destination) -> bool:
        if entry.port:
            return entry.port == destination.port
        # `setup` has no list of its own in which to name the port of the operator's mirror.
        return destination.port in WEB_PORTS or (
            entry.pattern == ANY_PUBLIC_HOST and self._private.names_with_port(destination)
        )


def _split(authority: str) -> tuple[str, int | None]:
    match = AUTHORITY.fullmatch(authority.lower())
    if not match or (match["port"] and not 0 < int(match["port"]) < 2**16):
        raise ValueError("not a host and port")
    return match["host"], int(match["port"]) if match["port"] else None


def _canonical(host: str) -> str:
    if host.startswith("[") and host.endswith("]"):
        return f"[{IPv6Address(host[1:-1])}]"
    name = host.removesuffix(".")
    if len(name) > MAX_NAME_LENGTH or not NAME.fullmatch(name):
        raise ValueError("not a host's name")
    return name
