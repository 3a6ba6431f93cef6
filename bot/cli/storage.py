"""Opens the ledger that the settings name."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from bot.cli.errors import UsageError
from bot.cli.settings import LedgerSettings
from bot.ledger.database import Ledger, LedgerUnavailableError
from bot.ledger.schema import NewerLedgerError, NoLedgerError, migrate

_FILE = "ledger.db"


def data_dir(settings: LedgerSettings) -> Path:
    try:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"JOBCARD_DATA_DIR cannot be used: {error}") from error
    return settings.data_dir.absolute()


@asynccontextmanager
async def open_ledger(
    settings: LedgerSettings, *, must_exist: bool = False, migrates: bool = True
) -> AsyncIterator[Ledger]:
    """`must_exist` is for commands that would seem to succeed on a stray new ledger."""
    try:
        if must_exist and not settings.database_url and not (settings.data_dir / _FILE).exists():
            raise _no_ledger(settings)
        ledger = Ledger(_address(settings))
    except (ValueError, OSError) as error:
        raise UsageError(str(error)) from error
    try:
        if migrates:
            await migrate(ledger, must_exist=must_exist)
        yield ledger
    except NoLedgerError:
        raise _no_ledger(settings) from None
    except NewerLedgerError as error:
        raise UsageError(str(error)) from error
    except LedgerUnavailableError as error:
        raise UsageError(f"the ledger is unavailable: {error}") from error
    finally:
        await ledger.close()


def _no_ledger(settings: LedgerSettings) -> UsageError:
    place = "at DATABASE_URL" if settings.database_url else f"in {settings.data_dir}"
    return UsageError(
        f"there is no ledger {place}; set JOBCARD_DATA_DIR or DATABASE_URL as for `jobcard serve`"
    )


def _address(settings: LedgerSettings) -> str | Path:
    if settings.database_url:
        return settings.database_url.get_secret_value()
    path = data_dir(settings) / _FILE
    # It holds private code. SQLite gives its other files the same mode.
    if not path.exists():
        path.touch(mode=0o600)
    return path
