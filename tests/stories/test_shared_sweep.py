"""Several `web` processes ask no more of GitHub than one."""

import asyncio

import pytest

from lab.install import REPOSITORY


@pytest.fixture
async def pair(world):
    await world.start()
    world.faults.drop_webhooks(times=None)
    older, newer = world.process, await world.new_process()
    assert await newer.sweeper.step()
    return older.sweeper, newer.sweeper


async def minutes(world, count, *sweepers):
    """Who sweeps, minute by minute."""
    swept = []
    for _ in range(count):
        world.clock.now += 60
        swept.append([each for each in sweepers if await each.step()])
    return swept


async def test_one_process_sweeps_until_it_falls_silent_or_cannot_reach_github(world, pair):
    older, newer = pair
    assert await minutes(world, 5, older, newer) == [[newer]] * 5

    await world.maintainer.label(await world.file_issue(), "jobcard")
    assert await minutes(world, 3, older) == [[], [older], [older]]
    await world.settle()
    assert len(await world.maintainer.pull_requests()) == 1

    world.faults.fail("GET", "/app/installations", times=2)
    assert await minutes(world, 3, older, newer) == [[older], [older, newer], [newer]]


async def test_a_slow_sweep_is_not_taken_over(world, pair):
    older, newer = pair
    for number in range(3):
        world.github.add_memory_repository(f"{REPOSITORY}-{number}", {"README.md": ""})
    await minutes(world, 1, newer)
    holds = [world.faults.hold("GET", "*/issues/comments", "before") for _ in range(3)]
    world.clock.now += 60

    takeovers = []
    async with asyncio.TaskGroup() as group:
        group.create_task(newer.step())
        for hold in holds:
            await hold.arrived.wait()
            world.clock.now += 61
            takeovers.append(await older.claim())
            hold.release()
    assert takeovers == [None] * 3
