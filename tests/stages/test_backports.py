"""A merged pull request is carried to other branches, with one pull request for each."""

import re

import pytest

from tests.stages.scripts import (
    VERIFIED,
    agent,
    backports,
    cards_on,
    files_of,
    if_told,
    propose,
)

CHANGE = (("answer.txt", "42\n"), ("notes.txt", "one\n"), ("more.txt", "two\n"))
RESOLVES = r"""
eval "$(grep -o 'git diff [0-9a-f]* [0-9a-f]*' "$JOBCARD_TASK_FILE")" | grep -q '^+42' || exit 1
echo '42, in the old style' > answer.txt
echo '{"title": "Mend it", "summary": "Kept the old style."}' > "$JOBCARD_REPORT_FILE"
"""


async def start(world, *targets, config=VERIFIED, script=RESOLVES, by=None):
    """A pull request is open, and the default branch has moved on since the targets left it."""
    await world.start(config, script)
    for target in targets:
        await world.maintainer.create_branch(target)
    world.number, _ = await propose(by or world.maintainer, *CHANGE)
    world.clock.now += 5
    await world.maintainer.commit_file("unrelated.txt", "Only for the next release.\n")


async def card_for(world, target):
    return (await cards_on(world.maintainer, world.number))[f"Backport to `{target}`"]


def command_on(card):
    return re.search(r"\*\*Next:\*\*.*`(/jobcard [^`]*)`", card)[1]


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
async def test_a_clean_backport_brings_the_whole_change_and_no_other_with_no_agent(world, method):
    await start(world, "1.x", by=world.outsider)
    await world.maintainer.merge(world.number, method)
    await world.maintainer.commit_file("later.txt", "After the merge.\n")

    await world.say("/jobcard backport 1.x")
    await world.wait(20)

    backport = (await backports(world.maintainer))["1.x"]
    assert await files_of(world.maintainer, backport) == ["answer.txt", "more.txt", "notes.txt"]
    assert (backport["title"], backport["draft"]) == ("[1.x] Mend the answer", False)
    assert backport["body"].startswith("Backport of #1 to `1.x`. It applied cleanly")
    assert "Ready for review" in await card_for(world, "1.x")
    assert world.tasks == []


async def test_labels_before_and_after_the_merge_give_one_pull_request_for_each_target(world):
    await start(world, "1.x", "release/2.0")
    world.faults.drop_webhooks(times=None)
    await world.maintainer.label(world.number, "jobcard:backport:1.x")
    await world.wait(61)
    assert "Waiting for the merge" in await card_for(world, "1.x")

    await world.maintainer.merge(world.number)
    await world.maintainer.label(world.number, "jobcard:backport:release/2.0")
    await world.wait(130)
    world.faults.clear()
    await world.say("/jobcard backport 1.x")
    await world.lose_the_ledger()
    await world.wait(30)

    found = await backports(world.maintainer)
    assert set(found) == {"1.x", "release/2.0"}
    (refusal,) = await world.replies()
    assert "already working" in refusal

    await world.maintainer.merge(found["1.x"]["number"])
    await world.say("/jobcard backport 1.x")

    assert "Merged" in await card_for(world, "1.x")
    assert "has this change already" in (await world.replies())[1]
    assert set(await backports(world.maintainer)) == set(found)
    assert world.tasks == []


async def test_the_agent_resolves_a_conflict_and_may_not_leave_its_markers(world):
    await start(world, "1.x", script=if_told("was rejected", RESOLVES, "echo x > other.txt"))
    await world.maintainer.commit_file("answer.txt", "41, in the old style\n", branch="1.x")
    await world.maintainer.merge(world.number, "squash")

    await world.say("/jobcard backport 1.x\nKeep to the old style.")

    backport = (await backports(world.maintainer))["1.x"]
    assert await world.read("answer.txt") == "42, in the old style\n"
    assert await world.read("notes.txt") == "one\n"
    assert backport["title"].startswith("[1.x] ")
    assert "Kept the old style." in backport["body"]
    assert "cleanly" not in backport["body"]
    assert "Keep to the old style." in world.tasks[0]
    assert len(world.tasks) == 2


async def test_a_clean_pick_that_fails_on_the_target_goes_to_the_agent(world):
    await start(world, "1.x", config="verify: test ! -e old.txt", script="rm old.txt")
    await world.maintainer.commit_file("old.txt", "Only here.\n", branch="1.x")
    await world.maintainer.merge(world.number)

    await world.say("/jobcard backport 1.x")

    backport = (await backports(world.maintainer))["1.x"]
    assert "old.txt" in await files_of(world.maintainer, backport)
    assert "cleanly" not in backport["body"]
    (task,) = world.tasks
    assert "As combined, it fails" in task


async def test_a_target_that_has_the_change_gets_nothing_and_a_missing_one_is_waited_for(world):
    await start(world, "picked")
    old = world.repository.tip("picked")
    for path, content in CHANGE:
        await world.maintainer.commit_file(path, content, branch="picked")
    await world.maintainer.merge(world.number)
    await world.maintainer.commit_file("answer.txt", "42, and then some\n")
    await world.maintainer.create_branch("newer")

    for target in ("picked", "newer", "1.x"):
        await world.say(f"/jobcard backport {target}")

    for target in ("picked", "newer"):
        assert "has the change already" in await card_for(world, target)
    card = await card_for(world, "1.x")
    assert "There is no branch `1.x`" in card
    assert "label" not in card
    assert (world.tasks, world.branches) == ([], [])

    await world.maintainer.create_branch("1.x", old)
    await world.wait(61)

    assert set(await backports(world.maintainer)) == {"1.x"}


