"""Transactions, shared commits and notifications."""

import asyncio
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import bindparam, insert, select, text

from bot.domain.records import Event, IssueKey
from bot.ledger import events, issues, tables
from bot.ledger.database import Ledger, LedgerUnavailableError, Topic
from bot.ledger.postgresql import ServerClock
from bot.ledger.schema import migrate

ADD = insert(tables.deliveries)


async def add(ledger, name, then=None):
    async with ledger.transaction() as tx:
        await tx.run(ADD, delivery_id=name, event="issues", received_at=tx.now)
        if then:
            await then(tx)


async def stored(ledger):
    """Through another connection, which sees only what is committed."""
    async with ledger.reading() as tx:
        return sorted((await tx.execute(select(tables.deliveries.c.delivery_id))).scalars())


async def ring(ledger, topic):
    async with ledger.transaction() as tx:
        tx.topics.add(topic)


async def until_heard(sender, hearer):
    """A notification from before the hearer has connected is lost, so this one is repeated."""
    hearer.bells[Topic.SWEEP].clear()
    async with asyncio.timeout(30):
        while not hearer.bells[Topic.SWEEP].is_set():
            await ring(sender, Topic.SWEEP)
            await asyncio.sleep(0.02)


async def test_a_transaction_that_fails_or_is_cancelled_takes_no_other_with_it(open_ledger):
    ledger = await open_ledger()

    async def fail(_tx):
        raise KeyError

    async def be_cancelled(_tx):
        asyncio.current_task().cancel()
        await asyncio.sleep(0)

    async def add_and_check(name):
        await add(ledger, name)
        return name in await stored(ledger)

    outcomes = await asyncio.gather(
        add_and_check("first"),
        add(ledger, "failed", fail),
        add(ledger, "cancelled", be_cancelled),
        add_and_check("last"),
        return_exceptions=True,
    )

    assert [type(each) for each in outcomes[1:3]] == [KeyError, asyncio.CancelledError]
    assert outcomes[0] is outcomes[3] is True
    assert await stored(ledger) == ["first", "last"]


async def test_a_statement_built_once_keeps_foreign_text_and_a_mistake_is_no_outage(open_ledger):
    ledger = await open_ledger()
    this = select(tables.deliveries).where(tables.deliveries.c.delivery_id == bindparam("id"))
    await add(ledger, "nul \0")

    async with ledger.transaction() as tx:
        assert (await tx.run(this, id="nul \0")).one().delivery_id == "nul \\x00"
    with pytest.raises(Exception, match=r"(?i)unique") as caught:
        await add(ledger, "nul \0")
    assert not isinstance(caught.value, LedgerUnavailableError)


async def test_writes_that_are_held_back_keep_their_order_are_seen_and_are_undone(open_ledger):
    ledger, key = await open_ledger(), IssueKey(1, 1)
    balance = select(tables.accounts.c.tokens)

    async def write(tx, numbers):
        for number in numbers:
            await events.append(tx, key, [Event("act", "me", detail=f"${number}")] * 2)
            await tx.store_later(tables.accounts, [{"key": "a", "tokens": number, "micro_usd": 0}])

    async with ledger.transaction() as tx:
        await write(tx, [0, 1])
        assert (await tx.run(balance)).scalar() == 1
        await write(tx, [2])
        assert (await tx.execute(balance)).scalar() == 2
        await events.append(tx, key, [Event("act", "me", detail="many")] * 20)
        await write(tx, [3])
    with pytest.raises(KeyError):  # noqa: PT012
        async with ledger.transaction() as tx:
            await write(tx, [4, 5])
            raise KeyError

    async with ledger.transaction() as tx:
        assert (await tx.run(balance)).scalar() == 3
        logged = [line.event.detail for line in await events.history(tx, key)]
    assert logged == ["$0", "$0", "$1", "$1", "$2", "$2", *["many"] * 20, "$3", "$3"]


async def test_looks_are_claimed_in_batches_and_a_row_that_is_read_to_lock_stays_locked(postgres):
    ledger = Ledger(url := postgres.create_database())
    await migrate(ledger)
    async with ledger.transaction() as tx:
        await issues.wake(tx, [IssueKey(1, number) for number in range(6)])

    async with ledger.transaction() as holder, ledger.transaction() as tx:
        await issues.lock_shared(holder, IssueKey(1, 0))
        batches = [await issues.claim_looks(tx, 60, 3) for _ in range(3)]

    assert [{look.key.number for look in each} for each in batches] == [{1, 2, 3}, {4, 5}, set()]
    await ledger.close()
    postgres.drop_database(url)


def test_the_servers_clock_is_followed_but_a_slow_answer_does_not_turn_it_back(monkeypatch):
    monkeypatch.setattr("bot.ledger.postgresql._uptime", lambda: 100)
    clock, seen = ServerClock(), []
    # The first reading, one that took half a minute to arrive, and a clock set on and then back.
    for reading in ((1_010, 9, 10), (1_020, 20, 50), (2_060, 59, 60), (1_070, 70, 71)):
        clock.correct(*reading)
        seen.append(clock.now())
    assert seen == [1_100, 1_100, 2_100, 1_100]


async def test_on_sqlite_a_failed_commit_fails_all_who_shared_it(tmp_path):
    ledger = Ledger(tmp_path / "ledger.db")
    await migrate(ledger)

    async def spoil_the_commit(tx):
        await tx.execute(text("CREATE TABLE one (id PRIMARY KEY)"))
        await tx.execute(text("CREATE TABLE two (id REFERENCES one DEFERRABLE INITIALLY DEFERRED)"))
        await tx.execute(text("INSERT INTO two VALUES (1)"))

    outcomes = await asyncio.gather(
        add(ledger, "innocent"), add(ledger, "spoiler", spoil_the_commit), return_exceptions=True
    )
    await add(ledger, "later")

    assert all(isinstance(each, sqlite3.Error) for each in outcomes)
    assert await stored(ledger) == ["later"]
    await ledger.close()


async def test_on_sqlite_waiting_for_another_writer_holds_up_nothing_else(tmp_path):
    ledger = Ledger(tmp_path / "ledger.db")
    await migrate(ledger)
    with closing(sqlite3.connect(tmp_path / "ledger.db", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        waiting = asyncio.create_task(add(ledger, "patient"))
        assert await stored(ledger) == []
        assert not waiting.done()

    await waiting
    assert await stored(ledger) == ["patient"]
    await ledger.close()


async def test_a_commit_wakes_other_processes_before_and_after_a_restart(postgres):
    url = postgres.create_database()
    web, worker, command = Ledger(url), Ledger(url), Ledger(url)
    await migrate(worker)
    await until_heard(web, worker)

    with pytest.raises(KeyError):  # noqa: PT012
        async with web.transaction() as tx:
            tx.topics.add(Topic.EFFECT)
            raise KeyError
    await ring(web, Topic.ATTEMPT)
    await asyncio.wait_for(worker.bells[Topic.ATTEMPT].wait(), 30)
    assert not worker.bells[Topic.EFFECT].is_set()

    await asyncio.to_thread(postgres.restart)
    await add(web, "on the first try")
    await until_heard(web, worker)

    await ring(command, Topic.LOOK)
    await command.close()
    await asyncio.wait_for(worker.bells[Topic.LOOK].wait(), 30)
    await asyncio.gather(web.close(), worker.close())
    postgres.drop_database(url)
