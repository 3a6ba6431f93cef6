import asyncio
import os
import re

import pytest

from tests.support.world import BOT, FIXES


@pytest.mark.parametrize("is_enterprise", [False, True], ids=["github.com", "enterprise"])
async def test_a_labelled_issue_becomes_one_pull_request_and_completes_on_merge(world):
    await world.start()
    await world.label_issue()

    pull_request = await world.pull_request()
    head = pull_request["head"]
    assert pull_request["draft"]
    assert re.fullmatch(r"jobcard/1-[0-9a-f]{12}", head["ref"])
    assert pull_request["body"].startswith("Closes #1.")
    assert await world.maintainer.read_file("answer.txt", head["sha"]) == b"42\n"
    (evidence,) = await world.maintainer.check_runs(head["sha"])
    assert (evidence["name"], evidence["conclusion"]) == ("Jobcard", "success")
    assert "grep -q 42 answer.txt" in evidence["output"]["summary"]
    assert "Waiting for checks" in await world.card()

    await world.report()
    assert not (await world.pull_request())["draft"]
    assert "**Next:** A maintainer reviews and merges it." in await world.card()

    await world.maintainer.merge(pull_request["number"])
    await world.settle()
    assert await world.standing() == ("completed", "merged")
    assert "Pull request #2 was merged." in await world.card()
    assert not world.sent("PUT", "/merge")


async def test_fifty_concurrent_redeliveries_give_one_of_everything(world):
    await world.start()
    await world.maintainer.label(await world.file_issue(), "jobcard")
    await world.github.flush()
    labelled = next(each for each in world.github.deliveries if each.name == "issues.labeled")
    other = await world.new_process()

    *statuses, _, _ = await asyncio.gather(
        *(world.github.redeliver(labelled) for _ in range(50)),
        world.settle(),
        other.settle(world.github),
    )
    await world.settle()

    assert statuses == [202] * 50
    assert len(await world.all_work()) == len(world.branches) == len(world.tasks) == 1
    assert len(await world.maintainer.pull_requests()) == len(await world.bot_comments()) == 1


async def test_a_rejected_attempts_output_goes_to_the_next_attempt(world):
    agent = """
        if grep -q 'got 43' "$JOBCARD_TASK_FILE"; then echo 42; else echo 43; fi > answer.txt
        echo All tests pass.
    """
    await world.start("verify: 'echo got $(cat answer.txt); grep -q 42 answer.txt'", agent)
    await world.label_issue()

    assert await world.causes() == ["verify_failed", "accepted"]
    first, second = (await world.snapshot()).attempts
    assert first.epoch == second.epoch == 1
    assert "+43" in world.tasks[1]
    assert [push.new for push in world.github.pushes] == [second.artifact_version]


async def test_work_fails_with_nothing_pushed_when_every_attempt_is_rejected(world):
    await world.start("verify: echo still wrong; false\nbudget: {attempts: 2}")
    await world.label_issue()

    assert await world.standing() == ("failed", "attempts_exhausted")
    assert len(world.tasks) == 2
    assert world.branches == []
    assert "still wrong" in await world.card()


async def test_the_operators_limit_caps_the_repositorys_budget(world):
    await world.start("verify: false\nbudget: {attempts: 50}", max_attempts=2)
    await world.label_issue()

    assert await world.causes() == ["verify_failed"] * 2


async def test_no_change_is_an_outcome_and_not_a_pull_request(world):
    await world.start(agent="echo It already works.")
    await world.label_issue()

    assert await world.standing() == ("failed", "no_change")
    assert len(world.tasks) == 1
    assert world.branches == []
    assert "It already works." in await world.card()


async def test_half_a_change_from_an_agent_that_crashed_is_not_published(world):
    await world.start("budget: {attempts: 1}", f"{FIXES}; exit 3")
    await world.label_issue()

    assert await world.causes() == ["agent_failed"]
    assert world.branches == []


async def test_an_agent_that_never_finishes_is_cut_off(world):
    await world.start("budget: {attempts: 1}", "sleep 600", agent_seconds=0.2)
    await world.label_issue()

    assert "the agent ran out of time" in await world.card()


async def test_every_kind_of_change_arrives_intact(world):
    agent = r"""
        printf '\000\001\377' > blob.bin; mv old.txt 'née.txt'; rm gone.txt
        chmod +x run.sh; ln -s answer.txt link; mkdir 文档; echo 你好 > '文档/说 明.md'
    """
    files = {"old.txt": "kept\n", "gone.txt": "x\n", "run.sh": "true\n"}
    await world.start("verify: test -x run.sh -a -L link -a ! -e gone.txt", agent, files)
    await world.label_issue()

    clone = await world.clone(world.branches[0])
    assert (clone / "blob.bin").read_bytes() == b"\0\1\xff"
    assert (clone / "née.txt").read_text() == "kept\n"
    assert not (clone / "old.txt").exists()
    assert not (clone / "gone.txt").exists()
    assert os.access(clone / "run.sh", os.X_OK)
    assert str((clone / "link").readlink()) == "answer.txt"
    assert (clone / "文档/说 明.md").read_text() == "你好\n"
    commit = await world.maintainer.request("GET", f"commits/{world.branches[0]}")
    assert commit["commit"]["author"]["name"] == BOT


