import pytest

from lab.people import Refused, Runner
from tests.standin.support import announced, narrowed, propose, status_of


@pytest.fixture
def runner(github):
    return Runner(github)


async def outcome(person, run_id):
    run = await person.request("GET", f"actions/runs/{run_id}")
    return run["status"], run["conclusion"], run["run_attempt"]


async def test_each_workflow_run_is_a_suite_whose_check_runs_are_its_jobs(github, runner, bot):
    sha = (await propose(bot))["head"]["sha"]
    runner.start_workflow("main")
    first, second = runner.start_workflow(sha), runner.start_workflow(sha, name="Nightly")

    failed = runner.finish_job(first, "test", "failure")

    runs, checks = await bot.workflow_runs(sha), await bot.check_runs(sha)
    assert [(run["id"], run["conclusion"]) for run in runs] == [(second, None), (first, "failure")]
    assert [run["check_suite_id"] for run in runs] == [c["check_suite"]["id"] for c in checks]
    assert (checks[1]["id"], checks[1]["app"]["slug"]) == (failed, "github-actions")
    assert (await bot.request("GET", f"actions/jobs/{failed}"))["run_id"] == first
    assert announced(github, "workflow_run")[-2:] == [
        "workflow_run.in_progress",
        "workflow_run.completed",
    ]


async def test_a_job_that_waits_for_others_has_no_check_run_but_keeps_the_run_going(runner, bot):
    run = runner.start_workflow("main", "build", later=["test"])
    runner.finish_job(run, "build")

    assert [check["conclusion"] for check in await bot.check_runs("main")] == ["success"]
    assert await outcome(bot, run) == ("in_progress", None, 1)
    runner.finish_job(run, "test")
    assert await outcome(bot, run) == ("completed", "success", 1)


async def test_a_rerun_queues_the_failed_and_cancelled_jobs_anew(runner, bot):
    run = runner.start_workflow("main", "lint", "test", "slow")
    runner.finish_job(run, "lint")
    runner.finish_job(run, "test", "failure")
    with pytest.raises(Refused, match="already running"):
        await bot.rerun_failed_jobs(run)
    await bot.cancel_workflow(run)
    assert await outcome(bot, run) == ("completed", "failure", 1)

    await bot.rerun_failed_jobs(run)

    jobs = await bot.every(f"actions/runs/{run}/jobs", "jobs")
    assert [(job["status"], job["run_attempt"]) for job in jobs] == [
        ("completed", 1),
        ("queued", 2),
        ("queued", 2),
    ]
    assert len(await bot.check_runs("main")) == 5
    for job in runner.waiting_jobs(run):
        runner.finish_job(run, job)
    assert await outcome(bot, run) == ("completed", "success", 2)
    with pytest.raises(Refused, match="cannot be retried"):
        await bot.rerun_failed_jobs(run)


async def test_a_rerun_needs_actions_write_and_a_recent_run(github, clock, runner, maintainer):
    run = runner.start_workflow("main")
    runner.finish_job(run, "test", "failure")
    reader = await narrowed(github, clock.now, permissions={"actions": "read"})

    with pytest.raises(Refused, match="not accessible"):
        await reader.rerun_failed_jobs(run)
    clock.now += 31 * 24 * 3600
    with pytest.raises(Refused, match="over a month ago"):
        await maintainer.rerun_failed_jobs(run)


async def test_a_log_is_behind_a_link_that_needs_no_token_and_expires(github, clock, runner, bot):
    run = runner.start_workflow("main", "test", "lost")
    note = {"path": "src/lines.txt", "start_line": 2, "message": "Wrong"}
    job = runner.finish_job(run, "test", "failure", log=b"caf\xe9\nFAILED", annotations=[note])
    lost = runner.finish_job(run, "lost", "failure", log=None)

    link = (await bot.send("GET", f"actions/jobs/{job}/logs")).headers["location"]

    assert (await github.handle("GET", link, {})).body == (
        b"\xef\xbb\xbf2017-07-14T02:40:00.0000000Z caf\xe9\n2017-07-14T02:40:00.0000000Z FAILED\n"
    )
    [annotation] = await bot.every(f"check-runs/{job}/annotations")
    assert annotation.items() >= note.items()
    assert await status_of(bot, "GET", f"actions/jobs/{lost}/logs") == 404
    github.faults.fail("GET", "/_storage/*", status=503)
    assert (await github.handle("GET", link, {})).status == 503
    clock.now += 60
    assert (await github.handle("GET", link, {})).status == 403


async def test_runs_that_never_started_have_no_check_runs(runner, bot, maintainer):
    held = runner.start_workflow("main", awaits_approval=True)
    broken = runner.fail_to_start("main", name="Broken")

    assert await outcome(bot, held) == ("completed", "action_required", 1)
    assert await outcome(bot, broken) == ("completed", "startup_failure", 1)
    assert await bot.check_runs("main") == []
    suites = await bot.every("commits/main/check-suites", "check_suites")
    assert [suite["conclusion"] for suite in suites] == ["action_required", "startup_failure"]
    await maintainer.approve_workflow(held)
    assert await outcome(bot, held) == ("queued", None, 2)


async def test_the_apps_view_of_a_new_run_can_lag(github, runner, bot, maintainer):
    github.faults.lag_reads(5, "workflow_runs")
    sha = (await maintainer.branches())["main"]
    runner.start_workflow(sha)

    assert (len(await bot.workflow_runs(sha)), len(await maintainer.workflow_runs(sha))) == (0, 1)


async def test_rerun_on_a_check_tells_only_the_app_that_owns_it(github, bot, ci, maintainer):
    ours, theirs = await bot.report_check("main"), await ci.report_check("main")

    await maintainer.rerun_check(theirs["id"])
    await maintainer.rerun_check(ours["id"])
    await maintainer.rerun_check_suite(ours["check_suite"]["id"])

    asked = [name for name in announced(github) if name.endswith("rerequested")]
    assert asked == ["check_run.rerequested", "check_suite.rerequested"]
    assert {check["status"] for check in await bot.check_runs("main")} == {"completed"}
    assert await status_of(bot, "POST", f"check-runs/{theirs['id']}/rerequest") == 403
