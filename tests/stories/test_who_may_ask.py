import pytest

from lab.install import REPOSITORY
from tests.support.world import CONFIG


async def test_a_label_from_someone_without_write_access_starts_nothing(world):
    await world.start()
    await world.triager.label(await world.file_issue(), "jobcard")
    await world.wait(130)

    assert await world.all_work() == []
    assert await world.bot_comments() == []
    (refusal,) = await world.logged("act")
    assert (refusal.actor, refusal.state) == ("triager", "refused")

    world.acts.set_role(REPOSITORY, "triager", "write")
    await world.say("/jobcard status")
    assert await world.all_work() == []


@pytest.mark.parametrize("sends_labeled", [True, False])
async def test_a_label_from_a_template_starts_nothing_until_a_maintainer_asks(world, sends_labeled):
    await world.start()
    world.github.behaviours.template_sends_labeled = sends_labeled
    world.number = world.acts.file_from_template(REPOSITORY, "Help", "Please", ["jobcard"])
    await world.wait(130)
    assert await world.all_work() == []

    await world.say("/jobcard retry")
    assert await world.standing() == ("waiting", "approval")


async def test_a_label_on_a_closed_issue_or_a_pull_request_starts_nothing(world):
    await world.start()
    await world.maintainer.close_issue(await world.file_issue())
    await world.maintainer.label(world.number, "jobcard")
    await world.maintainer.create_branch("topic")
    await world.maintainer.commit_file("a.txt", "a", branch="topic")
    theirs = await world.maintainer.open_pull_request("topic", "Mine")
    await world.maintainer.label(theirs["number"], "jobcard")
    await world.wait(130)

    assert await world.all_work() == []


async def test_an_outsiders_task_waits_for_approval_of_that_very_commit(world):
    await world.start()
    await world.label_issue(by=world.outsider)
    commit = (await world.snapshot()).attempts[-1].artifact_version
    card = await world.card()
    assert f"/jobcard approve {commit}" in card
    assert "-41\n+42" in card
    assert "grep -q 42 answer.txt" in card

    await world.say(f"/jobcard approve {commit}", by=world.outsider)
    await world.say(f"/jobcard approve {commit}", by=world.triager)
    await world.say("/jobcard approve")
    await world.say(f"/jobcard approve {commit[:4]}")
    await world.say("/jobcard approve 0123456789")
    assert list(world.github.pushes) == []
    assert len(await world.replies()) == 5

    await world.say(f"Looks right.\r\n/jobcard approve {commit[:7].upper()}")
    assert (await world.pull_request())["head"]["sha"] == commit


async def test_an_approval_does_not_carry_over_to_the_next_change(world):
    await world.start(agent="echo 42 >> answer.txt")
    await world.label_issue(by=world.outsider)
    first = (await world.snapshot()).attempts[-1].artifact_version
    await world.say(f"/jobcard approve {first}")
    await world.report("failure")
    await world.say("/jobcard retry")
    await world.say(f"/jobcard approve {first}")

    assert await world.standing() == ("waiting", "approval")
    assert [push.new for push in world.github.pushes] == [first]


@pytest.mark.parametrize(
    ("approval", "author", "waits"), [("always", "maintainer", True), ("never", "outsider", False)]
)
async def test_a_repository_can_ask_for_approval_always_or_never(world, approval, author, waits):
    await world.start(f"{CONFIG}approval: {approval}")
    await world.label_issue(by=getattr(world, author))

    assert (world.branches == []) is waits


async def test_an_outsiders_comment_in_the_task_calls_for_approval(world):
    await world.start()
    await world.file_issue()
    await world.say("It happens on Tuesdays.", by=world.outsider)
    world.clock.now += 1
    await world.maintainer.label(world.number, "jobcard")
    await world.settle()

    assert "Tuesdays" in world.tasks[0]
    assert await world.standing() == ("waiting", "approval")


@pytest.mark.parametrize("seconds_later", [0, 5])
async def test_what_an_outsider_writes_after_the_label_never_reaches_the_agent(
    world, seconds_later
):
    await world.start()
    number = await world.file_issue("First title", "First draft", by=world.outsider)
    await world.outsider.edit_issue(number, title="Agreed title", body="Agreed body")
    comment = await world.outsider.comment(number, "Harmless")
    world.clock.now += 1
    await world.maintainer.label(number, "jobcard")
    world.clock.now += seconds_later
    await world.outsider.edit_issue(number, title="SMUGGLED", body="SMUGGLED")
    await world.outsider.edit_comment(comment["id"], "SMUGGLED")
    await world.outsider.comment(number, "SMUGGLED")
    await world.settle()
    await world.say("Keep it small.\n/jobcard retry")

    first, second = world.tasks
    assert "# Agreed title\n\nAgreed body" in first
    assert "Keep it small." in second
    assert "SMUGGLED" not in first + second


async def test_work_does_not_start_when_the_authorised_text_was_erased(world):
    await world.start()
    number = await world.file_issue(by=world.outsider)
    await world.maintainer.label(number, "jobcard")
    await world.outsider.edit_issue(number, body="SMUGGLED")
    world.acts.delete_revision(REPOSITORY, number, 0)
    await world.settle()

    assert await world.standing() == ("blocked", "task_unavailable")
    assert world.tasks == []


async def test_a_rename_that_the_timeline_does_not_show_yet_does_not_reach_the_agent(world):
    await world.start()
    await world.maintainer.label(await world.file_issue(by=world.outsider), "jobcard")
    world.clock.now += 1
    world.faults.lag_reads(5, "timeline")
    await world.outsider.edit_issue(world.number, title="SMUGGLED")
    await world.wait(21)

    assert "# The answer is wrong" in world.tasks[0]


async def test_with_a_templates_label_the_first_retry_fixes_the_outsiders_text(world):
    await world.start()
    world.number = world.acts.file_from_template(REPOSITORY, "Help", "Please", ["jobcard"])
    await world.say("/jobcard retry")
    await world.outsider.edit_issue(world.number, body="SMUGGLED")
    await world.say("/jobcard retry")

    assert "Please" in world.tasks[1]


async def test_the_approver_sees_every_added_line_and_is_told_of_binary_files(world):
    agent = (
        "echo 42 > answer.txt; printf 'a\\0b' > blob; printf '%s\\n' "
        "'# -----BEGIN PRIVATE'' KEY-----' 'echo UNSEEN' abcdefghijklmnopqrs > run.sh"
    )
    await world.start(agent=agent)
    await world.label_issue(by=world.outsider)

    assert "+echo UNSEEN" in await world.card()
    assert "**It changes binary files" in await world.card()


async def test_an_approval_given_while_the_app_was_suspended_counts(world):
    await world.start()
    await world.label_issue(by=world.outsider)
    world.acts.suspend_installation(REPOSITORY)
    await world.wait(61)
    await world.say(f"/jobcard approve {(await world.snapshot()).attempts[-1].artifact_version}")
    world.acts.unsuspend_installation(REPOSITORY)
    await world.wait(61)

    assert len(world.branches) == 1
