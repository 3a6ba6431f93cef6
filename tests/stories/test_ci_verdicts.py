"""Only a real failure starts a repair. Every other verdict costs no model call."""

import pytest

from lab.install import REPOSITORY
from tests.support.world import CONFIG, DILIGENT, WORKFLOW

NO_RERUNS = "verify: grep -q 42 answer.txt\nchecks: {required: [test], reruns: 0}\n"
RERUN = "/rerun-failed-jobs"
LOST_RUNNER = [{"message": "The hosted runner: 7 lost communication with the server."}]


async def start_ci(world, config=CONFIG, agent=DILIGENT, *jobs, **how):
    await world.start(config, agent, WORKFLOW)
    await world.label_issue()
    run = world.runner.start_workflow(world.head, *jobs, **how)
    await world.settle()
    return run


async def verdicts(world):
    return [each.state for each in await world.logged("ci")]


async def test_a_failure_is_run_again_once_and_then_repaired_from_its_log(world):
    run = await start_ci(world, CONFIG, DILIGENT, "test", "lint")
    first = world.head
    await world.finish(run, "failure")
    assert world.sent("POST", RERUN) == [], "GitHub runs nothing again while a job is running"
    await world.finish(run, job="lint", log="Lint is content.")
    assert len(world.sent("POST", RERUN)) == len(world.tasks) == 1

    token = "ghp_" + "a1B2" * 9
    lines = ["Installing"] * 5_000 + [f"\x1b[31massert 41 == 42\x1b[0m {token}", "##[error]Exit 1"]
    log = "\n".join([*lines, "Cleaning up"])
    note = {"message": "expected a list", "path": "answer.txt"}
    await world.finish(run, "failure", log=log, annotations=[note])

    _, task = world.tasks
    quoted = task[task.rindex("<untrusted-") :]
    assert "assert 41 == 42" in quoted
    assert "answer.txt:1: expected a list" in quoted
    assert len(quoted) < 3_000
    assert not [each for each in (token, "\x1b", "Cleaning up", "Lint is") if each in task]
    assert len(world.sent("POST", RERUN)) == 1
    assert [each["sha"] for each in await world.commits()] == [first, world.head]
    assert first not in await world.body(), "a new head voids the old evidence"
    assert await world.standing() == ("waiting", "checks")

    await world.finish(world.runner.start_workflow(world.head))
    assert not await world.is_draft()
    assert await verdicts(world) == ["failed", "passed"]


async def test_a_flake_costs_nothing_and_is_told_to_the_reviewer(world):
    run = await start_ci(world)
    await world.finish(run, "failure")
    await world.wait(30)
    assert await world.is_draft()
    await world.finish(run)

    assert await world.standing() == ("waiting", "review")
    assert f"| `test` | `{world.head[:7]}` | flaky | [open](" in await world.body()
    assert (await verdicts(world))[-1] == "flaky"
    assert len(world.tasks) == 1


async def test_a_queued_repair_is_dropped_when_a_person_runs_the_failed_check_again(world):
    run = await start_ci(world, NO_RERUNS)
    first, worker = world.head, world.process.worker
    world.runner.finish_job(run, "test", "failure")
    await world.wait(3, worker)
    assert "CI failed, so the change is being repaired" in await world.card()

    await world.maintainer.rerun_failed_jobs(run)
    await world.settle(worker)
    await world.settle()
    await world.finish(run)

    assert await world.standing() == ("waiting", "review")
    assert (world.head, len(world.tasks)) == (first, 1)


async def test_repairs_share_the_budget_of_attempts_until_a_maintainer_asks_for_more(world):
    await world.start(f"{CONFIG}budget: {{attempts: 2}}", DILIGENT)
    await world.label_issue()
    await world.report("failure")
    await world.report("failure")
    await world.wait(70)
    assert await world.standing() == ("blocked", "checks_failed")
    assert "no attempt is left" in await world.card()
    assert len(world.tasks) == 2

    await world.say("/jobcard retry")
    await world.report()
    assert await world.read("repairs.txt") == "repaired\n" * 2
    assert await world.standing() == ("waiting", "review")


async def test_a_failure_that_the_base_has_too_waits_for_the_base_and_merges_its_cure(world):
    await world.start(agent=DILIGENT)
    await world.ci.report_check(world.repository.tip("main"), conclusion="failure")
    await world.label_issue()
    await world.report("failure")
    assert await world.standing() == ("blocked", "checks_failing_on_base")
    assert "| already failing on the base |" in await world.body()

    cure = await world.maintainer.commit_file("cure.txt", "x\n")
    await world.wait(61)
    assert await world.standing() == ("blocked", "checks_failing_on_base")
    await world.ci.report_check(cure)
    await world.wait(61)
    assert await world.read("cure.txt") == "x\n"

    await world.report()
    assert await world.standing() == ("waiting", "review")
    assert len(world.tasks) == 1


