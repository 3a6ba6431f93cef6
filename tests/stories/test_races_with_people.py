"""People act between Jobcard's decision and its write."""

from tests.support.world import CONFIG, ONE_ATTEMPT


async def send(world, kind):
    """Run until an effect of this kind has been sent, and no further."""
    publisher = world.process.publisher
    while True:
        await world.settle(publisher)
        taken = await publisher.claim()
        await publisher.handle(taken)
        if taken.effect.kind == kind:
            return


async def test_a_branch_deleted_before_its_pull_request_opens_is_not_restored(world):
    await world.start()
    await world.label_issue(world.process.publisher)
    await send(world, "push")
    await world.maintainer.delete_branch(world.branches[0])
    await world.wait(90)

    assert await world.standing() == ("cancelled", "branch_deleted")
    assert world.branches == await world.maintainer.pull_requests() == []


async def test_a_commit_pushed_just_before_ours_is_built_on(world):
    await world.start(ONE_ATTEMPT, "echo 42 >> answer.txt")
    await world.label_issue()
    first = world.head
    await world.report("failure")
    await world.maintainer.comment(world.number, "/jobcard retry")
    await world.settle(world.process.publisher)
    world.faults.drop_webhooks(times=None)
    theirs = await world.maintainer.commit_file("notes.txt", "mine\n", branch=world.branches[0])
    await world.wait(30)

    assert [each["sha"] for each in await world.commits()] == [first, theirs, world.head]
    assert await world.read("answer.txt") == "41\n42\n42\n"
    assert await world.read("notes.txt") == "mine\n"
    assert len(world.tasks) == 2


async def test_a_changed_default_branch_is_the_one_that_is_fixed(world):
    await world.start()
    await world.maintainer.create_branch("next")
    await world.maintainer.commit_file(".github/jobcard.yml", f"{CONFIG}# next\n", branch="next")

    async def change_default():
        await world.maintainer.request("PATCH", "", {"default_branch": "next"})

    world.while_agent_works = change_default
    await world.label_issue()

    pull_request = await world.pull_request()
    commit = await world.maintainer.request("GET", f"commits/{pull_request['head']['sha']}")
    assert pull_request["base"]["ref"] == "next"
    assert commit["parents"][0]["sha"] == world.repository.tip("next")


async def test_an_issue_filed_with_several_labels_starts_once(world):
    """The maintainer's association is only CONTRIBUTOR."""
    await world.start()
    world.faults.repeat_webhooks(times=None)
    world.faults.reorder_webhooks(times=None)
    world.number = await world.maintainer.open_issue("Wrong", "", ["bug", "jobcard", "easy"])
    await world.settle()

    assert (await world.maintainer.issue(world.number))["author_association"] == "CONTRIBUTOR"
    assert len(world.tasks) == len(await world.bot_comments()) == 1


async def test_someone_elses_pull_request_is_not_taken_for_ours(world):
    await world.start()
    await world.maintainer.create_branch("topic")
    await world.maintainer.commit_file("a.txt", "a", branch="topic")
    await world.maintainer.open_pull_request("topic", "Mine")
    await world.label_issue()

    theirs, ours = await world.maintainer.pull_requests()
    assert (await world.snapshot()).work.pull_request == ours["number"] != theirs["number"]


async def test_a_label_that_the_timeline_shows_late_still_starts_work(world):
    await world.start()
    world.faults.lag_reads(5, "timeline")
    await world.label_issue()
    await world.wait(21)

    assert len(world.branches) == 1


async def test_a_card_deleted_before_its_sender_reported_back_is_not_restored(world):
    await world.start()
    publisher = world.process.publisher
    await world.label_issue(publisher, by=world.outsider)
    await publisher._send(await publisher.claim())
    await world.say("/jobcard help")
    await world.maintainer.delete_comment((await world.cards())[0]["id"])
    await world.wait(200)

    assert await world.cards() == []
