"""Other people keep committing to the base, before and after the pull request opens."""

import pytest

from bot.domain.policy import moving_base
from tests.support.world import (
    CONFIG,
    DILIGENT,
    GIVES_UP_ON_CONFLICTS,
    ONE_ATTEMPT,
    WORKFLOW,
)

(CI_FILE,) = WORKFLOW


def parents(commit):
    return [each["sha"] for each in commit["parents"]]


def commits_meanwhile(world, path, content):
    world.while_agent_works = lambda: world.maintainer.commit_file(path, content)


async def test_a_change_is_replayed_on_a_moved_base_and_verified_there_with_no_agent(world):
    await world.start(ONE_ATTEMPT)
    commits_meanwhile(world, "other.txt", "x\n")
    await world.label_issue()

    base, (commit,) = world.repository.tip("main"), await world.commits()
    assert parents(commit) == [base]
    assert f"`{commit['sha']}`, verified while the base was at `{base[:7]}`" in await world.body()
    assert "Fixed the answer." in await world.body()
    assert await world.causes() == ["accepted"] * 2
    assert len(world.tasks) == 1


async def test_a_base_that_never_rests_does_not_starve_the_change(world):
    await world.start()
    worker, bases = world.process.worker, []
    await world.label_issue(worker)
    for number in range(moving_base.MAX_REPLAYS + 1):
        bases.append(world.repository.tip("main"))
        await worker.step()
        await world.maintainer.commit_file("other.txt", f"{number}\n")
        await world.settle(worker)

    (commit,) = await world.commits()
    assert parents(commit) == bases[-1:]
    assert f"the base was at `{bases[-1][:7]}`" in await world.body()


@pytest.mark.parametrize(
    ("path", "told"),
    [("answer.txt", "Resolve the conflicts"), ("rule.txt", "As combined, it fails")],
)
async def test_a_replay_that_conflicts_or_fails_goes_to_the_agent_at_no_cost_in_attempts(
    world, path, told
):
    config = "verify: grep -qf rule.txt answer.txt\nbudget: {attempts: 1}"
    await world.start(config, DILIGENT, {"rule.txt": "42\n"})
    commits_meanwhile(world, path, "theirs\n")
    await world.label_issue()

    assert told in world.tasks[1]
    assert await world.read("answer.txt") == "42, with theirs\n"
    assert [parents(each) for each in await world.commits()] == [[world.repository.tip("main")]]


async def test_a_change_that_the_base_got_meanwhile_opens_nothing_and_says_why(world):
    await world.start()
    commits_meanwhile(world, "answer.txt", "42\n")
    await world.label_issue()

    assert world.branches == []
    assert "has the change already" in await world.card()


async def test_the_commit_that_a_maintainer_is_reading_is_the_one_that_is_pushed(world):
    await world.start()
    await world.label_issue(by=world.outsider)
    shown = (await world.snapshot()).work.detail
    await world.maintainer.commit_file("other.txt", "x\n")
    await world.wait(130)
    await world.say(f"/jobcard approve {shown}")

    assert world.head == shown


async def test_a_conflict_is_resolved_in_a_merge_and_upstream_counts_toward_no_limit(world):
    await world.start(f"{CONFIG}protected: [docs/]\nbudget: {{attempts: 1}}", DILIGENT)
    first = (await world.reach_review())["head"]["sha"]
    await world.maintainer.commit_file("docs/key.txt", "ghp_" + "a1B2" * 9)
    await world.wait(130)
    assert world.head == first, "being behind is no reason to run CI again"

    base = await world.maintainer.commit_file("answer.txt", "40\n")
    await world.wait(130)
    assert "leave no conflict marker:\nanswer.txt" in world.tasks[1]
    assert parents((await world.commits())[-1]) == [first, base]
    assert await world.standing() == ("waiting", "checks")
    assert f"`{world.head}`, verified while the base was at `{base[:7]}`" in await world.body()

    await world.report()
    await world.maintainer.merge(2)
    assert await world.maintainer.read_file("answer.txt") == b"42, with theirs\n"


async def test_conflict_markers_are_never_pushed_and_the_tries_are_bounded(world):
    await world.start(f"{CONFIG}budget: {{attempts: 2}}", GIVES_UP_ON_CONFLICTS)
    first = (await world.reach_review())["head"]["sha"]
    await world.maintainer.commit_file("answer.txt", "40\n")
    await world.wait(130)
    await world.maintainer.commit_file("other.txt", "x\n")
    await world.wait(130)
    assert await world.standing() == ("blocked", "conflict")
    assert (world.head, len(world.tasks)) == (first, 3)

    await world.restart(agent=DILIGENT)
    await world.say("/jobcard retry")
    assert parents((await world.commits())[-1]) == [first, world.repository.tip("main")]