async def test_a_runner_that_was_lost_on_the_base_excuses_no_failure(world):
    run = await start_ci(world)
    on_base = world.runner.start_workflow(world.repository.tip("main"), "test")
    await world.finish(on_base, "failure", annotations=LOST_RUNNER)
    for _ in range(2):
        await world.finish(run, "failure")

    assert len(world.tasks) == 2


async def test_a_retry_on_a_failure_that_the_base_has_too_tells_the_agent_of_it(world):
    """The issue may be about that very failure."""
    await world.start(agent=DILIGENT)
    await world.ci.report_check(world.repository.tip("main"), conclusion="failure")
    await world.label_issue()
    await world.ci.report_check(world.head, conclusion="failure", summary="No module named yaml")
    await world.say("/jobcard retry")

    assert "No module named yaml" in world.tasks[1]


@pytest.mark.parametrize(
    ("conclusion", "annotations"), [("timed_out", []), ("failure", LOST_RUNNER)]
)
async def test_a_runner_that_breaks_down_is_run_again_and_never_repaired(
    world, conclusion, annotations
):
    run = await start_ci(world)
    for _ in range(2):
        await world.finish(run, conclusion, annotations=annotations)
    await world.wait(70)
    assert await world.standing() == ("blocked", "checks_infrastructure")
    assert len(world.sent("POST", RERUN)) == len(world.tasks) == 1

    await world.maintainer.rerun_failed_jobs(run)
    await world.finish(run)
    assert await world.standing() == ("waiting", "review")
    assert "| passed |" in await world.body(), "no test failed, so it is no flake"


async def test_a_run_that_awaits_approval_or_was_cancelled_is_left_to_people(world):
    run = await start_ci(world, awaits_approval=True)
    assert await world.standing() == ("blocked", "checks_awaiting_approval")
    await world.maintainer.approve_workflow(run)
    await world.settle()
    assert await world.standing() == ("waiting", "checks")

    await world.maintainer.cancel_workflow(run)
    await world.wait(70)
    assert await world.standing() == ("blocked", "checks_cancelled")
    assert world.sent("POST", RERUN) == []
    assert await verdicts(world) == ["awaiting approval", "cancelled"]
    assert len(world.tasks) == 1


async def test_a_required_check_that_never_starts_is_named_and_so_is_a_broken_workflow(world):
    await world.start(agent=DILIGENT, files=WORKFLOW)
    await world.label_issue()
    await world.report(name="lint")
    await world.wait(601)
    assert await world.standing() == ("blocked", "checks_missing")
    assert f"| `test` | `{world.head[:7]}` | never started |" in await world.body()

    world.runner.fail_to_start(world.head, name="Build")
    await world.wait(70)
    assert await world.standing() == ("blocked", "checks_infrastructure")
    assert "`Build` broke down" in await world.card()
    assert len(world.tasks) == 1


async def test_a_job_that_has_no_check_run_yet_is_waited_for(world):
    run = await start_ci(world, "verify: 'true'", DILIGENT, "build", later=["test"])
    await world.finish(run, job="build")
    await world.wait(70)
    assert await world.is_draft()

    await world.finish(run)
    assert not await world.is_draft()


async def test_another_apps_pass_does_not_hide_a_failure_of_the_same_name(world):
    run = await start_ci(world, f"{NO_RERUNS}budget: {{attempts: 1}}")
    await world.finish(run, "failure", log=None)
    await world.report()

    assert await world.standing() == ("blocked", "checks_failed")
    assert (await world.body()).count("| `test` |") == 2


async def test_a_rerun_that_github_refuses_leads_to_a_repair_even_with_no_log(world):
    run = await start_ci(world)
    world.faults.fail("POST", f"*{RERUN}", status=403, times=None)
    await world.finish(run, "failure", log=None)
    await world.wait(70)

    assert await world.read("repairs.txt") == "repaired\n"


async def test_a_failure_on_a_superseded_commit_or_on_a_persons_starts_no_repair(world):
    run = await start_ci(world, NO_RERUNS)
    await world.push("notes.txt", "mine\n")
    await world.finish(run, "failure")
    assert await world.standing() == ("waiting", "checks")

    world.acts.start_check_suite(REPOSITORY, world.head)
    await world.report("failure")
    assert await world.standing() == ("blocked", "checks_failed")
    assert len(world.tasks) == 1
