import json

from sqlalchemy import select

from bot.domain.lifecycles import Reason
from bot.domain.records import IssueKey, Work
from bot.ledger import tables, works
from bot.services import janitor
from bot.services.janitor import Janitor
from tests.support.world import BOT

DAY = 86_400
CONFIG = "verify: cat answer.txt; grep -q 42 answer.txt\nbudget: {attempts: 2}\n"
AGENT = (
    'echo Trying; (grep -q Easy "$JOBCARD_TASK_FILE" && echo 42 || date +x%N | tr 4 5) > answer.txt'
)
KEPT = (tables.acts, tables.effects, tables.events, tables.input_states, tables.accounts)


async def rows(world, table):
    async with world.ledger.reading() as tx:
        return (await tx.execute(select(table).order_by(*table.primary_key))).all()


async def tidy(world):
    steps = 0
    while await Janitor(world.ledger, retention_days=90).step():
        steps += 1
    return steps


def writes(world):
    sent = (each for each in world.github.exchanges if each.actor == BOT and each.method != "GET")
    return [each.path for each in sent if not each.path.endswith(("/access_tokens", "/graphql"))]


async def test_retention_drops_the_bulk_of_old_work_and_nothing_is_redone(
    world, command, new_database, monkeypatch
):
    await world.start(CONFIG, AGENT)
    await world.label_issue(title="Easy", by=world.outsider)
    waiting = await world.snapshot()
    await world.label_issue()
    await world.wait(10)
    assert await world.standing() == ("failed", "attempts_exhausted")
    card, kept = await world.card(), [await rows(world, table) for table in KEPT]
    delivered = len(await rows(world, tables.deliveries))
    assert await tidy(world) == 0

    monkeypatch.setattr(janitor, "_DELIVERIES_AT_ONCE", 1)
    world.clock.now += 89 * DAY
    assert await tidy(world) == delivered > 1
    world.clock.now += 2 * DAY
    assert await tidy(world) == 1

    assert await rows(world, tables.deliveries) == []
    assert [await rows(world, table) for table in KEPT] == kept
    (transcript,) = await rows(world, tables.transcripts)
    assert transcript.attempt_id == waiting.attempts[0].attempt_id
    whole = {each.work_id for each in await rows(world, tables.artifacts) if each.pack or each.diff}
    assert whole == {waiting.work.work_id}
    failed = await world.snapshot()
    assert [bool(each.output) for each in failed.attempts] == [False, True]
    assert not any(each.output for each in failed.verifications)

    written, asked = writes(world), len(world.tasks)
    for delivery in list(world.github.deliveries):
        assert await world.github.redeliver(delivery) == 202
    await world.settle()
    async with world.ledger.transaction() as tx:
        await tx.execute(tables.repositories.update().values(swept_to=None))
    await world.restart()
    await world.wait(61)
    assert (writes(world), len(world.tasks), await world.card()) == (written, asked, card)

    database = new_database.urls[0]
    assert "no longer kept" in (await command("diff", "demo/project#2", database=database))[2]
    code, audit, _ = await command("audit", "demo/project#2", "--json", database=database)
    assert (code, json.loads(audit)["violations"]) == (0, [])
    await world.say(f"/jobcard approve {waiting.attempts[0].artifact_version}", on=1)
    assert len(world.branches) == 1


async def test_old_work_is_left_whole_while_its_issue_has_live_work(open_ledger):
    ledger = await open_ledger()

    async def store(kind, reason):
        work = Work(kind, kind, 1, "branch", "jobcard", "ask", "maintainer", reason, 0)
        async with ledger.transaction() as tx:
            await works.store(tx, IssueKey(1, 1, kind), [work])

    await store("fix", Reason.MERGED)
    await store("backport:v1", Reason.QUEUED)
    assert not await Janitor(ledger, retention_days=90).step()
    await store("backport:v1", Reason.STOPPED)
    assert await Janitor(ledger, retention_days=90).step()
