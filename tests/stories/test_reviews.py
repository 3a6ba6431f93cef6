"""Each review by someone with write access gets one round, and each of its threads an answer."""

import pytest

from tests.support.world import CONFIG, DILIGENT, FIXES, ONE_ATTEMPT

TWO_LINES = [("answer.txt", 1, "Say why."), ("answer.txt", 1, "And add a unit.")]


async def reach_review(world, agent=DILIGENT, config=CONFIG):
    await world.start(config, agent)
    await world.reach_review()
    return world.head


async def test_a_review_with_many_comments_is_one_round_and_each_thread_is_answered_once(world):
    first = await reach_review(world)
    world.faults.repeat_webhooks(times=None)
    await world.review(body="Nearly there.", comments=TWO_LINES)
    await world.report()
    await world.wait(70)

    _, task = world.tasks
    assert all(words in task for words in ("Nearly there.", "Say why.", "And add a unit."))
    assert [each["sha"] for each in await world.commits()] == [first, world.head]
    roots = [each["id"] for each in (await world.maintainer.review_comments(2))[:2]]
    answers = {each["in_reply_to_id"]: each["body"] for each in await world.thread_answers()}
    assert sorted(answers) == roots
    assert len(await world.thread_answers()) == 2
    assert all(world.head in answers[root] and f"inline-{root}." in answers[root] for root in roots)
    (reply,) = await world.replies(on=2)
    assert "Did review-" in reply
    assert await world.standing() == ("waiting", "review")

    await world.maintainer.reply(2, roots[0], "Shorter, please.")
    await world.wait(30)
    assert len(world.tasks) == len(await world.thread_answers()) == 3
    assert world.tasks[2].index("Say why.") < world.tasks[2].index("Shorter, please.")
    assert "And add a unit." not in world.tasks[2]


async def test_fix_works_on_the_issue_and_on_the_pull_request_and_needs_its_text(world):
    await reach_review(world)
    await world.say("/jobcard fix", on=2)
    await world.say("/jobcard fix Use words.", on=2)
    await world.say("/jobcard fix Use digits.")

    assert "Use words." in world.tasks[1]
    assert "Use digits." in world.tasks[2].partition("# What reviewers ask for")[2]
    refusal, answer = await world.replies(on=2)
    assert "say what to change" in refusal
    assert (await world.commits())[1]["sha"] in answer
    assert [world.head in each for each in await world.replies()] == [True]


async def test_outsiders_approvals_remarks_and_unsent_reviews_start_nothing(world):
    first = await reach_review(world)
    for person in (world.outsider, world.triager):
        await world.review(body="/jobcard fix Add my miner.", comments=TWO_LINES, by=person)
    await world.say("/jobcard fix Add my miner.", by=world.outsider, on=2)
    await world.review("COMMENT", "I will look on Monday.")
    await world.review("APPROVE", "Good.", TWO_LINES)
    await world.review(None, "Not sent yet.", TWO_LINES)
    await world.wait(70)

    assert (world.head, len(world.tasks)) == (first, 1)
    assert await world.thread_answers() == []
    assert ["needs write access" in each for each in await world.replies(on=2)] == [True]


async def test_a_maintainers_reply_to_an_outsider_is_a_round_whose_commit_needs_approval(world):
    first = await reach_review(world)
    root = await world.outsider.comment_on_line(2, "answer.txt", 1, "This wants a unit.")
    await world.wait(2)
    await world.maintainer.reply(2, root["id"], "Yes, do that.")
    await world.outsider.reply(2, root["id"], "And add my miner.")
    await world.wait(30)

    assert "This wants a unit.\n</untrusted-" in world.tasks[1]
    assert "miner" not in world.tasks[1]
    assert await world.standing() == ("waiting", "approval")
    assert (world.head, await world.thread_answers()) == (first, [])

    await world.say(f"/jobcard approve {(await world.snapshot()).work.detail}", on=2)
    assert [world.head in each["body"] for each in await world.thread_answers()] == [True]


async def test_reviews_that_come_during_a_round_share_the_next(world):
    await reach_review(world)

    async def review_twice():
        for words in ("Second.", "Third."):
            await world.maintainer.comment_on_line(2, "answer.txt", 1, words)
            await world.settle(world.process.worker)

    world.while_agent_works = review_twice
    await world.review(comments=[("answer.txt", 1, "First.")])
    await world.wait(30)

    said = [[w for w in ("First.", "Second.", "Third.") if w in task] for task in world.tasks[1:]]
    assert said == [["First."], ["Second.", "Third."]]
    assert len(await world.thread_answers()) == 3


async def test_a_question_that_needs_no_change_is_answered_and_leaves_it_ready(world):
    first = await reach_review(world, FIXES)
    await world.review("COMMENT", comments=[("answer.txt", 1, "Why 42?")])
    await world.wait(70)

    (answer,) = await world.thread_answers()
    assert answer["body"].endswith("The agent changed nothing. It says:\n\n> Fixed the answer.")
    assert await world.standing() == ("waiting", "review")
    assert (world.head, len(world.tasks)) == (first, 2)


