import asyncio

import aiohttp
import pytest

from lab.github import ConnectionLost
from lab.people import Person, Refused
from tests.standin.support import REPO, as_app, branch_with_change, narrowed, propose, status_of


@pytest.fixture
async def issue(maintainer):
    return await maintainer.open_issue("Bug")


async def test_a_502_may_or_may_not_have_committed(github, maintainer, bot, issue):
    github.faults.fail("POST", "*/comments")
    github.faults.lose_reply("POST", "*/comments", status=502)
    await maintainer.comment(issue, "People are spared")

    for text in ("Failed", "Stored"):
        with pytest.raises(Refused, match="502"):
            await bot.comment(issue, text)

    assert [each["body"] for each in await bot.comments(issue)] == ["People are spared", "Stored"]


async def test_a_lost_reply_is_a_cut_connection_over_http(served):
    bot = Person(served.api_url, served.installation_token(REPO))
    served.faults.lose_reply("POST", "*/issues")

    with pytest.raises(aiohttp.ClientConnectionError):
        await bot.open_issue("Bug")

    assert len(await bot.every("issues")) == 1


async def test_a_fault_can_be_aimed(github, bot, issue):
    fault = github.faults.fail("POST", "*", containing="card", skip=1, times=None)

    async def post(text):
        return await status_of(bot, "POST", f"issues/{issue}/comments", {"body": text})

    assert [await post(text) for text in ("card", "card", "other", "card")] == [201, 502, 201, 502]
    fault.cancel()
    assert (await post("card"), fault.hits) == (201, 2)


@pytest.mark.parametrize(("atomic", "count"), [(True, 1), (False, 2)])
async def test_a_create_that_lands_late_races_with_its_retry(github, clock, bot, atomic, count):
    github.behaviours.duplicate_check_is_atomic = atomic
    github.faults.land_late("POST", "*/pulls", 30)
    with pytest.raises(ConnectionLost):
        await propose(bot)
    assert await bot.pull_requests() == []
    await bot.open_pull_request("fix", "Retry")

    clock.now += 30

    assert len(await bot.pull_requests()) == count


@pytest.mark.parametrize(
    ("when", "decision", "stored"),
    [("before", "drop", 0), ("before", "release", 1), ("after", "drop", 1)],
)
async def test_a_held_request_outlives_its_sender(served, when, decision, stored):
    bot, hold = Person(served.api_url, "ci"), served.faults.hold("POST", "*", when, actor="ci[bot]")
    sender = asyncio.create_task(bot.report_check(served.repository(REPO).tip("main")))
    await hold.arrived.wait()
    assert len(await bot.check_runs("main")) == (when == "after")

    sender.cancel()
    await asyncio.wait([sender])
    getattr(hold, decision)()
    await hold.finished.wait()

    assert len(await bot.check_runs("main")) == stored


async def test_new_things_lag_for_the_app_alone(github, clock, maintainer, bot, ci, issue):
    sha = await branch_with_change(bot)
    github.faults.lag_reads(10)
    pull = await bot.open_pull_request("fix", "A fix")
    await bot.comment(issue, "On it")
    await maintainer.label(issue, "jobcard")
    await ci.report_check(sha)
    await bot.create_branch("new", sha)

    async def view(person):
        return [
            await status_of(person, "GET", f"pulls/{pull['number']}") == 200,
            await status_of(person, "GET", "git/ref/heads/new") == 200,
            bool(await person.pull_requests()),
            bool(await person.comments(issue)),
            bool(await person.every(f"issues/{issue}/timeline")),
            bool(await person.check_runs(sha)),
        ]

    assert not any(await view(bot))
    assert all(await view(maintainer))
    with pytest.raises(Refused, match="No commits between"):
        await bot.open_pull_request("new", "Too soon")
    clock.now += 10
    assert all(await view(bot))