async def test_a_conflict_that_the_base_takes_back_is_forgotten(world):
    await world.start(ONE_ATTEMPT, GIVES_UP_ON_CONFLICTS)
    await world.reach_review()
    await world.maintainer.commit_file("answer.txt", "40\n")
    await world.wait(130)
    assert await world.standing() == ("blocked", "conflict")

    await world.maintainer.commit_file("answer.txt", "41\n")
    await world.wait(130)
    await world.report()
    assert await world.standing() == ("waiting", "review")


async def test_where_the_rules_demand_it_the_branch_is_kept_up_to_date_but_not_for_ever(
    world, monkeypatch
):
    monkeypatch.setattr(moving_base, "MAX_REFRESHES", 2)
    await world.start(agent=DILIGENT)
    await world.maintainer.protect_branch("main", "test", strict=True)
    await world.reach_review()
    for number in range(3):
        await world.maintainer.commit_file("other.txt", f"{number}\n")
        await world.wait(61)
        await world.report()
        await world.wait(2)

    assert await world.read("other.txt") == "1\n"
    assert await world.standing() == ("waiting", "review")
    assert len(world.tasks) == 1

    await world.maintainer.commit_file("answer.txt", "40\n")
    await world.wait(130)

    assert await world.read("answer.txt") == "42, with theirs\n", "a conflict is still resolved"


@pytest.mark.parametrize("is_strict", [False, True])
async def test_a_workflow_that_changed_upstream_loses_no_work(world, is_strict):
    """Before the first push, before a later one, and inside a merge."""
    world.github.behaviours.refuses_branch_behind_on_workflows = is_strict
    await world.start(agent=DILIGENT, files=WORKFLOW)
    await world.label_issue(world.process.publisher)
    await world.maintainer.commit_file(CI_FILE, "on: push\n")
    await world.wait(10)
    first = world.head

    await world.maintainer.commit_file(CI_FILE, "on: [push, pull_request]\n")
    await world.review(comments=[("answer.txt", 1, "Explain this.")])
    await world.wait(10)
    (answer,) = await world.thread_answers()
    assert world.head in answer["body"]
    assert await world.read("reviews.txt") == "reviewed\n"
    assert len(world.tasks) == 2

    await world.maintainer.commit_file(CI_FILE, "on: pull_request\n# Again\n")
    await world.maintainer.commit_file("answer.txt", "40\n")
    await world.wait(130)
    await world.report()
    assert await world.standing() == ("waiting", "review")
    assert await world.read(CI_FILE) == "on: pull_request\n# Again\n"
    assert (await world.commits())[0]["sha"] == first
    assert len(world.tasks) == 3
    assert any("`workflows`" in each.detail for each in await world.logged("effect")) == is_strict


async def test_a_change_that_waits_for_a_merge_is_not_lost_when_a_person_makes_that_merge(world):
    world.github.behaviours.refuses_branch_behind_on_workflows = True
    await world.start(agent=DILIGENT, files=WORKFLOW)
    await world.label_issue()
    await world.maintainer.commit_file(CI_FILE, "on: push\n")
    world.clock.now += 1
    await world.maintainer.review(2, "REQUEST_CHANGES", "Explain this.", [])
    for idle in (world.process.worker, world.process.publisher, world.process.worker):
        await world.wait(10, idle)
    manifest = (await world.snapshot()).manifest
    assert manifest.merges
    assert manifest.carries

    await world.maintainer.update_branch(2)
    await world.wait(130)

    assert await world.read("reviews.txt") == "reviewed\n"
    assert len(world.tasks) == 2


async def test_an_approved_change_that_is_refused_over_workflows_is_approved_anew(world):
    world.github.behaviours.refuses_branch_behind_on_workflows = True
    await world.start(files=WORKFLOW)
    await world.label_issue(by=world.outsider)
    await world.maintainer.commit_file(CI_FILE, "on: push\n")
    for _ in range(2):
        assert world.branches == []
        await world.say(f"/jobcard approve {(await world.snapshot()).work.detail}")

    assert await world.read("answer.txt") == "42\n"
    assert len(world.tasks) == 1
