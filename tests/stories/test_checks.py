import pytest

from lab.install import REPOSITORY
from tests.support.world import GIVES_UP_ON_CONFLICTS, ONE_ATTEMPT

VERIFY_ONLY = "verify: grep -q 42 answer.txt"


async def test_a_green_check_on_another_commit_readies_nothing(world):
    await world.start()
    base = world.repository.tip("main")
    await world.label_issue()
    await world.ci.report_check(base)
    await world.ci.report_status(base)
    await world.wait(130)

    assert await world.is_draft()
    assert await world.standing() == ("waiting", "checks")


async def test_green_on_the_last_head_does_not_ready_the_next(world):
    await world.start(agent="echo 42 >> answer.txt")
    await world.label_issue()
    first = (await world.pull_request())["head"]["sha"]
    await world.report("failure")
    assert "These CI checks failed on it: test" in world.tasks[1]
    await world.ci.report_check(first)
    await world.settle()
    assert await world.is_draft()

    await world.report()
    assert not await world.is_draft()
    assert len(await world.maintainer.every("pulls/2/commits")) == 2


async def test_a_commit_status_counts_like_a_check_run(world):
    await world.start(ONE_ATTEMPT)
    await world.label_issue()
    head = (await world.pull_request())["head"]["sha"]
    for state, reason in [
        ("pending", "checks"),
        ("failure", "checks_failed"),
        ("success", "review"),
    ]:
        await world.ci.report_status(head, state=state)
        await world.settle()
        assert (await world.standing())[1] == reason


async def test_a_cancelled_check_is_no_verdict_and_costs_no_attempt(world):
    await world.start()
    await world.label_issue()
    await world.report("cancelled")
    assert await world.standing() == ("blocked", "checks_cancelled")

    await world.report()
    assert await world.standing() == ("waiting", "review")
    assert len(world.tasks) == 1


async def test_with_neither_verify_nor_ci_it_stays_a_draft_that_says_unverified(world):
    await world.start(None)
    await world.label_issue()
    await world.wait(130)

    pull_request = await world.pull_request()
    assert pull_request["draft"]
    assert "unverified" in pull_request["body"]
    assert "unverified" in await world.card()
    (own,) = await world.maintainer.check_runs(pull_request["head"]["sha"])
    assert own["conclusion"] == "neutral"

    await world.report()
    assert not await world.is_draft()


async def test_with_verify_and_no_sign_of_ci_it_is_ready_once_checks_have_had_time(world):
    await world.start(VERIFY_ONLY)
    await world.label_issue()
    assert await world.is_draft()

    await world.wait(16)
    assert not await world.is_draft()


async def test_jobcards_own_green_check_never_stands_in_for_ci(world):
    await world.start(VERIFY_ONLY, files={".github/workflows/ci.yml": "on: pull_request\n"})
    await world.label_issue()
    await world.wait(601)

    assert await world.is_draft()
    assert await world.standing() == ("blocked", "checks_missing")


async def test_a_check_that_registers_late_is_not_missed(world):
    await world.start(VERIFY_ONLY)
    await world.label_issue()
    await world.report(name="lint")
    await world.wait(5)
    await world.report(None, name="test")
    await world.wait(60)

    assert await world.is_draft()


@pytest.mark.parametrize("rule", ["protect_branch", "add_ruleset"])
async def test_the_branchs_rules_say_which_checks_are_required(world, rule):
    await world.start(VERIFY_ONLY)
    await getattr(world.maintainer, rule)("main", "test", "Jobcard")
    await world.label_issue()
    await world.report("failure", name="optional")
    await world.wait(20)
    assert await world.standing() == ("waiting", "checks")

    await world.report()
    assert not await world.is_draft()


