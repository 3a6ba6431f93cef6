import asyncio

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import delete, inspect, text, update
from sqlalchemy.exc import IntegrityError

from bot.domain.records import Event, IssueKey
from bot.ledger import events, tables
from bot.ledger.database import Ledger
from bot.ledger.schema import NewerLedgerError, alembic_config, migrate

KEY = IssueKey(1, 1)


async def on_connection(ledger, function):
    async with ledger.transaction() as tx:
        return await tx.connection.run_sync(function)


def differences(connection):
    return compare_metadata(MigrationContext.configure(connection), tables.metadata)


async def test_the_migrations_make_the_declared_schema_and_can_be_undone(open_ledger):
    ledger = await open_ledger()
    assert await on_connection(ledger, differences) == []

    await on_connection(ledger, lambda c: command.downgrade(alembic_config(c), "base"))
    assert await on_connection(ledger, lambda c: inspect(c).get_table_names()) == [
        "alembic_version"
    ]
    await migrate(ledger)
    assert await on_connection(ledger, differences) == []


async def test_processes_that_start_together_take_turns_to_migrate(new_database):
    url = new_database()
    ledgers = [Ledger(url) for _ in range(4)]
    await asyncio.gather(*map(migrate, ledgers))

    assert await on_connection(ledgers[0], differences) == []
    await asyncio.gather(*(ledger.close() for ledger in ledgers))


async def test_a_ledger_from_a_newer_release_is_refused(open_ledger):
    ledger = await open_ledger()
    async with ledger.transaction() as tx:
        await tx.execute(text("UPDATE alembic_version SET version_num = '9999'"))

    with pytest.raises(NewerLedgerError, match="format 9999"):
        await migrate(ledger)


async def test_the_log_takes_any_text_and_cannot_be_rewritten(open_ledger):
    ledger = await open_ledger()
    async with ledger.transaction() as tx:
        await events.append(tx, KEY, [Event("act", "someone", detail="é\0\udcff")])

    for statement in (update(tables.events).values(actor="another"), delete(tables.events)):
        with pytest.raises(IntegrityError, match="append-only"):
            async with ledger.transaction() as tx:
                await tx.execute(statement)
    async with ledger.transaction() as tx:
        (line,) = await events.history(tx, KEY)
    assert line.event.detail == "é\\x00\\udcff"


async def test_sqlite_syncs_every_commit(tmp_path):
    ledger = Ledger(tmp_path / "what? a 100% odd name.db")
    async with ledger.transaction() as tx:
        assert (await tx.execute(text("PRAGMA journal_mode"))).scalar() == "wal"
        assert (await tx.execute(text("PRAGMA synchronous"))).scalar() == 2
    await ledger.close()
    assert (tmp_path / "what? a 100% odd name.db").exists()
