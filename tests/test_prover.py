"""What the proof and the reproduction conclude from real runs in the sandbox."""

import pytest

from bot.domain.proof.comparison import MAX_FILE_BYTES
from bot.domain.proof.junit import MAX_BYTES
from bot.services.verifier import Verifier
from tests.support.proofs import PYTEST, Bench

OLD = "import calc\n\ndef test_zero():\n    assert calc.double(0) == 0\n"
PYTHON = {"calc.py": "def double(n):\n    return n * n\n", "tests/test_calc.py": OLD}
PYTHON_FIX = {"calc.py": "def double(n):\n    return n + n\n\nhalf = 0.5\n"}
THREE = "\ndef test_three():\n    assert calc.double(3) == 6\n"

SHELL = {"answer": "41", "tests/test_old.sh": "test -s answer"}
EVERY_SCRIPT = 'for each in tests/*.sh; do sh -e "$each"; done'
FIX = {"answer": "42"}
TEST = {"tests/test_new.sh": "grep -q 42 answer"}


def results(findings):
    return {each.name.rpartition("::")[2]: (each.before, each.after) for each in findings.tests}


@pytest.fixture
def shell(tmp_path):
    return Bench(tmp_path, SHELL)


async def test_each_new_test_is_reported_with_how_it_failed(tmp_path):
    unrelated = "import calc\n\ndef test_two():\n    assert calc.double(5) == 10\n"
    bench = Bench(tmp_path, {**PYTHON, "tests/test_other.py": unrelated})
    more = """
import pytest

def test_two():
    assert calc.double(2) == 4

def test_attribute():
    assert calc.half

@pytest.mark.skipif(not hasattr(calc, "half"), reason="old")
def test_skipped():
    assert calc.double(3) == 6

if hasattr(calc, "half"):
    def test_uncollected():
        assert calc.double(3) == 6
"""
    imports = "from calc import half\n\ndef test_import():\n    assert half\n"
    tests = {"tests/test_calc.py": OLD + THREE + more, "tests/test_half.py": imports}

    _, findings = await bench.judge({**PYTHON_FIX, **tests}, verify=["true", PYTEST])

    assert results(findings) == {
        "test_three": ("assertion", "passed"),
        "test_attribute": ("exception", "passed"),
        "test_import": ("import_error", "passed"),
        "test_two": ("passed", "passed"),
        "test_skipped": ("skipped", "passed"),
        "test_uncollected": ("absent", "passed"),
    }
    assert (findings.outcome, findings.proof_count, findings.test_count) == ("shown", 3, 6)
    assert (findings.base, findings.flags, bench.sandboxes) == (bench.base, (), 3)


async def test_an_old_failure_is_no_proof_but_a_new_row_of_data_is(tmp_path):
    table = """import calc, pathlib, pytest

@pytest.mark.parametrize("n", pathlib.Path("tests/numbers.txt").read_text().split())
def test_number(n):
    assert calc.double(int(n)) == 2 * int(n)
"""
    files = {**PYTHON, "tests/test_table.py": table, "tests/numbers.txt": "5"}
    bench, proof = Bench(tmp_path, files), {"command": PYTEST}

    _, weak = await bench.judge({**PYTHON_FIX, "tests/numbers.txt": "5\n2"}, proof=proof)
    _, strong = await bench.judge({**PYTHON_FIX, "tests/numbers.txt": "5\n3"}, proof=proof)

    assert weak.outcome == "base_is_red"
    assert strong.outcome == "shown"
    assert results(strong) == {"test_number[3]": ("assertion", "passed")}


async def test_a_command_of_the_repositorys_own_gets_odd_file_names_whole(tmp_path):
    test = """const { describe, it } = require("node:test");
const assert = require("node:assert");
describe("double", () => {
  it("doubles <three>", () => {
    assert.equal(require("./calc").double(3), 6);
  });
});
"""
    # It has the new test's title, and it fails on the base already.
    namesake = test.replace('describe("double"', 'describe("old"')
    bench = Bench(tmp_path, {"calc.js": "exports.double = (n) => n * n;", "old.test.js": namesake})
    loads = 'require("./new");\nconst test = require("node:test");\ntest("loads", () => {});\n'
    files = {"calc.js": "exports.double = (n) => n + n;\n", "new.js": ""}
    files |= {'-it\'s a "$(odd)" one.test.js': test, "new.test.js": loads}
    command = (
        "node --test --test-reporter=spec --test-reporter-destination=stdout "
        '--test-reporter=junit --test-reporter-destination="$JOBCARD_JUNIT_FILE" "$@" old.test.js'
    )

    _, findings = await bench.judge(files, proof={"command": command})

    assert (findings.outcome, findings.test_count) == ("shown", 2)
    assert results(findings)["doubles <three>"] == ("assertion", "passed")
    assert results(findings)["loads"] == ("import_error", "passed")


@pytest.mark.parametrize(
    ("change", "outcome", "sandboxes"),
    [
        ({**FIX, **TEST}, "shown", 3),
        ({**FIX, "tests/test_new.sh": "grep -q 4 answer"}, "passes_before", 2),
        ({"tests/test_new.sh": "true"}, "only_tests_changed", 1),
        ({**FIX, "tests/test_new.sh": "grep -q 42 answer || no-such-program"}, "inconclusive", 2),
        (FIX, None, 1),
    ],
)
async def test_with_no_report_the_whole_command_is_judged(shell, change, outcome, sandboxes):
    judgement, findings = await shell.judge(change, verify=EVERY_SCRIPT)

    assert judgement.verdict == "pass"
    assert (findings and findings.outcome, shell.sandboxes) == (outcome, sandboxes)


