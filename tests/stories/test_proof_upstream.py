"""The proof on other people's fixes: the agent turns one release of idna into the next."""

import tarfile
from pathlib import Path

from bot.domain.proof.findings import Findings
from tests.support.proofs import PYTEST, TOOLCHAINS

SDISTS = Path(__file__).parents[1] / "tools/sdists"


def unpack(version, directory):
    with tarfile.open(SDISTS / f"idna-{version}.tar.gz") as archive:
        archive.extractall(directory, filter="data")
    return directory / f"idna-{version}"


async def upgrade(world, old, new, verify=PYTEST):
    """Returns the pull request's body, and the proof's findings."""
    unpack(old, world.root).rename(world.root / "source")
    release = unpack(new, world.root)
    agent = f"cp -r {release}/. ."
    await world.start(f"verify: {verify}", agent, toolchains=f"{TOOLCHAINS}:{release}")
    await world.label_issue()
    (proof,) = [each for each in (await world.snapshot()).verifications if each.verifier == "proof"]
    return (await world.pull_request())["body"], Findings.model_validate(proof.findings)


def before(findings):
    assert {each.after for each in findings.tests} <= {"passed", None}
    return {each.name.rpartition("::")[2]: each.before for each in findings.tests}


async def test_the_fix_of_a_regression_is_shown_by_the_assertion_that_came_with_it(world):
    body, findings = await upgrade(world, "3.7", "3.8")

    assert "shown: 1 test failed on the base and passed on the candidate" in body
    assert "not shown" not in body
    assert before(findings) == {"test_decode": "exception"}
    assert "ValueError" in body
    assert not findings.flags


async def test_a_release_whose_changed_tests_pass_on_the_one_before_is_not_shown(world):
    body, findings = await upgrade(world, "3.8", "3.9")

    assert "not shown: the tests pass on the base too" in body
    assert set(before(findings).values()) == {"passed"}


async def test_of_a_fixs_new_tests_only_those_that_fail_on_the_base_count(world):
    verify = f"{PYTEST} tests/test_idna_codec.py tests/test_idna_errors.py"

    _, findings = await upgrade(world, "3.20", "3.21", verify)

    assert findings.outcome == "shown"
    assert before(findings)["testIncrementalEncoderFailedEncodeKeepsState"] == "assertion"
    assert before(findings)["test_bytes_like_input_still_works"] == "passed"