async def test_a_backport_that_cannot_be_asked_for_is_refused_once(world):
    await start(world, "1.x")
    await world.say("/jobcard backport 1.x", by=world.outsider)
    await world.say("/jobcard backport")
    await world.triager.label(world.number, "jobcard:backport:1.x")
    await world.maintainer.close_pull_request(world.number)
    await world.say("/jobcard backport 1.x")

    outsider, bare, unmerged = await world.replies()
    assert "needs write access" in outsider
    assert "`/jobcard backport BRANCH`" in bare
    assert "closed without being merged" in unmerged
    assert await world.all_work() == []


async def test_a_backport_ends_with_an_unmerged_close_and_its_card_says_how_to_go_on(world):
    await start(world, "1.x")
    await world.say("/jobcard backport 1.x")
    await world.maintainer.close_pull_request(world.number)
    await world.wait(30)
    card = await card_for(world, "1.x")
    assert "This pull request was closed unmerged." in card

    await world.maintainer.reopen(world.number)
    await world.say(command_on(card))
    await world.maintainer.merge(world.number)
    await world.settle()

    assert set(await backports(world.maintainer)) == {"1.x"}


async def test_on_jobcards_own_pull_request_each_cards_command_reaches_its_own_backport(world):
    gives_up = """echo '{"outcome": "manual", "summary": "Too hard."}' > "$JOBCARD_REPORT_FILE" """
    resolves = if_told("# Backport", if_told("retry", RESOLVES, gives_up), "echo 42 > answer.txt")
    await world.start(VERIFIED + "approval: always", agent(fix=resolves))
    for target in ("1.x", "2.x"):
        await world.maintainer.create_branch(target)
    await world.maintainer.commit_file("answer.txt", "41, in the old style\n", branch="1.x")
    await world.label_issue()
    await world.say(command_on(await world.card()))
    await world.wait(20)
    world.number = (await world.pull_request())["number"]
    await world.maintainer.merge(world.number)

    await world.say("/jobcard backport 1.x")
    await world.say("/jobcard backport 2.x")
    assert "needs a person" in await card_for(world, "1.x")
    await world.say(command_on(await card_for(world, "1.x")) + " and keep the old style")
    for target in ("1.x", "2.x"):
        await world.say(command_on(await card_for(world, target)))

    assert set(await backports(world.maintainer)) == {"1.x", "2.x"}
    assert await world.replies() == []


async def test_of_two_backports_one_answers_each_command(world):
    config = VERIFIED + "approval: always"
    await start(world, "1.x", "2.x", config=config, script="echo more >> notes.txt")
    await world.maintainer.commit_file("version.txt", "2\n", branch="2.x")
    await world.maintainer.merge(world.number)
    await world.maintainer.label(world.number, "jobcard:backport:1.x", "jobcard:backport:2.x")
    await world.settle()

    for command in ("approve 0000000", "status", "status 1.x"):
        await world.say(f"/jobcard {command}")
    approvals = [command_on(await card_for(world, target)) for target in ("1.x", "2.x")]
    for card in await world.cards():
        marker = card["body"].partition("\n")[0]
        await world.maintainer.edit_comment(card["id"], f"{marker}\nTidied away.")
    for approval in approvals:
        await world.say(approval)

    wrong, last, named = await world.replies()
    assert "Nothing was approved" in wrong
    assert "Backport to `2.x`" in last
    assert "Backport to `1.x`" in named

    await world.say("/jobcard fix Add to the notes")
    for command in ("stop 1.y", "resolve 1.y", "retry 1.y", "stop 1.x"):
        await world.say(f"/jobcard {command}")

    mistyped = (await world.replies())[3:]
    assert len(mistyped) == 3
    assert all("`1.y` names no work here" in each and "`1.x`, `2.x`" in each for each in mistyped)
    assert len(world.tasks) == 1
    assert "Stopped" in await card_for(world, "1.x")
    assert "Waiting for approval" in await card_for(world, "2.x")


async def test_a_target_past_the_limit_is_refused_once_and_takes_no_command(world, monkeypatch):
    monkeypatch.setattr("bot.domain.policy.other_work.MAX_KINDS", 1)
    await start(world, "1.x")
    await world.say("/jobcard backport 1.x")

    await world.say("/jobcard backport 2.x")
    await world.maintainer.label(world.number, "jobcard:backport:3.x")
    await world.settle()
    await world.lose_the_ledger()
    await world.say("/jobcard status")

    by_command, by_label, status = await world.replies()
    assert "Nothing was done about `2.x`: one issue or pull request takes at most" in by_command
    assert "Nothing was done about `jobcard:backport:3.x`" in by_label
    assert "Backport to `1.x`" in status
    assert [work.kind for work in await world.all_work()] == ["backport:1.x"]
