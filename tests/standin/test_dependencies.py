import pytest

from lab.people import Refused
from tests.standin.support import FILES, narrowed, status_of

BLOCKERS = "issues/1/dependencies/blocked_by"


async def counts(person):
    summary = (await person.issue(1))["issue_dependencies_summary"]
    return summary["blocked_by"], summary["total_blocked_by"]


async def test_a_closed_blocker_stays_listed_and_stops_counting(maintainer, outsider, bot):
    await maintainer.open_issue("Second step")
    await maintainer.open_issue("First step")
    with pytest.raises(Refused, match="403"):
        await outsider.block(1, by=2)

    await maintainer.block(1, by=2)

    assert await counts(bot) == (1, 1)
    with pytest.raises(Refused, match="cycle"):
        await maintainer.block(2, by=1)
    await maintainer.close_issue(2)
    assert await counts(bot) == (0, 1)
    assert [each["state"] for each in await bot.every(BLOCKERS)] == ["closed"]
    await maintainer.unblock(1, by=2)
    assert await counts(bot) == (0, 0)


async def test_a_blocker_in_a_private_repository_counts_unseen(github, clock, maintainer, outsider):
    github.add_memory_repository("demo/secret", FILES, private=True)
    await maintainer.open_issue("Second step")
    await maintainer.request("POST", "/repos/demo/secret/issues", {"title": "First step"})
    bot = await narrowed(github, clock.now, repositories=["project"])

    await maintainer.block(1, by=1, repository="demo/secret")

    assert (await counts(bot), await bot.every(BLOCKERS)) == ((1, 1), [])
    [blocker] = await maintainer.every(BLOCKERS)
    assert blocker["repository"]["private"]
    assert await status_of(outsider, "POST", "/repos/demo/secret/forks") == 404
