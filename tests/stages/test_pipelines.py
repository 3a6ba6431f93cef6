"""One label, several stages, and one pull request."""

import re
from pathlib import Path

import pytest

from tests.stages.scripts import (
    NEW_TEST,
    OLD_TEST,
    REPRODUCES,
    TESTED,
    VERIFIED,
    agent,
    answers,
    files_of,
    if_told,
    reviews,
    stages_of,
    triages,
)
from tests.support.world import CONFIG, FIXES

REPRODUCED = TESTED + "pipelines: {jobcard: [reproduce, fix]}\n"
REVIEWED = "pipelines: {jobcard: [fix, review]}\n"
SENDS_BACK = reviews(risk="medium", findings=[{"text": "It has no note."}], send_back=True)


async def test_the_fix_inherits_the_failing_test_and_cannot_alter_it(world):
    weakens, deletes = f"echo true > {NEW_TEST}; {FIXES}", f"rm {NEW_TEST}; {FIXES}"
    fix = if_told("was rejected", deletes, weakens)
    await world.start(REPRODUCED + "budget: {attempts: 2}", agent(fix=fix), OLD_TEST)

    await world.label_issue()

    assert await world.causes() == ["reproduced", "policy", "policy"]
    assert f"{NEW_TEST} reproduces the issue, and may not be altered" in await world.card()
    assert f"Make it pass without altering it: {NEW_TEST}" in world.tasks[1]
    assert not world.branches


async def test_a_fix_that_is_replayed_must_still_make_the_inherited_test_pass(world):
    await world.start(REPRODUCED, agent(), OLD_TEST)
    world.while_agent_works = lambda: world.maintainer.commit_file("other.txt", "x\n")

    await world.label_issue()

    manifest = (await world.snapshot()).manifest
    assert (manifest.replays, manifest.config.proof.required) == (1, True)
    assert await world.causes() == ["reproduced", "accepted", "accepted"]


# `verify` does not run the test, so only the proof can notice that the fix is undone.
PROVED_ONLY = (
    "verify: true\nchecks: {required: [test]}\nbudget: {attempts: 1}\n"
    """proof: {command: 'for each; do sh -e "$each"; done'}\n"""
    "pipelines: {jobcard: [reproduce, fix]}"
)


async def test_a_retry_on_the_branch_must_still_make_the_inherited_test_pass(world):
    fix = if_told("# Earlier work", "echo 40 > answer.txt", FIXES)
    await world.start(PROVED_ONLY, agent(fix=fix), OLD_TEST)
    await world.label_issue()
    await world.report("failure")

    await world.say("/jobcard retry")

    assert "a proof of the fix is required" in await world.card()
    assert await world.read("answer.txt") == "42\n"


async def test_no_proof_is_required_once_a_person_has_taken_the_test_off_the_branch(world):
    fix = if_told("# Earlier work", "echo again > more.txt", FIXES)
    await world.start(PROVED_ONLY, agent(fix=fix), OLD_TEST)
    await world.label_issue()
    (branch,), path = world.branches, f"contents/{NEW_TEST}"
    blob = (await world.maintainer.request("GET", path, ref=branch))["sha"]
    removal = {"message": "Drop it", "sha": blob, "branch": branch}
    await world.maintainer.request("DELETE", path, removal)
    await world.settle()
    await world.report("failure")

    await world.say("/jobcard retry")

    assert await world.read("more.txt") == "again\n"


async def test_could_not_reproduce_says_what_was_tried_and_a_retry_goes_on_from_there(world):
    passes = f"echo true > {NEW_TEST}; echo I tried it on a Monday."
    cheats = f"echo 40 > answer.txt; {REPRODUCES}"
    reproduce = if_told("Tuesday", REPRODUCES, if_told("was rejected", passes, cheats))
    config = TESTED + "pipelines: {jobcard: [triage, reproduce, fix]}\nbudget: {attempts: 2}"
    await world.start(config, agent(reproduce=reproduce), OLD_TEST)

    await world.label_issue()

    assert await world.standing() == ("blocked", "not_reproduced")
    summary = (await world.card()).partition("**Next:**")[0]
    assert "Could not reproduce" in summary
    assert "I tried it on a Monday." in summary
    assert not world.branches

    await world.maintainer.commit_file("README.md", "The base moves on.\n")
    await world.say("/jobcard retry It shows on a Tuesday.")

    assert stages_of(world.tasks) == ["triage", *["reproduce"] * 3, "fix"]
    assert await files_of(world.maintainer, await world.pull_request()) == ["answer.txt", NEW_TEST]
    assert f"Jobcard saw `{NEW_TEST}` fail on the base" in await world.card()


async def test_a_second_agent_reviews_and_sends_back_only_so_often(world):
    first = agent(fix=if_told("It has no note.", "echo A note. > note.txt", FIXES), review="exit 1")
    second = agent(fix="exit 1", review=f"echo VANDAL > answer.txt; {SENDS_BACK}")
    await world.start(VERIFIED + REVIEWED, first, escalation_agent_command=second)

    await world.label_issue()

    assert await world.causes() == ["accepted", "answered"] * 2
    assert (await world.read("answer.txt"), await world.read("note.txt")) == ("42\n", "A note.\n")
    assert len(await world.commits()) == 1
    body = await world.body()
    assert "which it still wants addressed" in body
    assert "- It has no note." in body
    assert f"reading of `{world.head[:7]}`" in body


