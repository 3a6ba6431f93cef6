"""The directory of mirrors and cached environments, and the quota on it.

An item is a directory on a repository's shelf. Whoever uses one holds a shared lock on it, and
the time of that use is its modification time.
"""

import asyncio
import fcntl
import os
from contextlib import AbstractAsyncContextManager, ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import structlog

from adapters.git.directories import BLOCK_BYTES, lock_if_free, scratch_directory, walk
from bot.ports import InfrastructureError

SIZE_FILE = "jobcard-bytes"

log = structlog.get_logger()


@dataclass(frozen=True, order=True)
class Item:
    used_ns: int
    path: Path
    size_bytes: int


class Store:
    def __init__(self, directory: Path) -> None:
        self._directory = directory.absolute()

    def shelf(self, repository_id: int) -> Path:
        """It is private. Below it, files must be readable by the sandbox's user."""
        return self._directory / str(repository_id)

    def scratch(self) -> AbstractAsyncContextManager[Path]:
        return scratch_directory(self._directory / "scratch")

    async def trim(self, quota_bytes: int) -> None:
        """Remove what nobody uses, least recently used first, until the rest fits."""
        try:
            items = await asyncio.to_thread(self._list_items)
            excess = sum(item.size_bytes for item in items) - quota_bytes
            if excess <= 0:
                return
            async with self.scratch() as bin_:
                for number, item in enumerate(items):
                    if excess > 0 and _move_if_unused(item.path, bin_ / str(number)):
                        excess -= item.size_bytes
        except (OSError, InfrastructureError) as error:
            # Housekeeping is no reason to lose the work that came before it.
            log.warning("cache_not_trimmed", error=str(error))

    def _list_items(self) -> list[Item]:
        items = []
        for path in self._directory.glob("[0-9]*/[!.]*/"):
            with suppress(FileNotFoundError):
                items.append(Item(path.stat().st_mtime_ns, path, _size_of(path)))
        return sorted(items)


def hold(item: Path, held: ExitStack) -> bool:
    """Keep an item from removal until `held` closes. False if it is gone, or about to go."""
    return lock_if_free(item, held, fcntl.LOCK_SH)


def mark_used(item: Path) -> None:
    os.utime(item)


def record_size(item: Path) -> None:
    """Measured when it changes, so that checking the quota never walks a large tree."""
    (item / SIZE_FILE).write_text(str(_measure(item)))


def _size_of(item: Path) -> int:
    try:
        return int((item / SIZE_FILE).read_text())
    except (FileNotFoundError, ValueError):
        return _measure(item)


def _measure(item: Path) -> int:
    blocks_by_inode = {status.st_ino: status.st_blocks for _, status in walk(item)}
    return BLOCK_BYTES * sum(blocks_by_inode.values())


def _move_if_unused(item: Path, target: Path) -> bool:
    """One rename, so that a crash never leaves half an item on the shelf."""
    with ExitStack() as held:
        if lock_if_free(item, held):
            item.rename(target)
    return not item.exists()