async def test_verify_sees_the_commit_and_nothing_else_that_the_agent_left(world):
    agent = "echo 42 > answer.txt; touch ignored.flag ~/flag"
    config = "verify: test -e ignored.flag -o -e ~/flag\nbudget: {attempts: 1}"
    await world.start(config, agent, {".gitignore": "*.flag\n"})
    await world.label_issue()

    assert await world.causes() == ["verify_failed"]


async def test_setup_serves_agent_and_verifier_and_stays_out_of_the_change(world):
    await world.start(
        "setup: echo 42 > made.txt\nverify: cmp made.txt answer.txt", "cp made.txt answer.txt"
    )
    await world.label_issue()

    files = await world.maintainer.every("pulls/2/files")
    assert [each["filename"] for each in files] == ["answer.txt"]


async def test_a_failed_setup_is_reported_as_that_and_no_agent_is_paid(world):
    await world.start("setup: echo no compiler here; false")
    await world.label_issue()

    assert await world.standing() == ("blocked", "setup_failed")
    assert world.tasks == []
    assert "no compiler here" in await world.card()


@pytest.mark.parametrize("command", ["no-such-test-runner", "sleep 600"])
async def test_a_broken_verifier_is_not_recorded_as_broken_code(world, command):
    await world.start(f"verify: {command}", verify_seconds=0.5)
    await world.label_issue()

    assert await world.standing() == ("blocked", "verifier_inconclusive")
    assert await world.causes() == ["inconclusive"] * 2
    assert len(world.tasks) == 1
    assert world.branches == []


async def test_a_later_line_of_a_verify_script_cannot_hide_a_failure(world):
    await world.start("verify: |\n  false\n  true\nbudget: {attempts: 1}")
    await world.label_issue()

    assert await world.causes() == ["verify_failed"]


@pytest.mark.parametrize(
    ("change", "objection"),
    [
        ("echo 'verify: []' > .github/jobcard.yml", ".github/jobcard.yml is protected"),
        ("mv .github/jobcard.yml moved.yml", ".github/jobcard.yml is protected"),
        ("mkdir deploy; touch deploy/run", "deploy/run is protected"),
        ("echo ghp_$(printf %036d 7) > notes.txt", "looks like a secret (GitHub token)"),
        (
            "git clone -q . lib",
            "lib is a submodule",
        ),
        ("head -c 30000000 /dev/zero > big.bin", "bytes"),
    ],
    ids=["config", "moved config", "repository's own", "secret", "submodule", "size"],
)
async def test_the_gate_refuses_a_change_whatever_the_tests_say(world, change, objection):
    await world.start("verify: true\nprotected: deploy/\nbudget: {attempts: 1}", change)
    await world.label_issue()

    assert await world.causes() == ["policy"]
    assert world.branches == []
    assert objection in await world.card()
    assert "ghp_0000" not in await world.card()


async def test_a_broken_configuration_blocks_until_it_is_mended(world):
    await world.start("approval: always\nverfy: [make test]\n")
    await world.label_issue()
    assert "line 2: unknown key 'verfy'; did you mean 'verify'?" in await world.card()
    assert world.tasks == []

    await world.maintainer.commit_file(".github/jobcard.yml", "verify: true\n")
    await world.wait(90)
    assert await world.standing() == ("waiting", "review")


async def test_a_configuration_under_the_wrong_name_is_not_passed_over(world):
    await world.start(None, files={".github/jobcard.yaml": "approval: always\n"})
    await world.label_issue()

    assert "rename it to jobcard.yml" in await world.card()


async def test_a_repository_can_choose_its_own_label(world):
    await world.start("label: Agent, please")
    await world.label_issue()
    assert await world.all_work() == []

    await world.maintainer.label(world.number, "agent, please")
    await world.settle()
    assert len(world.branches) == 1


async def test_waiting_work_shows_its_place_in_line(world):
    await world.start()
    for _ in range(3):
        await world.label_issue(world.process.worker)

    assert "number 3 in line" in await world.card()
    assert "Since 2027-01-15 08:00 UTC" in await world.card()


async def test_a_change_whose_setup_leaves_unusable_files_is_not_taken_as_verified(world):
    config = "setup: sh setup.sh\nverify: false\nbudget: {attempts: 1}"
    agent = "echo 'mkdir made; touch made/file; chmod 0 made' > setup.sh"
    await world.start(config, agent, {"setup.sh": "true\n"})
    await world.label_issue()

    assert await world.causes() == ["verify_failed"]
    assert "setup left files that cannot be used" in await world.card()
