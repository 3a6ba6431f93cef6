"""A pull request that changes the configuration is told of a mistake before it is merged."""

import pytest

from bot.domain.config import CONFIG_PATH


@pytest.mark.parametrize("has_webhooks", [True, False])
async def test_a_mistake_gets_a_red_check_and_its_mending_a_green_one(world, has_webhooks):
    async def commit(path, content):
        world.clock.now += 1
        return await world.maintainer.commit_file(path, content, branch="mine")

    async def checks_on(sha):
        await world.wait(0 if has_webhooks else 130)
        return await world.maintainer.check_runs(sha)

    await world.start()
    if not has_webhooks:
        world.faults.drop_webhooks(times=None)
    await world.maintainer.create_branch("mine")
    unrelated = await commit("notes.txt", "mine\n")
    await world.maintainer.open_pull_request("mine", "Tune Jobcard")
    assert await checks_on(unrelated) == []

    broken = await commit(CONFIG_PATH, "label: jobcard\nverfy: make test\n")
    (check,) = await checks_on(broken)
    assert (check["name"], check["conclusion"]) == ("Jobcard configuration", "failure")
    assert "line 2: unknown key 'verfy'; did you mean 'verify'?" in check["output"]["summary"]

    mended = await commit(CONFIG_PATH, "verify: make test\n")
    assert [each["conclusion"] for each in await checks_on(mended)] == ["success"]

    await world.lose_the_ledger()
    await world.wait(61)
    assert len(world.sent("POST", "/check-runs")) == 2
    assert await world.all_work() == world.tasks == []
