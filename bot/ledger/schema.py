"""Brings a ledger to this release's schema."""

from functools import partial
from importlib.resources import files

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, text

from bot.ledger.database import Ledger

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


def _upgrade(connection: Connection, must_exist: bool) -> None:
    if connection.dialect.name == "postgresql":
        connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": _MIGRATION_LOCK})
    config = alembic_config(connection)
    known = [each.revision for each in ScriptDirectory.from_config(config).walk_revisions()]
    current = MigrationContext.configure(connection).get_current_revision()
    if current is None and must_exist:
        raise NoLedgerError
    if current is not None and current not in known:
        raise NewerLedgerError(
            f"the ledger has format {current}, from a newer Jobcard; upgrade this one to open it"
        )
    if current != known[0]:
        command.upgrade(config, "head")
