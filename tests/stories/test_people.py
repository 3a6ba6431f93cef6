"""A person's act beats the bot's intent. Each story runs with every webhook lost."""

import pytest

from bot.ledger import issues
from lab.install import REPOSITORY


@pytest.fixture
async def world(world):
    world.faults.drop_webhooks(times=None)
    await world.start()
    await world.label_issue()
    await world.wait(61)
    assert await world.standing() == ("waiting", "checks")
    return world


async def test_the_sweeper_finds_labels_checks_commands_and_merges(world):
    await world.report()
    await world.say("/jobcard status")
    await world.wait(61)
    assert not (await world.pull_request())["draft"]
    assert len(await world.replies()) == 1

    await world.maintainer.merge(2, "squash")
    await world.maintainer.delete_branch(world.branches[0])
    await world.wait(61)
    assert await world.standing() == ("completed", "merged")

    await world.file_issue("Not labelled")
    await world.say("/jobcard help")
    await world.wait(61)
    assert len(await world.replies()) == 1


async def test_a_closed_pull_request_is_declined_and_not_reopened(world):
    await world.maintainer.close_pull_request(2)
    await world.wait(130)

    assert await world.standing() == ("cancelled", "declined")
    assert (await world.pull_request())["state"] == "closed"
    assert [each.state for each in await world.logged("ruling")] == ["pull_request_closed"]


async def test_a_deleted_branch_is_not_pushed_again(world):
    await world.maintainer.delete_branch(world.branches[0])
    await world.wait(130)

    assert world.branches == []
    assert await world.standing() == ("cancelled", "declined")
    assert (await world.pull_request())["state"] == "closed"


async def rewrite_the_branch(world):
    await world.maintainer.create_branch("mine")
    theirs = await world.maintainer.commit_file("answer.txt", "42!\n", branch="mine")
    path = f"git/refs/heads/{world.branches[0]}"
    await world.maintainer.request("PATCH", path, {"sha": theirs, "force": True})
    return theirs


async def test_a_persons_commit_is_never_overwritten_and_is_verified(world):
    """The branch only ever moves forward."""
    theirs = await world.push("notes.txt", "mine\n")
    await world.ci.report_check(theirs)
    await world.wait(130)

    assert world.head == theirs
    assert (await world.snapshot()).verifications[-1].artifact_version == theirs
    assert await world.standing() == ("waiting", "review")
    assert len(world.tasks) == 1


async def test_a_rewritten_draft_is_never_overwritten_and_is_verified_on_resolve(world):
    theirs = await rewrite_the_branch(world)
    await world.ci.report_check(theirs)
    await world.wait(61)
    assert await world.standing() == ("reconcile_required", "foreign_commit")
    assert await world.is_draft()

    await world.say("/jobcard resolve")
    await world.wait(61)
    assert world.head == theirs
    assert (await world.snapshot()).verifications[-1].artifact_version == theirs
    assert await world.standing() == ("waiting", "review")
    assert len(world.tasks) == 1


async def test_a_branch_that_is_rewritten_in_review_is_left_to_the_reviewer(world):
    await world.report()
    await world.wait(61)
    theirs = await rewrite_the_branch(world)
    await world.wait(61)

    assert f"has not verified `{theirs}`" in await world.card()
    await world.maintainer.merge(2)
    await world.wait(61)
    assert await world.standing() == ("completed", "merged")


async def test_a_deleted_card_comes_back_only_when_a_maintainer_asks(world):
    await world.maintainer.delete_comment((await world.cards())[0]["id"])
    await world.report()
    await world.wait(130)
    assert await world.cards() == []
    assert await world.standing() == ("waiting", "review")

    await world.say("/jobcard status")
    await world.wait(130)
    assert "Ready for review" in await world.card()


async def test_an_edited_card_stands_until_there_is_news(world):
    (card,) = await world.cards()
    await world.maintainer.edit_comment(card["id"], "Tidied away.")
    await world.wait(130)
    assert [each["body"] for each in await world.bot_comments()] == ["Tidied away."]

    await world.report()
    await world.wait(61)
    (same,) = await world.bot_comments()
    assert same["id"] == card["id"]
    assert "Ready for review" in same["body"]


