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

LOCK_POLL_SECONDS = 0.02
# Longer than any holder's own time limit, so only a frozen process is given up on.
LOCK_WAIT_SECONDS = 3600
# Unlike shutil.rmtree, these cope with any depth and with directories closed to their owner.
REMOVE = 'rm -rf -- "$0" 2>/dev/null || { chmod -R u+rwX -- "$0"; rm -rf -- "$0"; }'

log = structlog.get_logger()


@contextmanager
def disk_errors_as_infrastructure() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InfrastructureError(f"Jobcard cannot use its data directory: {error}") from error


def _lock_if_free(directory: Path, held: ExitStack) -> bool:
    descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return False
    held.callback(os.close, descriptor)
    return True


@asynccontextmanager
async def locked(directory: Path) -> AsyncIterator[None]:
    """Create a directory that only we can enter, and hold it against tasks and processes."""
    with ExitStack() as held, disk_errors_as_infrastructure():
        for _ in range(int(LOCK_WAIT_SECONDS / LOCK_POLL_SECONDS)):
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            if _lock_if_free(directory, held):
                break
            await asyncio.sleep(LOCK_POLL_SECONDS)
        else:
            raise InfrastructureError(f"Another process has held {directory} for too long.")
        yield


async def remove(directory: Path) -> None:
    output = await run_on_host(["/bin/sh", "-c", REMOVE, str(directory)], {"PATH": SYSTEM_PATH})
    if output.exit_code:
        log.warning("directory_not_removed", directory=str(directory), error=output.stderr)


@asynccontextmanager
async def scratch_directory(parent: Path) -> AsyncIterator[Path]:
    """A directory for one task. Those that dead processes left in `parent` go first."""
    with ExitStack() as held:
        with ExitStack() as claimed:
            # The parent's lock covers the moment when a new directory has no lock of its own.
            async with locked(parent):
                abandoned = _claim_abandoned(parent, claimed)
                directory = Path(tempfile.mkdtemp(dir=parent))
                _lock_if_free(directory, held)
            for leftover in abandoned:
                await remove(leftover)
        try:
            yield directory
        finally:
            await remove(directory)


def _claim_abandoned(parent: Path, claimed: ExitStack) -> list[Path]:
    abandoned = []
    for directory in parent.iterdir():
        # Its owner may be removing it at this moment.
        with suppress(FileNotFoundError, NotADirectoryError):
            if _lock_if_free(directory, claimed):
                abandoned.append(directory)
    return abandoned
