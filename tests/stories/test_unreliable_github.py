"""Replies that are lost, writes that land late, reads that lag, and limits."""

import asyncio
import time

import pytest

from tests.support.processes import jobcard

WRITES = {
    "push": ("POST", "*/git-receive-pack", {}),
    "pull_request": ("POST", "*/pulls", {}),
    "check_run": ("POST", "*/check-runs", {}),
    "ready": ("POST", "/graphql", {"containing": "markPullRequestReadyForReview"}),
    "comment": ("POST", "*/comments", {}),
    "comment_edit": ("PATCH", "*/comments/*", {}),
}


async def finish(world):
    """CI passes as soon as it can, and enough time goes by for every doubt to end."""
    await world.label_issue()
    await world.wait(65)
    await world.ci.report_check(world.repository.tip(world.branches[0]))
    await world.wait(130)


async def assert_one_of_everything(world):
    pull_request = await world.pull_request()
    runs = await world.maintainer.check_runs(pull_request["head"]["sha"])
    assert not pull_request["draft"]
    assert sorted(run["name"] for run in runs) == ["Jobcard", "test"]
    assert len(world.branches) == len(world.tasks) == len(await world.bot_comments()) == 1
    assert "Ready for review" in await world.card()


@pytest.mark.parametrize("status", [None, 502], ids=["cut", "502"])
async def test_writes_that_commit_while_their_reply_is_lost_are_not_sent_again(world, status):
    """For every kind of write, and with reads that lag behind it."""
    await world.start()
    world.faults.lag_reads(5, "pulls", "comments", "check_runs")
    faults = [world.faults.lose_reply(m, p, status=status, **aim) for m, p, aim in WRITES.values()]
    await finish(world)

    assert all(fault.hits for fault in faults)
    await assert_one_of_everything(world)
    for path in ("/pulls", "/check-runs", "/comments"):
        assert len(world.sent("POST", path)) == 1
    # When a kept-alive connection is cut, git's own HTTP client repeats. The lease refuses it.
    assert sum(push.refusal is None for push in world.github.pushes) == 1


@pytest.mark.parametrize("seconds", [10, 19])
async def test_reads_that_lag_behind_every_write_repeat_nothing(world, seconds):
    await world.start()
    world.faults.lag_reads(seconds)
    await finish(world)

    await assert_one_of_everything(world)


@pytest.mark.parametrize("kind", WRITES)
async def test_a_write_that_never_committed_is_sent_again_after_the_lag(world, kind):
    await world.start()
    method, path, aim = WRITES[kind]
    fault = world.faults.fail(method, path, **aim)
    await finish(world)

    assert fault.hits
    await assert_one_of_everything(world)


async def test_the_card_says_what_is_in_doubt_until_evidence_arrives(world):
    await world.start()
    world.faults.land_late("POST", "*/pulls", 10)
    await world.label_issue()
    assert await world.standing() == ("unknown_external_state", "in_doubt")
    assert "has not confirmed a write (`pull_request`)" in await world.card()

    await world.wait(20)
    assert await world.standing() == ("waiting", "checks")
    assert len(world.sent("POST", "/pulls")) == 1


async def test_a_doubt_that_outlasts_its_retries_waits_for_resolve(world):
    await world.start()
    outage = world.faults.fail("POST", "*/pulls", times=None)
    await world.label_issue()
    await world.wait(400)
    assert outage.hits == 8
    assert await world.standing() == ("unknown_external_state", "in_doubt")

    outage.cancel()
    await world.say("/jobcard resolve")
    assert await world.standing() == ("waiting", "checks")


@pytest.mark.parametrize("is_atomic", [True, False])
async def test_writes_that_land_after_their_resend_are_converged(world, is_atomic):
    await world.start()
    world.github.behaviours.duplicate_check_is_atomic = is_atomic
    world.faults.land_late("POST", "*/pulls", 50)
    world.faults.land_late("POST", "*/comments", 50)
    await finish(world)

    states = [each["state"] for each in await world.maintainer.pull_requests()]
    assert states == (["open"] if is_atomic else ["open", "closed"])
    assert "Ready for review" in await world.card()