async def test_a_pull_requests_head_trails_its_ref(github, clock, bot):
    old = (await propose(bot))["head"]["sha"]
    github.faults.lag_reads(10, "pull_heads")

    new = await bot.commit_file("more.txt", "more", branch="fix")

    assert ((await bot.branches())["fix"], (await bot.pull_request(1))["head"]["sha"]) == (new, old)
    clock.now += 10
    assert (await bot.pull_request(1))["head"]["sha"] == new


async def test_tokens_can_expire_early_and_a_fresh_one_can_stumble(github, clock, bot):
    github.faults.expire_tokens()
    github.faults.reject_fresh_token()
    fresh = await narrowed(github, clock.now)

    statuses = [await status_of(each, "GET", "issues") for each in (bot, fresh, fresh)]

    assert statuses == [401, 401, 200]


async def test_a_skewed_clock_shows_in_the_date_header(github, clock):
    github.faults.skew_clock(-3600)

    reply = await as_app(github, clock.now).send("GET", "/app")

    assert (reply.status, reply.headers["date"]) == (401, "Fri, 14 Jul 2017 01:40:00 GMT")
    assert await status_of(as_app(github, clock.now - 3600), "GET", "/app") == 200


@pytest.mark.parametrize("status", [403, 429])
async def test_the_two_rate_limits_say_when_to_return(github, clock, bot, status):
    github.faults.exhaust_rate_limit(60, status=status)
    github.faults.secondary_rate_limit(90, status=status)

    primary = await bot.send("GET", "issues")
    clock.now = float(primary.headers["x-ratelimit-reset"])
    secondary = await bot.send("GET", "issues")
    clock.now += int(secondary.headers["retry-after"])

    assert (primary.status, primary.headers["x-ratelimit-remaining"]) == (status, "0")
    assert secondary.status == status
    assert "secondary rate limit" in secondary.json()["message"]
    assert await status_of(bot, "GET", "issues") == 200


async def test_graphql_runs_out_inside_a_200(github, bot):
    github.faults.exhaust_rate_limit(60, resource="graphql")

    reply = await bot.request("POST", "/graphql", {"query": "{ __typename }"})

    assert reply["errors"][0]["type"] == "RATE_LIMITED"
    assert await status_of(bot, "GET", "issues") == 200


@pytest.mark.parametrize(("edits_count", "status"), [(False, 200), (True, 403)])
async def test_eighty_creations_a_minute_is_the_limit(github, bot, issue, edits_count, status):
    github.faults.enforce_quotas()
    github.behaviours.edits_count_as_creations = edits_count
    for _ in range(80):
        await bot.comment(issue, "Again")

    with pytest.raises(Refused, match="secondary rate limit"):
        await bot.comment(issue, "Again")
    assert await status_of(bot, "PATCH", f"issues/{issue}", {"title": "New"}) == status


async def test_nine_hundred_points_a_minute_is_the_limit(github, clock, bot, issue):
    github.faults.enforce_quotas()
    for _ in range(179):
        await bot.edit_issue(issue, title="New")
    assert await status_of(bot, "GET", f"issues/{issue}") == 200

    assert await status_of(bot, "PATCH", f"issues/{issue}", {"title": "Newer"}) == 403
    assert [await status_of(bot, "GET", "labels") for _ in range(5)] == [200] * 4 + [403]
    clock.now += 60
    assert await status_of(bot, "GET", "labels") == 200


async def test_a_direct_push_meets_the_same_faults(github, clock, bot):
    repository = github.repository(REPO)
    commit = github.create_commit(REPO, repository.tip("main"), {"a.txt": "a"}, "Fix")
    github.faults.refuse_push("timeout")
    github.faults.land_late("POST", "*/git-receive-pack", 5, skip=1)

    refused = await github.push(REPO, "fix", commit, expected=None, token=bot.token)
    with pytest.raises(ConnectionLost):
        await github.push(REPO, "fix", commit, expected=None, token=bot.token)

    assert (refused.refusal, repository.tip("fix")) == ("timeout", None)
    clock.now += 5
    await github.flush()
    assert repository.tip("fix") == commit
