"""A close may be a merge that does not show yet, or be undone at once."""

import pytest

from tests.support.world import ONE_ATTEMPT


async def close_the_issue(world):
    await world.maintainer.close_issue(1)


async def close_the_pull_request(world):
    await world.maintainer.close_pull_request(2)


@pytest.mark.parametrize("close", [close_the_issue, close_the_pull_request])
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