async def test_closing_the_issue_cancels_and_leaves_the_pull_request(world):
    await world.maintainer.close_issue(world.number)
    await world.wait(90)

    assert await world.standing() == ("cancelled", "issue_closed")
    assert (await world.pull_request())["state"] == "open"


async def test_work_goes_on_in_a_locked_issue_and_the_card_catches_up(world):
    await world.maintainer.lock(world.number)
    await world.report()
    await world.wait(61)
    assert await world.standing() == ("waiting", "review")

    await world.maintainer.request("DELETE", f"issues/{world.number}/lock")
    await world.wait(61)
    assert "Ready for review" in await world.card()


@pytest.mark.parametrize("act", ["delete_issue", "convert_to_discussion", "transfer_issue"])
async def test_an_issue_that_is_gone_ends_its_work(world, act):
    world.github.add_memory_repository("demo/other", {"a.txt": "a"})
    target = ["demo/other"] if act == "transfer_issue" else []
    getattr(world.acts, act)(REPOSITORY, world.number, *target)
    await world.wait(61, world.process.worker)

    assert await world.standing() == ("cancelled", "issue_gone")


@pytest.mark.parametrize("move", ["rename", "transfer"])
async def test_work_follows_a_repository_to_its_new_name(world, move):
    if move == "rename":
        world.acts.rename_repository(REPOSITORY, "renamed")
        world.github.add_memory_repository(REPOSITORY, {"a.txt": "another project"})
    else:
        world.acts.transfer_repository(REPOSITORY, "elsewhere", installed=True)
    world.maintainer.repository = world.ci.repository = world.repository.full_name
    await world.report()
    await world.wait(130)

    assert "Ready for review" in await world.card()
    assert len(await world.all_work()) == 1


@pytest.mark.parametrize(
    ("away", "back", "reason"),
    [
        ("suspend_installation", "unsuspend_installation", "no_access"),
        ("remove_installation", "add_to_installation", "no_access"),
        ("remove_from_installation", "add_to_installation", "no_access"),
        ("archive_repository", "archive_repository", "archived"),
    ],
)
async def test_work_pauses_while_the_repository_is_out_of_reach(world, away, back, reason):
    getattr(world.acts, away)(REPOSITORY)
    await world.wait(61)
    assert await world.standing() == ("blocked", reason)

    getattr(world.acts, back)(REPOSITORY, *([False] if reason == "archived" else []))
    await world.report()
    await world.wait(130)
    assert "Ready for review" in await world.card()
    assert len(world.tasks) == 1


async def test_the_operator_can_stop_work_that_github_no_longer_shows(world):
    world.acts.remove_installation(REPOSITORY)
    await world.wait(130)
    assert await world.standing() == ("blocked", "no_access")

    async with world.ledger.transaction() as tx:
        await issues.give_order(tx, world.key, "stop")
    await world.wait(130)
    assert await world.standing() == ("cancelled", "stopped")


async def test_an_issue_moved_out_of_the_apps_sight_ends_its_work_after_a_while(world):
    world.github.add_memory_repository("demo/private", {"a.txt": "a"}, private=True)
    world.acts.transfer_issue(REPOSITORY, world.number, "demo/private")
    await world.wait(80, world.process.worker)
    assert await world.standing() == ("blocked", "issue_hidden")

    await world.wait(330, world.process.worker)
    assert await world.standing() == ("cancelled", "issue_gone")


async def test_work_that_ended_in_an_archived_repository_gets_its_card_on_unarchiving(world):
    await world.maintainer.unlabel(world.number, "jobcard")
    world.acts.archive_repository(REPOSITORY)
    await world.wait(200)
    world.acts.archive_repository(REPOSITORY, False)
    await world.wait(61)

    assert "The label was removed." in await world.card()
