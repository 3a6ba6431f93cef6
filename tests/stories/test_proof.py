"""What the reviewer and the agent are told of the proof of a fix."""

from bot.ports import InfrastructureError
from bot.services.verifier import Verifier
from tests.support.proofs import PYTEST, TOOLCHAINS, writes

CALC = {"calc.py": "def double(n):\n    return n * n\n"}
FIX = {"calc.py": "def double(n):\n    return n + n\n"}
OLD = "import calc\n\ndef test_zero():\n    assert calc.double(0) == 0\n"
EVERY_SCRIPT = 'verify: for each in tests/*.sh; do sh -e "$each"; done\n'


async def jobcards_check(world):
    head = (await world.pull_request())["head"]["sha"]
    (run,) = [each for each in await world.maintainer.check_runs(head) if each["name"] == "Jobcard"]
    return run["output"]["summary"]


async def test_a_repository_with_only_verify_gets_a_proof_for_each_test(world):
    new = """
import pytest

@pytest.mark.parametrize("words", ["@maintainer | closes #7 <img src=x>"])
def test_three(words):
    assert calc.double(3) == 6
"""
    agent = writes({**FIX, "test_calc.py": OLD + new})
    files = {**CALC, "test_calc.py": OLD}
    await world.start(f"verify: {PYTEST}", agent, files, toolchains=TOOLCHAINS)

    await world.label_issue()

    body = (await world.pull_request())["body"]
    for text in (body, await jobcards_check(world)):
        assert "shown: 1 test failed on the base and passed on the candidate" in text
        assert "not shown" not in text
        assert "| fails an assertion: `assert 9 == 6` | passes |" in text
        assert world.repository.tip("main") in text
        assert "existing tests" not in text
    assert "`test_calc::test_three[@\u2060maintainer \\| closes #\u20607 <img src=x>]`" in body
    assert "add a test that fails without the rest of your change" in world.tasks[0]


async def test_a_required_proof_sends_the_agent_back_until_its_test_fails_on_the_base(world):
    agent = """
    echo 42 > answer.txt
    grep -q 'no test was added' "$JOBCARD_TASK_FILE" && echo true > tests/test_new.sh
    grep -q 'base too' "$JOBCARD_TASK_FILE" && echo 'grep -q 42 answer.txt' > tests/test_new.sh
    true
    """
    await world.start(EVERY_SCRIPT + "proof: {required: true}", agent, {"tests/test_old.sh": ""})

    await world.label_issue()

    assert await world.causes() == ["verify_failed", "verify_failed", "accepted"]
    assert "accepted only with a new or changed test" in world.tasks[0]
    assert "a proof of the fix is required, but the tests pass on the base too" in world.tasks[2]
    body = (await world.pull_request())["body"]
    assert "**Fails before, passes after:** the test run failed on the base" in body
    assert "cannot say which test failed" in body


async def test_a_required_proof_that_cannot_be_had_is_not_held_against_the_change(world):
    config = "verify: grep -q 42 answer.txt\nproof: {required: true}"
    await world.start(config, writes({"answer.txt": "42", "tests/test_new.sh": "true"}))

    await world.label_issue()

    assert await world.standing() == ("blocked", "verifier_inconclusive")
    assert (await world.causes(), len(world.tasks)) == (["inconclusive"] * 2, 1)
    assert "the base fails without the new tests too" in await world.card()
    assert not world.branches


async def test_weakened_tests_are_flagged_though_nothing_is_configured(world):
    skipped = OLD.replace("def ", "@pytest.mark.skip\ndef ")
    agent = writes({**FIX, "test_calc.py": skipped, "tests/test_more.py": None})
    files = {**CALC, "test_calc.py": OLD, "tests/test_more.py": OLD.replace("0", "2")}
    await world.start(None, agent, files)

    await world.label_issue()

    body = (await world.pull_request())["body"]
    assert "not shown: neither verify nor proof.command is set" in body
    assert "- `test_zero` in `test_calc.py` gained a mark that skips tests" in body
    assert "- `tests/test_more.py` was deleted" in body


async def test_a_rerun_that_is_resumed_still_proves_the_whole_pull_request(world, monkeypatch):
    async def break_once(*_):
        monkeypatch.setattr(Verifier, "judge", judge)
        raise InfrastructureError("The sandbox did not start.")

    fix = writes({"answer.txt": "42", "tests/test_new.sh": "grep -q 42 answer.txt"})
    agent = f"test ! -e tests/test_new.sh || echo note > note.txt\n{fix}"
    await world.start(EVERY_SCRIPT, agent, {"tests/test_old.sh": ""})
    await world.label_issue()
    await world.say("/jobcard fix Add a note.")
    (run,), judge = await world.own_checks(), Verifier.judge
    monkeypatch.setattr(Verifier, "judge", break_once)

    await world.maintainer.rerun_check(run["id"])
    await world.wait(30)

    assert await world.causes() == ["accepted", "accepted", "infrastructure", "accepted"]
    again, _ = await world.own_checks()
    assert "**Fails before, passes after:**" in again["output"]["summary"]
