"""Brings a ledger to this release's schema."""

from functools import partial
from importlib.resources import files
from typing import Literal

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, text

from bot.ledger.database import Ledger

Standing = Literal["empty", "older", "current"]

_MIGRATION_LOCK = 0x6A6F6263617264


class NewerLedgerError(Exception):
    pass


class NoLedgerError(Exception):
    pass


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(files("migrations")).replace("%", "%%"))
    return config


async def migrate(ledger: Ledger, *, must_exist: bool = False) -> None:
    """In one transaction: a failure leaves the ledger as it was, and racers take turns."""
    async with ledger.transaction() as tx:
        await tx.connection.run_sync(partial(_upgrade, must_exist=must_exist))


async def standing(ledger: Ledger) -> Standing:
    """Changes nothing. Raises NewerLedgerError."""
    async with ledger.reading() as tx:
        return await tx.connection.run_sync(_standing)


def _upgrade(connection: Connection, must_exist: bool) -> None:
    if connection.dialect.name == "postgresql":
        connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": _MIGRATION_LOCK})
    found = _standing(connection)
    if found == "empty" and must_exist:
        raise NoLedgerError
    if found != "current":
        command.upgrade(alembic_config(connection), "head")


def _standing(connection: Connection) -> Standing:
    scripts = ScriptDirectory.from_config(alembic_config(connection))
    known = [each.revision for each in scripts.walk_revisions()]
    current = MigrationContext.configure(connection).get_current_revision()
    if current is None:
        return "empty"
    if current not in known:
        raise NewerLedgerError(
            f"the ledger has format {current}, from a newer Jobcard, and this one knows up to "
            f"{known[0]}; upgrade this one, or restore a backup from before the upgrade"
        )
    return "current" if current == known[0] else "older"
