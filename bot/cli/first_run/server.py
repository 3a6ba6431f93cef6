"""The first run of `jobcard serve`, when there is no App yet."""

import asyncio
import fcntl
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager
from pathlib import Path

import structlog

from adapters.github.transport import HttpTransport
from bot.cli import stored
from bot.cli.errors import UsageError
from bot.cli.first_run.installer import NOTES_FILE, LocalInstaller, NotesFile
from bot.cli.listening import serving, url_of
from bot.cli.settings import ServerSettings
from bot.cli.storage import data_dir, open_ledger
from bot.ledger import repositories
from bot.ledger.database import Ledger
from bot.ledger.waiting import wait_at_most
from bot.web.setup.app import SetupSite

log = structlog.get_logger()

# Long enough for an exchange with GitHub to end, and its answer to be stored.
_SHUTDOWN_SECONDS = 25
_WORKER_POLL_SECONDS = 0.5


def needs_setup(folder: Path) -> bool:
    """There is no App, or set-up has stored one and not finished."""
    if not stored.names_an_app(folder):
        return True
    is_ours = "app_id" in stored.read(folder / stored.SETTINGS_FILE)
    return is_ours and "app_id" not in stored.environment() and (folder / NOTES_FILE).exists()


async def set_up(settings: ServerSettings, listener: socket.socket, stop: asyncio.Event) -> None:
    """Returns when it has finished or `stop` is set. Browsers then wait in the listener's queue."""
    folder = data_dir(settings)
    async with AsyncExitStack() as stack:
        stack.enter_context(_alone_in(folder))
        # The process that held the lock may have just finished.
        if not needs_setup(folder):
            return
        ledger = await stack.enter_async_context(open_ledger(settings))
        if not stored.names_an_app(folder):
            await _require_unused(ledger, folder)
        transport = HttpTransport()
        stack.push_async_callback(transport.close)
        site = SetupSite(LocalInstaller(settings, folder, ledger, transport), NotesFile(folder))
        await stack.enter_async_context(
            serving(site.build_app(), listener.dup(), _SHUTDOWN_SECONDS)
        )
        # Printed, since the log may go to a collector, and has secrets removed.
        print(
            "Jobcard is not set up yet. Open this link, which works once:\n\n"
            f"    {_address(settings, listener)}{site.link}\n",
            file=sys.stderr,
            flush=True,
        )
        ends = [asyncio.create_task(event.wait()) for event in (stop, site.finished)]
        await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        for end in ends:
            end.cancel()


async def wait_for_setup(folder: Path, stop: asyncio.Event) -> None:
    """For a worker, which has no pages, beside a web process with the same data folder."""
    log.warning("no App is configured; waiting for a web process's set-up", data_dir=str(folder))
    while needs_setup(folder) and not stop.is_set():
        await wait_at_most(stop, _WORKER_POLL_SECONDS)


def _address(settings: ServerSettings, listener: socket.socket) -> str:
    """Where to send a browser."""
    if settings.public_url:
        return settings.public_url.rstrip("/")
    if settings.host in ("0.0.0.0", "::"):
        return f"http://127.0.0.1:{listener.getsockname()[1]}"
    return url_of(settings, listener)


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UsageError(f"another `jobcard serve` is running set-up in {folder}") from None
        yield
    finally:
        os.close(descriptor)


async def _require_unused(ledger: Ledger, folder: Path) -> None:
    """A second App would not know the first one's cards and pull requests as its own."""
    async with ledger.reading() as tx:
        if await repositories.sweep_marks(tx):
            raise UsageError(
                "this ledger has served an App, but no App is configured: set JOBCARD_APP_ID, "
                "JOBCARD_PRIVATE_KEY_FILE and JOBCARD_WEBHOOK_SECRET, or put back "
                f"{folder / stored.SETTINGS_FILE}\nfor a new App, use a new ledger"
            )
