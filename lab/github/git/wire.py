"""Git's packet lines, and the messages of a push."""

from collections.abc import Iterable
from dataclasses import dataclass

from lab.github.git.store import NO_SHA

FLUSH = b"0000"
_BAND_BYTES = 65000


@dataclass(frozen=True)
class RefUpdate:
    ref: str
    old: str | None
    new: str | None

    def __str__(self) -> str:
        return f"{self.old or NO_SHA} {self.new or NO_SHA} {self.ref}"


def packet(data: bytes) -> bytes:
    return b"%04x" % (len(data) + 4) + data


def section(lines: Iterable[str]) -> bytes:
    return b"".join(packet(f"{line}\n".encode(errors="surrogateescape")) for line in lines) + FLUSH


def band(number: int, data: bytes) -> bytes:
    starts = range(0, len(data), _BAND_BYTES)
    return b"".join(packet(bytes([number]) + data[at : at + _BAND_BYTES]) for at in starts)


def read_section(data: bytes) -> tuple[list[str], bytes]:
    """The lines before the first flush, and what follows it. ValueError if malformed."""
    lines, at = [], 0
    while (size := int(data[at : at + 4], 16)) > 4:
        lines.append(data[at + 4 : at + size].decode(errors="surrogateescape").removesuffix("\n"))
        at += size
    return lines, data[at + 4 :]


def read_push(body: bytes) -> tuple[list[RefUpdate], set[str], bytes]:
    """A push's updates, the client's capabilities, and the pack."""
    lines, pack = read_section(body)
    updates, capabilities = [], set()
    for line in lines:
        command, _, offered = line.partition("\0")
        capabilities.update(offered.split())
        if not command.startswith("shallow "):
            old, new, ref = command.split(" ", 2)
            updates.append(RefUpdate(ref, *(None if sha == NO_SHA else sha for sha in (old, new))))
    return updates, capabilities, pack
