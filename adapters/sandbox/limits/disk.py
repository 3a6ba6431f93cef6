"""Measures what a run has written, in trees that the run may be changing meanwhile."""

import os
import stat
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from adapters.git.directories import BLOCK_BYTES

# As ext4 shares them out, so that a run takes no more of the inodes than of the bytes.
BYTES_PER_INODE = 16 * 1024
MIN_INODES = 4_096
# Each level holds two descriptors.
MAX_DEPTH = 64
# The clock that stamps files. It runs a few milliseconds behind the usual one.
CLOCK_REALTIME_COARSE = 5


@dataclass(frozen=True)
class Space:
    bytes: int = 0
    inodes: int = 0

    def __add__(self, other: "Space") -> "Space":
        return Space(self.bytes + other.bytes, self.inodes + other.inodes)

    def __sub__(self, other: "Space") -> "Space":
        return Space(self.bytes - other.bytes, self.inodes - other.inodes)

    def exceeds(self, other: "Space") -> bool:
        return self.bytes > other.bytes or self.inodes > other.inodes


def used_on(volumes: Iterable[Path]) -> Space:
    used = Space()
    for volume in volumes:
        with suppress(OSError):
            usage = os.statvfs(volume)
            blocks = usage.f_blocks - usage.f_bfree
            used += Space(blocks * usage.f_frsize, usage.f_files - usage.f_ffree)
    return used


class DiskGauge:
    """Counts the files changed since it was made, so it needs no first walk to compare with."""

    def __init__(self, directories: Sequence[Path], limit_bytes: int) -> None:
        self.limit = Space(limit_bytes, max(MIN_INODES, limit_bytes // BYTES_PER_INODE))
        self._directories = directories
        self._began_ns = time.clock_gettime_ns(CLOCK_REALTIME_COARSE)
        self._volumes = list({each.stat().st_dev: each for each in directories}.values())
        self._used_at_start = self._used_at_walk = used_on(self._volumes)
        self._written = Space()
        self._has_seen_all = True

    def may_be_over(self) -> bool:
        """Cheap: whether the disk has filled by enough since the last walk, whoever filled it."""
        return (self._written + used_on(self._volumes) - self._used_at_walk).exceeds(self.limit)

    def is_over(self, nameless_bytes: int = 0) -> bool:
        """Walks the directories."""
        self._used_at_walk = used_on(self._volumes)
        self._has_seen_all = True
        self._written = Space(nameless_bytes)
        linked = set()
        for file in self._everything():
            if file.st_ctime_ns < self._began_ns:
                continue
            identity = (file.st_dev, file.st_ino)
            self._written += Space(0 if identity in linked else file.st_blocks * BLOCK_BYTES, 1)
            if file.st_nlink > 1:
                linked.add(identity)
            if self._written.exceeds(self.limit):
                return True
        # A run that hides a directory from us answers for all that the disk has gained.
        gained = Space() if self._has_seen_all else self._used_at_walk - self._used_at_start
        return gained.exceeds(self.limit) or self._written.exceeds(self.limit)

    def _everything(self) -> Iterator[os.stat_result]:
        for directory in self._directories:
            yield from self._walk(str(directory), None, 0)

    def _walk(self, name: str, parent: int | None, depth: int) -> Iterator[os.stat_result]:
        """By descriptor, so that no link swapped in can lead it out of the tree."""
        try:
            directory = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
            try:
                yield from self._entries(directory, depth)
            finally:
                os.close(directory)
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError:
            self._has_seen_all = False

    def _entries(self, directory: int, depth: int) -> Iterator[os.stat_result]:
        if depth > MAX_DEPTH:
            raise OSError("too deep to walk")
        with os.scandir(directory) as entries:
            for entry in entries:
                with suppress(FileNotFoundError):
                    yield (file := entry.stat(follow_symlinks=False))
                    if stat.S_ISDIR(file.st_mode):
                        yield from self._walk(entry.name, directory, depth + 1)
