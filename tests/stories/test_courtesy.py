import asyncio

import pytest

from bot.services.scheduler import Scheduler
from tests.support.world import CONFIG, DILIGENT

ONE_PLACE = f"{CONFIG}max_open_pull_requests: 1\n"


async def propose_a_fix(world, body=None):
    await world.maintainer.create_branch("mine")
    await world.maintainer.commit_file("answer.txt", "42!\n", branch="mine")
    body = body or f"Fixes #{world.number}"
    return (await world.maintainer.open_pull_request("mine", "My fix", body))["number"]


@pytest.mark.parametrize("then", ["closed", "retry"])
async def test_it_stands_down_for_a_persons_pull_request_until_that_is_settled(world, then):
    await world.start()
    await world.file_issue()
    theirs = await propose_a_fix(world)
    await world.maintainer.label(world.number, "jobcard")
    await world.wait(130)
    assert f"#{theirs} already closes this issue" in await world.card()
    assert world.tasks == world.branches == []

    if then == "closed":
        await world.maintainer.close_pull_request(theirs)
    else:
        await world.say("/jobcard retry")
    await world.wait(130)
    assert len(world.branches) == len(world.tasks) == 1


async def test_a_change_is_kept_back_for_a_pull_request_that_opens_while_it_is_made(world):
    async def propose_and_be_seen():
        await propose_a_fix(world)
        await world.wait(61, world.process.worker)

    await world.start(ONE_PLACE, lease_seconds=600)
    world.while_agent_works = propose_and_be_seen
    await world.label_issue()
    assert (await world.causes(), world.branches) == (["accepted"], [])

    # Another issue takes the place that it gave up.
    await world.label_issue()
    await world.maintainer.close_pull_request(2)
    await world.wait(130)
    assert sorted(each.reason for each in await world.all_work()) == ["checks", "pull_request_cap"]

    await world.say("/jobcard stop")

    assert len(world.branches) == len(world.tasks) == 2


async def test_a_pull_request_that_only_mentions_the_issue_stops_nothing(world):
    await world.start()
    await world.file_issue()
    await propose_a_fix(world, "See #1")
    await world.maintainer.label(world.number, "jobcard")
    await world.settle()

    assert len(world.branches) == 1


async def test_past_the_cap_an_issue_costs_nothing_until_a_pull_request_is_merged(world):
    await world.start(ONE_PLACE, "echo 42 >> answer.txt")
    await world.reach_review()
    await world.label_issue()
    await world.wait(130)
    assert "max_open_pull_requests" in await world.card()
    assert len(world.tasks) == 1

    await world.maintainer.merge(2)
    await world.wait(130)
    assert await world.standing() == ("waiting", "checks")
    assert len(await world.maintainer.pull_requests("open")) == 1


async def test_two_issues_that_race_for_the_last_place_do_not_both_get_it(world, monkeypatch):
    await world.start(ONE_PLACE)
    for _ in range(2):
        await world.maintainer.label(await world.file_issue(), "jobcard")
    schedulers = [world.process.scheduler, (await world.new_process()).scheduler]
    await world.settle(*schedulers)
    both_saw_it_free, decide = asyncio.Barrier(2), Scheduler._decide

    async def decide_and_wait(*arguments):
        decision = await decide(*arguments)
        assert decision.places
        await both_saw_it_free.wait()
        return decision

    with monkeypatch.context() as patch:
        patch.setattr(Scheduler, "_decide", decide_and_wait)
        await asyncio.wait_for(asyncio.gather(*(each.step() for each in schedulers)), 60)
    await world.wait(130)

    assert sorted(each.reason for each in await world.all_work()) == ["checks", "pull_request_cap"]
    assert len(world.tasks) == 1


async def test_work_that_waits_for_an_answer_gives_up_its_place_and_queues_for_it_again(world):
    asks = """echo '{"outcome": "blocked", "question": "Which?"}' > $JOBCARD_REPORT_FILE"""
    await world.start(
        ONE_PLACE, f"if grep -q Vague $JOBCARD_TASK_FILE; then {asks}; fi\n{DILIGENT}"
    )
    await world.label_issue(title="Vague")
    await world.label_issue()
    assert len(world.branches) == 1

    world.number = 1
    await world.say("That one.")
    assert (await world.standing())[1] == "pull_request_cap"


async def test_every_commit_is_signed_off_where_that_is_configured(world):
    await world.start(f"{CONFIG}sign_off: true", DILIGENT)
    await world.label_issue()
    await world.report("failure")
    await world.maintainer.commit_file("answer.txt", "40\n")
    await world.wait(130)

    commits = [each["commit"] for each in await world.commits()]
    assert len(commits) == 3
    for commit in commits:
        trailer = "Signed-off-by: {name} <{email}>".format_map(commit["author"])
        assert commit["message"].rstrip().endswith(f"\n\n{trailer}")


async def test_the_branch_is_deleted_after_the_merge_but_not_once_a_person_restores_it(world):
    await world.start()
    head = (await world.reach_review())["head"]
    await world.maintainer.merge(2, "squash")
    await world.wait(30)
    assert world.branches == []

    await world.maintainer.create_branch(head["ref"], head["sha"])
    await world.wait(130)
    await world.lose_the_ledger()
    await world.say("/jobcard status")
    await world.wait(130)
    assert world.branches == [head["ref"]]


@pytest.mark.parametrize("use", ["late_commit", "stacked_pull_request"])
async def test_a_merged_branch_that_someone_still_uses_is_kept(world, use):
    await world.start()
    branch = (await world.reach_review())["head"]["ref"]
    await world.maintainer.merge(2)
    if use == "late_commit":
        await world.settle(world.process.publisher)
        await world.push("notes.txt", "mine\n")
    else:
        await world.maintainer.create_branch("mine", world.head)
        await world.maintainer.commit_file("notes.txt", "mine\n", branch="mine")
        await world.maintainer.open_pull_request("mine", "On top", base=branch)
    await world.wait(130)

    assert await world.standing() == ("completed", "merged")
    assert world.branches == [branch]
