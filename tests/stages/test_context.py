"""Other repositories, for the agent to read."""

from lab.install import create_repository
from lab.people import Person
from tests.stages.scripts import VERIFIED

COPIES = """
echo 0 > /context/demo/spec/answer.txt && exit 1
cp /context/demo/spec/answer.txt answer.txt
"""


async def add(world, name, *, private=False):
    source = create_repository(world.root / name, {"answer.txt": "42, by the book\n"})
    await world.github.add_repository(name, source, private)
    return Person.at(world.github, "maintainer", name)


async def test_context_is_read_only_and_stays_at_its_pinned_commit(world):
    await world.start(VERIFIED + "context: demo/spec", COPIES, context_repositories="demo/*")
    spec = await add(world, "demo/spec")
    pinned = (await spec.branches())["main"]
    await world.label_issue(world.process.worker)

    await spec.commit_file("answer.txt", "42, revised\n")
    await world.settle()

    assert await world.read("answer.txt") == "42, by the book\n"
    (context,) = (await world.snapshot()).manifest.context
    assert (context.full_name, context.commit) == ("demo/spec", pinned)
    assert "/context/demo/spec" in world.tasks[0]


async def test_context_that_is_not_allowed_is_refused_in_the_same_words(world):
    await world.start(VERIFIED, COPIES, context_repositories="demo/s*, other/*")
    await add(world, "demo/spec", private=True)
    await add(world, "demo/unlisted")
    await add(world, "other/installation")
    await world.label_issue(*world.process.services)

    for name in ("demo/unlisted", "other/installation", "demo/such-is-not", "demo/spec"):
        await world.maintainer.commit_file(".github/jobcard.yml", f"{VERIFIED}context: {name}")
        await world.wait(61)
        assert f"context: {name} cannot be used. It must be in" in await world.card()
    assert world.tasks == []

    await world.maintainer.make_private()
    await world.wait(61)

    assert await world.read("answer.txt") == "42, by the book\n"


async def test_context_that_turns_private_before_the_run_is_not_mounted(world):
    script = "test -e /context/demo/spec || echo 42 > answer.txt"
    await world.start(VERIFIED + "context: demo/spec", script, context_repositories="demo/spec")
    spec = await add(world, "demo/spec")
    await world.label_issue(world.process.worker)

    await spec.make_private()
    await world.settle()

    assert await world.causes() == ["accepted"]
    assert "/context/demo/spec was left out" in world.tasks[0]
