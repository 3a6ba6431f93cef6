"""Jobcard starts on an empty database or an old backup, and finds what it had published."""

import pytest
from sqlalchemy import select

from bot.ledger.tables import metadata
from tests.support.world import ONE_ATTEMPT

FAILS = "verify: grep -q 42 answer.txt\nchecks: {required: test}\nbudget: {attempts: 1}"


async def back_up(world, open_ledger):
    backup = await open_ledger()
    async with world.ledger.transaction() as source, backup.transaction() as target:
        for table in metadata.sorted_tables:
            rows = [row._asdict() for row in await source.execute(select(table))]
            for row in rows:
                row.pop("sequence", None)
            await target.store(table, rows, overwrite=False)
    return backup


async def what_people_see(world):
    (pull_request,) = await world.maintainer.pull_requests()
    runs = await world.maintainer.check_runs(pull_request["head"]["sha"])
    return {
        "branches": len(world.branches),
        "merged": bool(pull_request["merged_at"]),
        "draft": pull_request["draft"],
        "commits": len(await world.maintainer.every("pulls/2/commits")),
        "checks": sorted(run["name"] for run in runs),
        "card": (await world.card()).split("\n")[1],
        "replies": len(await world.replies()),
        "agent runs": len(world.tasks),
    }


@pytest.mark.parametrize("mishap", ["none", "webhooks dropped", "ledger deleted", "both"])
async def test_the_end_is_the_same_without_webhooks_and_without_the_ledger(world, mishap):
    await world.start()
    if mishap in ("webhooks dropped", "both"):
        world.faults.drop_webhooks(times=None)
    steps = [
        world.label_issue,
        lambda: world.say("/jobcard status"),
        world.report,
        lambda: world.maintainer.merge(2),
    ]
    for step in steps:
        await step()
        await world.wait(61)
        if mishap in ("ledger deleted", "both"):
            await world.lose_the_ledger()
    await world.wait(61)

    assert await what_people_see(world) == {
        "branches": 0,
        "merged": True,
        "draft": False,
        "commits": 1,
        "checks": ["Jobcard", "test"],
        "card": "### 🎉 Merged",
        "replies": 1,
        "agent runs": 1,
    }


async def test_a_branch_with_no_pull_request_yet_is_adopted(world):
    await world.start()
    outage = world.faults.fail("POST", "*/pulls", times=None)
    await world.label_issue()
    outage.cancel()
    await world.lose_the_ledger()
    await world.wait(61)

    assert (await world.pull_request())["head"]["sha"] == world.github.pushes[0].new
    assert len(world.tasks) == len(await world.cards()) == 1


@pytest.mark.parametrize("card", ["kept", "deleted"])
async def test_declined_work_is_not_redone(world, card):
    await world.start()
    await world.label_issue()
    await world.maintainer.close_pull_request(2)
    await world.maintainer.delete_branch(world.branches[0])
    await world.wait(11)
    if card == "deleted":
        await world.maintainer.delete_comment((await world.cards())[0]["id"])
    await world.lose_the_ledger()
    await world.wait(61)

    assert await world.standing() == ("cancelled", "declined")
    assert len(world.tasks) == len(await world.maintainer.pull_requests()) == 1
    assert len(await world.cards()) == (card == "kept")


async def test_failed_work_is_not_paid_for_again_and_keeps_its_card(world):
    await world.start(FAILS, "echo 0 > answer.txt")
    await world.label_issue()
    card = await world.card()
    await world.lose_the_ledger()
    await world.wait(61)

    assert await world.standing() == ("failed", "attempts_exhausted")
    assert len(world.tasks) == 1
    assert await world.card() == card


@pytest.mark.parametrize("ledger", ["empty", "old backup"])
@pytest.mark.parametrize("card", ["kept", "deleted"])
async def test_a_later_round_is_found_again(world, open_ledger, ledger, card):
    await world.start(FAILS, "echo 0 > answer.txt")
    await world.label_issue(world.process.worker)
    backup = await back_up(world, open_ledger)
    await world.settle()
    await world.restart(agent="echo 42 > answer.txt")
    await world.say("/jobcard retry")
    if card == "deleted":
        await world.maintainer.delete_comment((await world.cards())[0]["id"])
    await world.restart(backup if ledger == "old backup" else await open_ledger())
    await world.wait(61)
    await world.report()

    assert (await world.snapshot()).work.round == 2
    assert not (await world.pull_request())["draft"]
    assert len(world.branches) == 1
    assert len(world.tasks) == 2
    assert len(await world.cards()) <= 1


async def test_an_old_backups_intents_repeat_nothing(world, open_ledger):
    await world.start()
    await world.label_issue(world.process.publisher)
    backup = await back_up(world, open_ledger)
    await world.settle()
    await world.maintainer.close_pull_request(2)
    await world.maintainer.delete_branch(world.branches[0])
    await world.wait(61)
    await world.restart(backup)
    await world.process.publisher.step()
    await world.process.publisher.step()
    await world.wait(61)

    assert world.branches == []
    assert len(world.sent("POST", "/comments")) == len(await world.maintainer.pull_requests()) == 1
    assert await world.standing() == ("cancelled", "declined")


@pytest.mark.parametrize(
    ("end", "reason"), [("close_pull_request", "declined"), ("merge", "merged")]
)
async def test_a_retry_on_the_pull_request_is_not_obeyed_a_second_time(world, end, reason):
    await world.start(ONE_ATTEMPT, "echo 42 >> answer.txt")
    await world.label_issue()
    await world.report("failure")
    await world.say("/jobcard retry", on=2)
    await world.report()
    await world.wait(5)
    await getattr(world.maintainer, end)(2)
    await world.wait(11)
    await world.lose_the_ledger()
    await world.wait(61)

    assert (await world.standing())[1] == reason
    assert len(world.tasks) == 2
    assert len(await world.maintainer.pull_requests()) == 1


async def test_an_earlier_rounds_stop_does_not_end_the_present_one(world):
    await world.start()
    await world.label_issue()
    await world.say("/jobcard stop")
    await world.say("Use a constant.\n/jobcard retry", on=2)
    await world.maintainer.close_pull_request(2)
    await world.wait(11)
    assert "Use a constant." in world.tasks[1]
    await world.lose_the_ledger()
    await world.wait(61)
    assert await world.standing() == ("waiting", "checks")

    await world.say("/jobcard stop", on=2)
    await world.wait(61)
    assert await world.standing() == ("cancelled", "stopped")


async def test_a_card_whose_label_went_while_the_ledger_was_away_is_finished(world):
    await world.start()
    await world.label_issue(by=world.outsider)
    world.faults.drop_webhooks(times=None)
    await world.maintainer.unlabel(world.number, "jobcard")
    await world.lose_the_ledger()
    await world.wait(5)

    assert "The label was removed." in await world.card()


async def test_a_card_that_was_adopted_and_then_deleted_stays_deleted(world):
    await world.start()
    await world.label_issue()
    await world.lose_the_ledger()
    await world.wait(5)
    await world.maintainer.delete_comment((await world.cards())[0]["id"])
    await world.report()
    await world.wait(130)

    assert await world.cards() == []


async def test_a_card_that_was_written_over_is_adopted_and_not_doubled(world):
    await world.start()
    await world.label_issue()
    await world.maintainer.edit_comment((await world.cards())[0]["id"], "Tidied away.")
    await world.lose_the_ledger()
    await world.wait(5)

    (only,) = await world.bot_comments()
    assert "Waiting for checks" in only["body"]