async def test_an_old_edit_that_lands_late_does_not_leave_the_card_stale(world):
    await world.start()
    world.faults.land_late("PATCH", "*/comments/*", 100)
    await finish(world)

    assert "Ready for review" in await world.card()


@pytest.mark.parametrize("status", [403, 429])
@pytest.mark.parametrize("limit", ["exhaust_rate_limit", "secondary_rate_limit"])
async def test_a_rate_limit_is_waited_out_and_not_hammered(world, limit, status):
    await world.start()

    async def run_out():
        getattr(world.faults, limit)(50, status=status)

    world.while_agent_works = run_out
    await finish(world)

    await assert_one_of_everything(world)
    assert 1 <= sum(each.status == status for each in world.github.exchanges) <= 2


async def test_graphqls_limit_comes_as_a_200_and_is_waited_out(world):
    await world.start()
    await world.label_issue()
    world.faults.exhaust_rate_limit(50, resource="graphql")
    await world.report()
    assert (await world.pull_request())["draft"]

    await world.wait(60)
    await assert_one_of_everything(world)


async def test_tokens_that_expire_early_or_start_late_and_a_skewed_clock_stop_nothing(world):
    world.faults.skew_clock(-900)
    await world.start()

    async def expire():
        world.faults.expire_tokens()
        world.faults.reject_fresh_token(2)

    world.while_agent_works = expire
    await finish(world)

    await assert_one_of_everything(world)


async def test_tokens_are_narrowed_cached_and_renewed_before_they_expire(world):
    await world.start()
    await world.reach_review()
    asked = [each.request_body for each in world.sent("POST", "/access_tokens")]
    assert len(asked) == 5
    for body in asked:
        is_listing = body["permissions"] == {"metadata": "read"}
        assert is_listing or body["repository_ids"] == [world.repository.id]

    world.clock.now += 3_500
    await world.say("/jobcard status")
    assert len(world.sent("POST", "/access_tokens")) > 5
    assert not [each for each in world.github.exchanges if each.status == 401]


async def test_a_refused_push_loses_no_work(world):
    """The change is kept, and a token in GitHub's words is not shown."""
    await world.start()
    token = f"ghs_1_{'a' * 200}.{'b' * 200}-tail"
    world.faults.refuse_push(f"refusing to allow a GitHub App to update workflow, as {token}")
    await world.label_issue()
    assert await world.standing() == ("blocked", "refused_by_github")
    assert "refusing to allow" in await world.card()
    assert not [part for part in ("aaaaaaaa", "bbbbbbbb", "-tail") if part in await world.card()]

    await world.say("/jobcard resolve")
    assert len(world.branches) == len(world.tasks) == 1


async def test_a_long_thread_is_read_to_its_end(world):
    await world.start()
    await world.label_issue()
    for index in range(98):
        await world.outsider.comment(world.number, f"Me too, {index}")
    await world.wait(61)
    await world.say("/jobcard stop")

    assert await world.standing() == ("cancelled", "stopped")


async def test_the_operator_can_resolve_from_the_command_line(world, new_database):
    # The command runs on the real clock, so the story must not be behind it.
    world.clock.now = time.time() + 3_600
    await world.start()
    world.faults.refuse_push("protected branch hook declined")
    await world.label_issue()
    database = {"DATABASE_URL": new_database.urls[0]}
    resolving = asyncio.create_task(jobcard("resolve", "Demo/Project#1", **database))
    while not (await asyncio.wait([resolving], timeout=0.2))[0]:
        await world.settle()

    assert resolving.result() == (0, "Resolved.\n", "")
    await world.settle()
    assert len(world.branches) == 1
    assert (await world.logged("act"))[-1].actor == "operator"
    code, _, errors = await jobcard("resolve", "demo/project#1", **database)
    assert (code, errors) == (
        1,
        "jobcard: there is nothing to resolve: demo/project#1 is waiting\n",
    )


async def test_an_earlier_rounds_pull_request_that_lands_after_the_next_ones_is_closed(world):
    await world.start()
    world.faults.land_late("POST", "*/pulls", 100)
    await world.label_issue()
    await world.say("/jobcard stop")
    await world.say("/jobcard retry")
    await world.wait(170)

    assert [each["state"] for each in await world.maintainer.pull_requests()] == ["open", "closed"]
