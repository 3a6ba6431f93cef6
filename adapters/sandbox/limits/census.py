"""Totals what a sandbox's processes hold, from the sandbox's own /proc, which lists no others."""

import os
import re
import stat
from collections.abc import Collection, Iterator
from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path

from adapters.git.directories import BLOCK_BYTES
from adapters.sandbox.limits.disk import used_on
from adapters.sandbox.limits.mounts import mounts_of

# About what the kernel spends on a file in a tmpfs, however empty.
INODE_BYTES = 1024
MAX_DESCRIPTORS_SEEN = 20_000
FIGURE = re.compile(rb"^(\w+):\s+(\d+)", re.MULTILINE)
# Pages of files are left out, since the kernel can drop them.
RESIDENT = (b"RssAnon", b"RssShmem", b"VmSwap", b"VmPTE")
PROPORTIONAL = (b"Pss_Anon", b"Pss_Shmem", b"SwapPss")


def children_of(pid: int) -> list[int]:
    with suppress(FileNotFoundError):
        return list(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))
    # Not every kernel is built with that file.
    everyone = _numbered(Path("/proc"))
    return [int(each.name) for each in everyone if _figures(each / "status").get(b"PPid") == pid]


class Census:
    """Every method blocks."""

    def __init__(self, pid: int, host_mounts: Collection[str]) -> None:
        process = Path(f"/proc/{pid}")
        with ExitStack() as opened:

            def held(point: str) -> Path:
                """Opened before the program starts, so that it cannot shut us out later."""
                descriptor = os.open(f"{process}/root{point}", os.O_PATH)
                opened.callback(os.close, descriptor)
                return Path(f"/proc/self/fd/{descriptor}")

            self._proc = held("/proc")
            self._in_memory = [
                held(mount.point)
                for mount in mounts_of(process)
                if (mount.kind, mount.root, mount.is_writable) == ("tmpfs", "/", True)
                and mount.point not in host_mounts
            ]
            self._memory_devices = {path.stat().st_dev for path in self._in_memory}
            self._opened = opened.pop_all()

    def close(self) -> None:
        """Frees what the sandbox left in its tmpfs."""
        self._opened.close()

    def statuses(self) -> dict[Path, dict[bytes, int]]:
        found = {}
        for process in _numbered(self._proc):
            place, status = process, _figures(process / "status")
            if b"RssAnon" not in status:
                # Its first thread has ended. Any others still hold the memory.
                for place in _numbered(process / "task")[-1:]:
                    status = _figures(place / "status")
            found[place] = status
        return found

    def tmpfs_bytes(self) -> int:
        used = used_on(self._in_memory)
        return used.bytes + used.inodes * INODE_BYTES

    def nameless_bytes(self) -> tuple[int, int]:
        """In open files that no directory lists: those in memory, and those on disk."""
        in_memory, on_disk = {}, {}
        for link in islice(self._descriptors(), MAX_DESCRIPTORS_SEEN):
            with suppress(OSError):
                file = link.stat()
                if file.st_nlink or not stat.S_ISREG(file.st_mode):
                    continue
                identity, size = (file.st_dev, file.st_ino), file.st_blocks * BLOCK_BYTES
                if str(link.readlink()).startswith("/memfd:"):
                    in_memory[identity] = size
                elif file.st_dev not in self._memory_devices:
                    on_disk[identity] = size
        return sum(in_memory.values()), sum(on_disk.values())

    def _descriptors(self) -> Iterator[Path]:
        for process in _numbered(self._proc):
            yield from _numbered(process / "fd")


def threads(statuses: dict[Path, dict[bytes, int]]) -> int:
    return sum(status.get(b"Threads", 0) for status in statuses.values())


def hold_more_than(statuses: dict[Path, dict[bytes, int]], room_bytes: int) -> bool:
    """The quick total counts a page once for each process that shares it. The slow one does not."""
    if sum(_bytes(status, RESIDENT) for status in statuses.values()) <= room_bytes:
        return False
    return sum(map(_share_of_memory, statuses)) > room_bytes


def _share_of_memory(process: Path) -> int:
    shares = _figures(process / "smaps_rollup")
    if b"Pss_Anon" in shares:
        return _bytes(shares, PROPORTIONAL)
    # Read afresh: it may have ended, and left its share to the others.
    return _bytes(_figures(process / "status"), RESIDENT)


def _bytes(figures: dict[bytes, int], names: tuple[bytes, ...]) -> int:
    return 1024 * sum(figures.get(name, 0) for name in names)


def _figures(file: Path) -> dict[bytes, int]:
    with suppress(OSError):
        return {name: int(value) for name, value in FIGURE.findall(file.read_bytes())}
    return {}


def _numbered(directory: Path) -> list[Path]:
    with suppress(OSError):
        return [entry for entry in directory.iterdir() if entry.name.isdigit()]
    return []