async def test_a_review_never_stands_in_for_a_check(world):
    fix = if_told("was rejected", FIXES, "echo 40 > answer.txt")
    await world.start(CONFIG + REVIEWED + "budget: {attempts: 2}", agent(fix=fix))

    await world.label_issue()
    await world.wait(30)

    assert stages_of(world.tasks) == ["fix", "fix", "review"]
    assert "+42" in world.tasks[2]
    assert "| `grep -q 42 answer.txt` |" in world.tasks[2]
    assert "Fixed the answer." not in world.tasks[2]
    assert await world.standing() == ("waiting", "checks")

    await world.report("failure")

    assert await world.standing() == ("blocked", "checks_failed")
    assert await world.is_draft()


async def test_an_outsiders_issue_is_questioned_fixed_reviewed_approved_and_confirmed(world):
    config = VERIFIED + (
        "reporter_confirms: true\n"
        "stages: {security: {does: review, instructions: Look for holes.}}\n"
        "pipelines: {jobcard: [triage, fix, review, security]}\n"
    )
    script = agent(
        triage=if_told("version 3", triages(), triages(questions=["Which version?"])),
        fix=if_told("What reviewers ask", "echo x > more.txt", FIXES),
        review=if_told("holes", reviews(risk="high", findings=[{"text": "A hole."}]), reviews()),
    )
    await world.start(config, script)
    await world.label_issue(by=world.outsider)
    await world.say("It is version 3.", by=world.outsider)

    assert stages_of(world.tasks) == ["triage", "triage", "fix", "review", "review"]
    assert "It is version 3." in world.tasks[2]
    assert await world.standing() == ("waiting", "approval")
    assert "A hole." in await world.card()

    async def approve():
        await world.say(re.search(r"/jobcard approve \w+", await world.card())[0])
        await world.wait(20)
        return world.head

    first = await approve()
    assert "It is a small change." in await world.body()
    assert "A hole." in await world.body()
    assert "@outsider, pull request #2 may fix this" in (await world.replies())[-1]
    await world.say(f"/jobcard confirm {first}")
    assert "only the person who opened the issue" in (await world.replies())[-1]
    await world.say("/jobcard fix Add more")
    second = await approve()
    await world.say(f"/jobcard confirm {first}", by=world.outsider)

    assert "Nothing was confirmed" in (await world.replies())[-1]
    assert await world.standing() == ("waiting", "confirmation")
    assert await world.is_draft()
    # The card must not pass off the review of one commit as that of the next.
    assert f"**Security** of `{first[:7]}`" in await world.card()

    await world.say(f"/jobcard confirm {second[:7]}", by=world.outsider, on=2)

    assert await world.standing() == ("waiting", "review")
    assert not await world.is_draft()


async def test_an_outsiders_answer_does_not_shape_a_change_that_nobody_will_approve(world):
    triage = if_told("version 3", triages(summary="On version 3."), triages(questions=["Which?"]))
    config = VERIFIED + "approval: never\npipelines: {jobcard: [triage, fix]}"
    await world.start(config, agent(triage=triage))
    await world.label_issue(by=world.outsider)

    await world.say("It is version 3.", by=world.outsider)

    assert stages_of(world.tasks) == ["triage", "triage", "fix"]
    assert "version 3" not in world.tasks[2]


async def test_the_new_stages_in_the_docs_run_by_configuration_alone(world):
    page = (Path(__file__).parents[2] / "docs/stages.md").read_text()
    example = re.search(r"## A stage of your own\n.*?```yaml\n(.*?)```", page, re.DOTALL)[1]
    notes = if_told("was rejected", "echo Mended. >> CHANGELOG.md", "echo 142 > answer.txt")
    script = agent(
        comment=answers(summary="Change one line of answer.txt."),
        fix=if_told("to CHANGELOG.md", notes, if_told("Change one line", FIXES, "exit 1")),
    )
    await world.start(VERIFIED + example, script)
    await world.file_issue()

    await world.maintainer.label(world.number, "jobcard:feature")
    await world.settle()

    ran = [(each.stage, each.cause) for each in (await world.snapshot()).attempts]
    assert ran == [
        ("plan", "answered"),
        ("fix", "accepted"),
        ("changelog", "policy"),
        ("changelog", "accepted"),
        ("review", "answered"),
    ]
    assert await files_of(world.maintainer, await world.pull_request()) == [
        "CHANGELOG.md",
        "answer.txt",
    ]
    assert await world.read("answer.txt") == "42\n"
    assert "**Plan**\n\nChange one line of answer.txt." in await world.card()


async def test_a_blocked_issue_waits_visibly_and_starts_from_what_its_blocker_left(world):
    await world.start(VERIFIED, f"cp groundwork.txt seen.txt; {FIXES}")
    blocker, other = await world.file_issue("Groundwork"), await world.file_issue("Unending")
    for by in (other, blocker):
        await world.maintainer.block(await world.file_issue(), by)
        await world.maintainer.label(world.number, "jobcard")
    await world.settle()

    assert await world.standing() == ("blocked", "blocked_by")
    assert f"This issue is blocked by #{blocker}." in await world.card()
    assert world.tasks == []

    await world.maintainer.commit_file("groundwork.txt", "Laid.\n")
    await world.maintainer.close_issue(blocker)
    await world.wait(61)

    assert await world.read("seen.txt") == "Laid.\n"

    await world.say("/jobcard retry", on=world.number - 1)

    assert len(world.branches) == 2


@pytest.mark.parametrize("has_webhooks", [True, False])
async def test_a_pipelines_label_waits_for_a_broken_file_to_be_mended(world, has_webhooks):
    config = VERIFIED + "pipelines: {quick: [fix]}\n"
    await world.start(config + "verfy: true\n", agent())
    if not has_webhooks:
        world.faults.drop_webhooks(times=None)
    await world.maintainer.label(await world.file_issue(), "quick")
    await world.wait(200)
    assert world.tasks == []

    await world.maintainer.commit_file(".github/jobcard.yml", config)
    await world.wait(600)

    assert len(await world.maintainer.pull_requests()) == 1