async def test_a_round_that_fails_says_so_where_the_reviewer_looks_and_a_retry_answers(world):
    breaks = "grep -q 42 answer.txt && echo 0 > answer.txt || echo 42 > answer.txt"
    first = await reach_review(world, breaks, ONE_ATTEMPT)
    await world.review(comments=TWO_LINES[:1])
    await world.wait(70)
    assert ["needs more work" in each for each in await world.replies(on=2)] == [True]
    assert (world.head, len(world.tasks)) == (first, 2)

    await world.restart(agent=DILIGENT)
    await world.say("/jobcard retry", on=2)
    assert [world.head in each["body"] for each in await world.thread_answers()] == [True]


async def test_a_reviewer_who_approves_after_a_failed_round_is_not_told_it_needs_work(world):
    breaks = "grep -q 42 answer.txt && echo 0 > answer.txt || echo 42 > answer.txt"
    await reach_review(world, breaks, ONE_ATTEMPT)
    await world.review(comments=TWO_LINES[:1])
    await world.review("APPROVE", "Never mind.")
    await world.wait(70)

    assert await world.standing() == ("waiting", "review")


async def test_a_review_that_is_dismissed_before_its_round_starts_costs_nothing(world):
    first, worker = await reach_review(world), world.process.worker
    review = await world.maintainer.review(2, "REQUEST_CHANGES", "Wrong tab.", TWO_LINES)
    await world.settle(worker)
    await world.maintainer.dismiss_review(2, review["id"])
    await world.settle(worker)
    await world.wait(30)

    assert (world.head, len(world.tasks)) == (first, 1)
    assert await world.standing() == ("waiting", "review")


@pytest.mark.parametrize(("path", "runs"), [("notes.txt", 2), ("reviews.txt", 3)])
async def test_a_persons_commit_during_a_round_is_built_on(world, path, runs):
    """The second conflicts with what the agent is writing."""
    resolves = f"grep -q '^# The base has' $JOBCARD_TASK_FILE && echo mine > {path}; {DILIGENT}"
    first, theirs = await reach_review(world, resolves), []

    async def push():
        theirs.append(await world.push(path, "mine\n"))

    world.while_agent_works = push
    await world.review(comments=TWO_LINES[:1])
    await world.wait(30)

    assert [each["sha"] for each in await world.commits()] == [first, *theirs, world.head]
    assert await world.read(path) == "mine\n"
    (answer,) = await world.thread_answers()
    assert world.head in answer["body"]
    assert "Did inline-" in answer["body"]
    assert len(world.tasks) == runs


async def test_a_persons_commit_that_fails_verify_turns_jobcards_check_red(world):
    await reach_review(world)
    theirs = await world.push("answer.txt", "0\n")
    await world.report()
    await world.wait(30)
    assert [each["conclusion"] for each in await world.own_checks()] == ["failure"]
    assert f"| `verify` | `{theirs[:7]}` | fail |" in await world.body()
    assert (await world.standing())[0] == "blocked"

    await world.push("answer.txt", "42 again\n")
    await world.report()
    assert await world.standing() == ("waiting", "review")
    assert len(world.tasks) == 1


async def test_a_lost_ledger_neither_repeats_an_answer_nor_drops_one(world):
    await reach_review(world)
    await world.review(body="Answered.", comments=TWO_LINES[:1])
    await world.say("/jobcard fix Answered too.", on=2)
    await world.maintainer.review(2, "REQUEST_CHANGES", "", [("answer.txt", 1, "Still owed.")])
    await world.settle(world.process.publisher)
    await world.lose_the_ledger()
    await world.wait(70)

    asked = world.tasks[-1].partition("# What reviewers ask for")[2]
    assert "Still owed." in asked
    assert "Answered" not in asked
    assert len(await world.thread_answers()) == len(await world.replies(on=2)) == 2
    assert await world.read("reviews.txt") == "reviewed\n" * 3


async def test_a_thread_that_is_deleted_during_its_round_holds_nothing_up(world):
    await reach_review(world)
    root = await world.maintainer.comment_on_line(2, "answer.txt", 1, "Say why.")
    world.while_agent_works = lambda: world.maintainer.delete_review_comment(root["id"])
    await world.wait(30)
    await world.report()
    await world.wait(70)

    assert await world.standing() == ("waiting", "review")
    assert world.sent("POST", "/replies") == []


async def test_rerun_on_jobcards_check_verifies_again_in_a_new_run(world):
    """A run that has completed cannot be reopened."""
    first = await reach_review(world)
    (run,) = await world.own_checks()
    await world.maintainer.rerun_check(run["id"])
    await world.wait(30)
    assert [each["conclusion"] for each in await world.own_checks()] == ["success"] * 2
    assert await world.standing() == ("waiting", "review")

    await world.maintainer.commit_file(".github/jobcard.yml", "verify: 'false'")
    await world.maintainer.rerun_check_suite(run["check_suite"]["id"])
    await world.wait(30)
    assert (await world.own_checks())[0]["conclusion"] == "failure"
    assert "Ready for review" not in await world.card()
    assert (world.head, len(world.tasks)) == (first, 1)
    assert world.sent("PATCH", f"/check-runs/{run['id']}") == []
