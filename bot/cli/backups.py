"""`jobcard backup` and `jobcard restore`.

A backup is a SQLite ledger in gzip, whose checksum shows up any damage.
"""

import gzip
import json
import os
import shutil
import zlib
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.cli.errors import UsageError
from bot.cli.files import flush
from bot.cli.settings import LedgerSettings, load
from bot.cli.storage import data_dir, existing_ledger, open_ledger
from bot.domain.wording.amounts import counted
from bot.ledger import copying, schema
from bot.ledger.database import Ledger, LedgerUnavailableError

_SQLITE_HEADER = b"SQLite format 3\0"
# Packs and transcripts are compressed already.
_COMPRESSION = 1


async def backup(file: Path, as_json: bool) -> None:
    async with existing_ledger() as ledger:
        counts = await write_backup(ledger, file)
    _report(f"Backed up to {file}", file, counts, as_json)


async def restore(file: Path, as_json: bool) -> None:
    settings = load(LedgerSettings)
    async with _opened(file, data_dir(settings)) as source, open_ledger(settings) as ledger:
        try:
            counts = await copying.copy(source, ledger)
        except copying.NotEmptyError:
            raise UsageError(
                "the ledger already holds records, and nothing was changed; "
                "restore into a new JOBCARD_DATA_DIR or an empty database"
            ) from None
    _report(f"Restored from {file}", file, counts, as_json)


async def write_backup(ledger: Ledger, file: Path) -> dict[str, int]:
    is_taken = UsageError(f"{file} exists, and a backup overwrites nothing; choose another name")
    if os.path.lexists(file):
        raise is_taken
    try:
        with _scratch(file.parent) as scratch:
            copy = Ledger(scratch / "ledger.db")
            try:
                await schema.migrate(copy)
                counts = await copying.copy(ledger, copy)
            finally:
                await copy.close()
            _compress(scratch / "ledger.db", scratch / "backup")
            # Takes the name, or fails. A hard link would do both steps, where there are any.
            file.touch(mode=0o600, exist_ok=False)
            (scratch / "backup").replace(file)
        flush(file.parent)
    except LedgerUnavailableError as error:
        raise UsageError(f"the backup failed, and {file} was not written: {error}") from error
    except FileExistsError:
        raise is_taken from None
    except OSError as error:
        raise UsageError(f"{file} cannot be written: {error.strerror}") from error
    return counts


@asynccontextmanager
async def _opened(file: Path, directory: Path) -> AsyncIterator[Ledger]:
    """The backup's ledger, unpacked under `directory` and brought to this release's format."""
    with _scratch(directory) as scratch:
        _decompress(file, scratch / "ledger.db")
        ledger = Ledger(scratch / "ledger.db")
        try:
            try:
                await schema.migrate(ledger, must_exist=True)
            except schema.NewerLedgerError as error:
                raise UsageError(f"{file}: {error}") from error
            except (schema.NoLedgerError, LedgerUnavailableError) as error:
                raise UsageError(f"{file} is not a backup of a ledger") from error
            yield ledger
        finally:
            await ledger.close()


@contextmanager
def _scratch(parent: Path) -> Iterator[Path]:
    with TemporaryDirectory(prefix=".jobcard-backup-", dir=parent) as name:
        yield Path(name)


def _compress(source: Path, target: Path) -> None:
    target.touch(mode=0o600)
    with source.open("rb") as plain, gzip.open(target, "wb", _COMPRESSION) as packed:
        shutil.copyfileobj(plain, packed)
    flush(target)


def _decompress(source: Path, target: Path) -> None:
    try:
        with gzip.open(source) as packed, target.open("wb") as plain:
            if packed.read(len(_SQLITE_HEADER)) != _SQLITE_HEADER:
                raise UsageError(f"{source} is not a backup of a ledger")
            plain.write(_SQLITE_HEADER)
            shutil.copyfileobj(packed, plain)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UsageError(f"{source} is damaged, or is not a backup: {error}") from error
    except OSError as error:
        raise UsageError(f"{source} cannot be unpacked: {error}") from error


def _report(done: str, file: Path, counts: dict[str, int], as_json: bool) -> None:
    if as_json:
        print(json.dumps({"file": str(file), "bytes": file.stat().st_size, "rows": counts}))
    else:
        print(f"{done}: {counted(counts['work'], 'work item')}, {sum(counts.values()):,} rows.")
