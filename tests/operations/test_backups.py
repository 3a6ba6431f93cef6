import asyncio
import gzip
import json
import sqlite3
from itertools import count

import pytest
from sqlalchemy import select

from bot.cli.backups import write_backup
from bot.domain.hints import Delivery
from bot.domain.invariants import violations
from bot.domain.records import Event
from bot.ledger import copying, deliveries, dossiers, events, tables
from bot.web.dashboard import sessions


async def contents(ledger):
    async with ledger.reading() as tx:
        return {
            name: sorted(map(repr, await tx.execute(select(table))))
            for name, table in tables.metadata.tables.items()
        }


async def test_a_backup_taken_under_load_restores_whole(
    world, command, new_database, open_ledger, postgres, tmp_path, monkeypatch
):
    await world.start()
    for _ in range(3):
        await world.maintainer.label(await world.file_issue(), "jobcard")
    await world.settle(world.process.worker)
    await world.process.worker.step()
    before = await contents(world.ledger)
    async with world.ledger.transaction() as tx:
        await sessions.start(tx, sessions.Session("maintainer", "left out of the backup"))
    pages, guids = copying._pages, count()

    async def pages_under_load(tx, table):
        """After each page that the backup reads, the App moves on and a webhook arrives."""
        async for page in pages(tx, table):
            yield page
            await asyncio.gather(*(service.step() for service in world.process.services))
            async with world.ledger.transaction() as writing:
                await deliveries.record(writing, [Delivery(f"load-{next(guids)}", "ping", None)])

    monkeypatch.setattr(copying, "_ROWS_AT_ONCE", 4)
    with monkeypatch.context() as patch:
        patch.setattr(copying, "_pages", pages_under_load)
        await write_backup(await open_ledger(new_database.urls[0]), tmp_path / "backup")
    assert len(before["attempts"]) == 1
    assert len((await contents(world.ledger))["attempts"]) == 3

    is_sqlite = new_database.urls[0].startswith("sqlite")
    other_kind = postgres.create_database() if is_sqlite else f"sqlite:///{tmp_path}/other.db"
    for url in (other_kind, new_database()):
        code, output, _ = await command("restore", tmp_path / "backup", "--json", database=url)
        restored = await open_ledger(url)
        assert (code, json.loads(output)["rows"]["work"]) == (0, 3)
        assert await contents(restored) == before
        async with restored.transaction() as tx:
            assert [violations(each) for each in await dossiers.load_all(tx)] == [[], [], []]
            await events.append(tx, world.key, [Event("act", "operator", "ignored")])

    await world.restart(restored)
    await world.wait(61)
    assert [work.reason for work in await world.all_work()] == ["checks"] * 3
    assert len(await world.maintainer.pull_requests()) == 3


async def test_a_backup_is_private_and_overwrites_nothing(command, tmp_path):
    file = tmp_path / "backups" / "monday"
    assert "there is no ledger in" in (await command("backup", file))[2]
    await command("migrate")
    assert "No such file or directory" in (await command("backup", file))[2]
    file.parent.mkdir()

    assert (await command("backup", file))[0] == 0
    assert file.stat().st_mode & 0o777 == 0o600
    taken = file.read_bytes()
    await command("pause")
    code, _, errors = await command("backup", file)
    assert (code, "overwrites nothing" in errors) == (1, True)
    assert (file.read_bytes(), list(file.parent.iterdir())) == (taken, [file])


async def test_a_restore_leaves_a_ledger_in_use_alone(command, new_database, tmp_path):
    url = new_database()
    await command("migrate")
    await command("backup", tmp_path / "backup")
    await command("migrate", database=url)
    await command("pause", database=url)

    code, _, errors = await command("restore", tmp_path / "backup", database=url)
    assert (code, "already holds records" in errors) == (1, True)
    assert "Paused" in (await command("status", database=url))[1]


def altered(backup, statement):
    plain = backup.with_name("plain")
    plain.write_bytes(gzip.decompress(backup.read_bytes()))
    database = sqlite3.connect(plain, isolation_level=None)
    database.execute(statement)
    database.close()
    return gzip.compress(plain.read_bytes())


async def test_what_is_not_a_whole_backup_is_refused_and_restores_nothing(command, tmp_path):
    good, bad, data = tmp_path / "good", tmp_path / "bad", tmp_path / "new"
    await command("migrate")
    await command("backup", good)
    whole = good.read_bytes()
    for content, message in (
        (whole[:-9], "is damaged"),
        (whole[:-6] + bytes([whole[-6] ^ 1]) + whole[-5:], "is damaged"),
        (b"Dear diary", "is not a backup"),
        (b"", "is not a backup"),
        (altered(good, "DROP TABLE alembic_version"), "is not a backup"),
        (altered(good, "UPDATE alembic_version SET version_num = '9'"), "from a newer Jobcard"),
    ):
        bad.write_bytes(content)
        code, _, errors = await command("restore", bad, JOBCARD_DATA_DIR=str(data))
        assert (code, message in errors, list(data.iterdir())) == (1, True, [])


async def test_a_reader_can_write_nothing(open_ledger):
    ledger = await open_ledger()
    with pytest.raises(Exception, match=r"read-?only"):
        async with ledger.reading() as tx:
            await deliveries.record(tx, [Delivery("guid", "ping", None)])
