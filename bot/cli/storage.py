"""Opens the ledger that the settings name."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from bot.cli.errors import UsageError
from bot.cli.settings import LedgerSettings, load
from bot.ledger.database import Ledger, LedgerUnavailableError
from bot.ledger.schema import NewerLedgerError, migrate, standing

_FILE = "ledger.db"


class MissingLedgerError(UsageError):
    pass


def data_dir(settings: LedgerSettings) -> Path:
    try:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"JOBCARD_DATA_DIR cannot be used: {error}") from error
    return settings.data_dir.absolute()


@asynccontextmanager
async def open_ledger(settings: LedgerSettings, *, migrates: bool = True) -> AsyncIterator[Ledger]:
    """Creates it if there is none."""
    try:
        ledger = Ledger(_address(settings))
    except (ValueError, OSError) as error:
        raise UsageError(str(error)) from error
    try:
        if migrates:
            await migrate(ledger)
        yield ledger
    except NewerLedgerError as error:
        raise UsageError(str(error)) from error
    except LedgerUnavailableError as error:
        raise UsageError(f"the ledger is unavailable: {error}") from error
    finally:
        await ledger.close()


@asynccontextmanager
async def existing_ledger() -> AsyncIterator[Ledger]:
    """It makes none, which a backup could later take for the real one, and migrates none."""
    settings = load(LedgerSettings)
    place = "at DATABASE_URL" if settings.database_url else f"in {settings.data_dir}"
    is_missing = MissingLedgerError(
        f"there is no ledger {place}; set JOBCARD_DATA_DIR or DATABASE_URL as for `jobcard serve`"
    )
    try:
        if not settings.database_url and not (settings.data_dir / _FILE).exists():
            raise is_missing
    except OSError as error:
        raise UsageError(f"JOBCARD_DATA_DIR cannot be used: {error}") from error
    async with open_ledger(settings, migrates=False) as ledger:
        found = await standing(ledger)
        if found == "empty":
            raise is_missing
        if found == "older":
            raise UsageError(
                "the ledger has an older format; back it up with the release that wrote it, "
                "stop that release, and run `jobcard migrate`"
            )
        yield ledger


def _address(settings: LedgerSettings) -> str | Path:
    if settings.database_url:
        return settings.database_url.get_secret_value()
    path = data_dir(settings) / _FILE
    # It holds private code. SQLite gives its other files the same mode.
    if not path.exists():
        path.touch(mode=0o600)
    return path
