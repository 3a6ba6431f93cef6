"""Private directories, guarded by locks that the kernel releases when their holder dies."""

import asyncio
import fcntl
import os
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path

import structlog

from adapters.git.process import SYSTEM_PATH, run_on_host
from bot.ports import InfrastructureError

# The unit of `st_blocks`.
BLOCK_BYTES = 512
LOCK_POLL_SECONDS = 0.02
# Longer than any holder's own time limit, so only a frozen process is given up on.
LOCK_WAIT_SECONDS = 3600
# Unlike shutil.rmtree, these cope with any depth and with directories closed to their owner.
REMOVE = 'rm -rf -- "$@" 2>/dev/null || { chmod -R u+rwX -- "$@"; rm -rf -- "$@"; }'

log = structlog.get_logger()


@contextmanager
def disk_errors_as_infrastructure() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InfrastructureError(f"Jobcard cannot use its data directory: {error}") from error


def lock_if_free(directory: Path, held: ExitStack, kind: int = fcntl.LOCK_EX) -> bool:
    """False too if the directory is gone, which its last holder may have just seen to."""
    with ExitStack() as opened, suppress(BlockingIOError, FileNotFoundError, NotADirectoryError):
        descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
        opened.callback(os.close, descriptor)
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
        if os.path.samestat(os.fstat(descriptor), directory.stat()):
            held.push(opened.pop_all())
            return True
    return False


async def wait_for_lock(directory: Path, held: ExitStack, kind: int = fcntl.LOCK_EX) -> None:
    """Create a directory that only we can enter, as is its parent, and lock it."""
    with disk_errors_as_infrastructure():
        for _ in range(int(LOCK_WAIT_SECONDS / LOCK_POLL_SECONDS)):
            for private in (directory.parent, directory):
                private.mkdir(mode=0o700, parents=True, exist_ok=True)
            if lock_if_free(directory, held, kind):
                return
            await asyncio.sleep(LOCK_POLL_SECONDS)
    raise InfrastructureError(f"Another process has held {directory} for too long.")


@asynccontextmanager
async def locked(directory: Path) -> AsyncIterator[None]:
    """Hold a private directory against other tasks and processes."""
    with ExitStack() as held, disk_errors_as_infrastructure():
        await wait_for_lock(directory, held)
        yield


def walk(directory: Path) -> Iterator[tuple[str, os.stat_result]]:
    """All that can be read below a directory, by relative path. It follows no link."""
    pending = [""]
    while pending:
        prefix = pending.pop()
        with suppress(OSError), os.scandir(f"{directory}/{prefix}") as entries:
            for entry in entries:
                yield prefix + entry.name, entry.stat(follow_symlinks=False)
                if entry.is_dir(follow_symlinks=False):
                    pending.append(f"{prefix}{entry.name}/")


async def remove(*paths: Path) -> None:
    argv = ["/bin/sh", "-c", REMOVE, "remove", *map(str, paths)]
    output = await run_on_host(argv, {"PATH": SYSTEM_PATH})
    if output.exit_code:
        log.warning("directory_not_removed", error=output.stderr)


@asynccontextmanager
async def scratch_directory(parent: Path) -> AsyncIterator[Path]:
    """A directory for one task. Those that dead processes left in `parent` go first."""
    with ExitStack() as held:
        with ExitStack() as claimed:
            # The parent's lock covers the moment when a new directory has no lock of its own.
            async with locked(parent):
                abandoned = [path for path in parent.iterdir() if lock_if_free(path, claimed)]
                directory = Path(tempfile.mkdtemp(dir=parent))
                lock_if_free(directory, held)
            if abandoned:
                await remove(*abandoned)
        try:
            yield directory
        finally:
            await remove(directory)
