import pytest

from lab.people import Person, Refused
from tests.standin.support import FILES, REPO, announced, branch_with_change, propose, status_of


@pytest.fixture
async def sha(bot):
    return (await propose(bot))["head"]["sha"]


async def test_a_suite_that_nobody_uses_stays_queued(github, bot, ci, sha):
    run = await ci.report_check(sha, conclusion=None)
    await ci.finish_check(run["id"])

    suites = await bot.every("commits/fix/check-suites", "check_suites")

    statuses = {suite["app"]["slug"]: suite["status"] for suite in suites}
    assert statuses == {"jobcard": "queued", "ci": "completed", "dormant": "queued"}
    assert announced(github)[-3:] == [
        *("check_run.created", "check_run.completed", "check_suite.completed")
    ]
    assert [pull["number"] for pull in run["pull_requests"]] == [1]


async def test_latest_hides_older_runs_only_within_a_suite(github, bot, ci, sha):
    await ci.report_check(sha, conclusion="cancelled")
    await ci.report_check(sha, conclusion="failure")
    github.acts.start_check_suite(REPO, sha)
    await ci.report_check(sha)
    await bot.report_check(sha, conclusion="neutral")

    path = f"commits/{sha}/check-runs"
    latest = await bot.every(path, "check_runs", app_id=github.ci_app.id, check_name="test")

    assert [run["conclusion"] for run in latest] == ["success", "failure"]
    assert len(await bot.check_runs(sha)) == 4
    suite = latest[0]["check_suite"]["id"]
    assert await bot.every(f"check-suites/{suite}/check-runs", "check_runs") == latest[:1]


async def test_a_completed_run_cannot_be_reopened(bot, sha):
    path = f"check-runs/{(await bot.report_check(sha))['id']}"

    await bot.request("PATCH", path, {"status": "in_progress"})

    assert (await bot.request("GET", path))["conclusion"] == "success"


async def test_only_the_app_that_made_a_run_may_change_it(maintainer, bot, ci, sha):
    run = await ci.report_check(sha, conclusion="failure")

    with pytest.raises(Refused, match="403"):
        await bot.finish_check(run["id"])
    with pytest.raises(Refused, match="authenticate via a GitHub App"):
        await maintainer.report_check(sha)


async def test_a_summary_is_limited_in_bytes(ci, sha):
    with pytest.raises(Refused, match="bytesize"):
        await ci.report_check(sha, summary="🙂" * 20_000)
    assert await ci.check_runs(sha) == []


async def test_statuses_combine_by_context_and_none_is_pending(bot, ci, sha):
    async def combined():
        return (await bot.request("GET", f"commits/{sha}/status"))["state"]

    assert await combined() == "pending"
    await ci.report_status(sha, state="error")
    assert await combined() == "failure"
    await ci.report_status(sha)
    assert await combined() == "success"
    assert len(await bot.every(f"commits/{sha}/statuses")) == 2
    assert await status_of(bot, "POST", f"statuses/{sha}", {"state": "success"}) == 403


@pytest.mark.parametrize("covered", [True, False])
async def test_other_apps_runs_may_need_a_subscription(make_github, covered):
    github = make_github(events=[])
    github.behaviours.auto_subscription_covers_other_apps = covered
    github.add_memory_repository(REPO, FILES)
    sha = await branch_with_change(Person.at(github, "maintainer"))

    await Person.at(github, "ci").report_check(sha)

    assert "check_suite.requested" in announced(github)
    assert ("check_run.completed" in announced(github)) == covered


async def test_the_app_learns_required_checks_from_two_places(maintainer, bot):
    await maintainer.protect_branch("main", "test")
    await maintainer.add_ruleset("main", "lint")

    branch, [rule] = (
        await bot.request("GET", "branches/main"),
        await bot.every("rules/branches/main"),
    )

    assert branch["protection"]["required_status_checks"]["contexts"] == ["test"]
    assert rule["parameters"]["required_status_checks"] == [{"context": "lint"}]
    assert await status_of(bot, "GET", "branches/main/protection") == 403
    assert await status_of(maintainer, "GET", "branches/main/protection") == 200


async def test_a_ruleset_holds_a_merge_until_its_check_passes(maintainer, ci, sha):
    await maintainer.add_ruleset("main", "test")
    with pytest.raises(Refused, match=r"405.*GH013"):
        await maintainer.merge(1)

    await ci.report_check(sha)

    await maintainer.merge(1)


async def test_protection_stops_the_app_and_lets_a_maintainer_by(maintainer, bot):
    await maintainer.protect_branch("main", "test")

    await maintainer.commit_file("a.txt", "a")
    with pytest.raises(Refused, match=r"409.*GH006"):
        await bot.commit_file("b.txt", "b")

    await maintainer.request("DELETE", "branches/main/protection")
    await bot.commit_file("b.txt", "b")
