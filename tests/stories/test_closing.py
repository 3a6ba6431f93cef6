"""A close may be a merge that does not show yet, or be undone at once."""

import asyncio

import pytest

from tests.support.world import ONE_ATTEMPT


async def close_the_issue(world):
    await world.maintainer.close_issue(1)


async def close_the_pull_request(world):
    await world.maintainer.close_pull_request(2)


async def delete_the_branch_in_the_middle_of_a_look(world):
    """The look has read the pull request as open, and no webhook prompts another."""
    world.clock.now += world.settings.lag_seconds + 1
    await world.maintainer.comment(1, "/jobcard status")
    await world.github.flush()
    world.faults.drop_webhooks(times=None)
    hold = world.faults.hold("GET", "*/matching-refs/*", "before")
    async with asyncio.TaskGroup() as group:
        group.create_task(world.process.scheduler.step())
        await hold.arrived.wait()
        await world.maintainer.delete_branch(world.branches[0])
        hold.release()


@pytest.mark.parametrize(
    "close", [close_the_issue, close_the_pull_request, delete_the_branch_in_the_middle_of_a_look]
)
async def test_no_agent_is_paid_while_that_is_waited_out(world, close):
    await world.start(ONE_ATTEMPT)
    await world.label_issue()
    await world.report("failure")
    await world.maintainer.comment(world.number, "/jobcard retry")
    await world.settle(world.process.worker)
    assert await world.standing() == ("eligible", "queued")

    await close(world)
    await world.wait(30)

    assert not (await world.snapshot()).work.is_live
    assert len(world.tasks) == 1