@pytest.mark.parametrize(
    ("config", "test", "verdict", "words"),
    [
        ({"verify": "grep -q 42 answer"}, "true", "indeterminate", "the base fails without"),
        ({"seconds": 1}, "grep -q 42 answer || sleep 60", "indeterminate", "ran out of time on"),
        ({"verify": ()}, "true", "indeterminate", "neither verify nor proof.command"),
        ({"verify": (), "command": EVERY_SCRIPT}, "false", "fail", "fails on the candidate"),
    ],
)
async def test_a_required_proof_blames_the_change_only_for_what_it_did(
    shell, config, test, verdict, words
):
    config = {"verify": EVERY_SCRIPT, **config}
    proof = {"required": True, "command": config.pop("command", None)}

    judgement, _ = await shell.judge({**FIX, "tests/test_new.sh": test}, proof=proof, **config)

    assert judgement.verdict == verdict
    assert words in judgement.summary


async def test_a_report_that_is_stale_or_too_large_or_not_a_file_is_not_used(tmp_path):
    report = '<testsuite><testcase name="old"><failure/></testcase></testsuite>'
    bench = Bench(tmp_path, {**SHELL, "target/surefire-reports/TEST-old.xml": report})
    pipe = 'mkfifo "$JOBCARD_JUNIT_FILE"; ln -s /dev/zero "$JOBCARD_JUNIT_DIR/link.xml"'
    flood = f'grep -q 42 answer || truncate -s {2 * MAX_BYTES} "$JOBCARD_JUNIT_FILE"'

    _, stale = await bench.judge({**FIX, **TEST}, proof={"command": f"{pipe}; {EVERY_SCRIPT}"})
    _, large = await bench.judge({**FIX, **TEST}, proof={"command": f"{flood}; {EVERY_SCRIPT}"})

    assert (stale.outcome, stale.is_per_test, stale.detail) == ("shown", False, "")
    assert (large.is_per_test, large.detail) == (False, "the JUnit report is over 16 MiB")


async def test_test_data_that_is_too_large_to_examine_is_flagged_as_that(tmp_path):
    bench = Bench(tmp_path, {"tests/wide": "x" * (MAX_FILE_BYTES + 1), "tests/long": "\n" * 10**6})

    _, findings = await bench.judge({"tests/wide": "", "tests/long": None})

    assert {each.path: each.kind for each in findings.flags} == {
        "tests/wide": "unread",
        "tests/long": "unread",
    }


async def test_later_commits_are_proved_against_where_the_branch_left_upstream(shell):
    config = {"verify": EVERY_SCRIPT}
    first = shell.commit({**FIX, **TEST})
    upstream = shell.commit({"tests/test_upstream.sh": "true", "tests/test_old.sh": None})
    shell.git("branch", "upstream")
    second = shell.commit({"notes": "No test here."}, on=first)
    shell.git("merge", "-q", "--no-edit", upstream)
    merge = shell.git("rev-parse", "HEAD")

    _, followed = await shell.ask(Verifier.judge, second, config, parent=first, default=upstream)
    _, merged = await shell.ask(
        Verifier.judge, merge, config, parent=second, merged=upstream, default=shell.base
    )

    assert (followed.outcome, followed.base, followed.flags) == ("shown", shell.base, ())
    assert (merged.outcome, merged.base, merged.flags) == ("shown", upstream, ())


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        (OLD + THREE, "reproduced"),
        (OLD + THREE + "def (", "broken_test"),
        (OLD + THREE.replace("three()", "three(no_such_fixture)"), "broken_test"),
        (OLD + THREE.replace("6", "9"), "passes_before"),
    ],
)
async def test_a_reproduction_must_fail_for_its_own_reason_on_a_red_base(tmp_path, text, outcome):
    bench = Bench(tmp_path, {**PYTHON, "tests/test_red.py": "def test_red():\n    assert 0\n"})

    judgement, findings = await bench.confirm_failure({"tests/test_calc.py": text}, verify=PYTEST)

    assert findings.outcome == outcome
    assert judgement.verdict == ("pass" if outcome == "reproduced" else "fail")
    assert judgement.verifications[0].verifier == "reproduce"


@pytest.mark.parametrize(
    ("change", "verify", "verdict", "outcome"),
    [
        (TEST, EVERY_SCRIPT, "pass", "reproduced"),
        (TEST, f"grep -q 42 answer; {EVERY_SCRIPT}", "indeterminate", "base_is_red"),
        (TEST, "no-such-program", "indeterminate", "inconclusive"),
        ({"tests/test_new.sh": "if ("}, EVERY_SCRIPT, "fail", "broken_test"),
        ({**TEST, "answer": "40"}, EVERY_SCRIPT, "fail", "code_changed"),
        ({"notes": "It fails."}, EVERY_SCRIPT, "fail", "no_test_changed"),
    ],
)
async def test_a_reproduction_with_no_report(shell, change, verify, verdict, outcome):
    judgement, findings = await shell.confirm_failure(change, verify=verify)

    assert (judgement.verdict, findings.outcome) == (verdict, outcome)