async def test_a_pass_in_one_suite_does_not_hide_a_failure_in_another(world):
    """A suite that stays queued for ever is there in every story."""
    await world.start(ONE_ATTEMPT)
    await world.label_issue()
    await world.report("failure")
    world.acts.start_check_suite(REPOSITORY, (await world.pull_request())["head"]["sha"])
    await world.report()

    assert await world.standing() == ("blocked", "checks_failed")


async def test_the_few_checks_that_run_on_a_conflict_are_not_green(world):
    await world.start(VERIFY_ONLY, GIVES_UP_ON_CONFLICTS)
    await world.label_issue()
    await world.maintainer.commit_file("answer.txt", "40\n")
    await world.report(name="licence")
    await world.wait(130)

    assert await world.is_draft()
    assert await world.standing() == ("blocked", "conflict")


async def test_a_commit_pushed_just_before_marking_ready_stops_it(world):
    """The pull request still shows the old head."""
    await world.start()
    await world.label_issue()
    head = (await world.pull_request())["head"]
    await world.ci.report_check(head["sha"])
    await world.settle(world.process.publisher)
    world.faults.lag_reads(600, "pull_heads")
    await world.maintainer.commit_file("answer.txt", "0\n", branch=head["ref"])
    await world.process.publisher.step()
    await world.wait(10)

    assert await world.is_draft()
    assert await world.standing() == ("blocked", "branch_unfinished")


async def mutate(world, name):
    mutation = "mutation($id: ID!) { %s(input: {pullRequestId: $id}) { clientMutationId } }"
    variables = {"id": (await world.pull_request())["node_id"]}
    body = {"query": mutation % name, "variables": variables}
    assert "errors" not in await world.maintainer.request("POST", "/graphql", body)
    await world.settle()


@pytest.mark.parametrize("readied_by", ["jobcard", "maintainer"])
async def test_a_pull_request_turned_back_into_a_draft_stays_one(world, readied_by):
    await world.start()
    await world.label_issue()
    if readied_by == "maintainer":
        await mutate(world, "markPullRequestReadyForReview")
    await world.report()
    await mutate(world, "convertPullRequestToDraft")
    await world.wait(130)

    assert await world.is_draft()
    assert await world.standing() == ("waiting", "kept_as_draft")


async def test_where_drafts_are_not_supported_the_card_still_waits_for_checks(world):
    await world.start()
    world.github.behaviours.drafts_are_supported = False
    await world.label_issue()
    assert await world.standing() == ("waiting", "checks")

    await world.report()
    assert await world.standing() == ("waiting", "review")


async def test_evidence_full_of_emoji_fits_a_check_runs_limit_in_bytes(world):
    await world.start("verify: yes 🎉🎉🎉🎉🎉🎉🎉🎉 | head -n 20000")
    await world.label_issue()

    (own,) = await world.maintainer.check_runs(world.branches[0])
    assert "🎉" in own["output"]["summary"]


async def test_a_conflict_is_not_forgotten_when_the_base_moves(world):
    await world.start(ONE_ATTEMPT, GIVES_UP_ON_CONFLICTS)
    await world.label_issue()
    await world.maintainer.commit_file("answer.txt", "40\n")
    await world.report()
    await world.wait(2)
    await world.maintainer.commit_file("other.txt", "x\n")
    await world.wait(130)

    assert await world.is_draft()
    assert await world.standing() == ("blocked", "conflict")


async def test_a_run_that_was_cancelled_for_its_twin_does_not_block(world):
    await world.start()
    await world.label_issue()
    await world.report("cancelled")
    world.acts.start_check_suite(REPOSITORY, (await world.pull_request())["head"]["sha"])
    await world.report()

    assert not await world.is_draft()


async def test_closing_and_reopening_the_pull_request_to_start_ci_ends_nothing(world):
    await world.start()
    await world.label_issue()
    await world.maintainer.close_pull_request(2)
    await world.wait(3)
    await world.maintainer.reopen(2)
    await world.report()
    await world.wait(20)

    assert await world.standing() == ("waiting", "review")
