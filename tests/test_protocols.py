import re
from pathlib import Path

import pytest

import protocols
from bot.domain.invariants import CHECKS

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("name", [f"I{number}" for number in range(1, 12)])
def test_every_contract_has_checks_that_exist_and_a_stated_limit(name):
    contract = protocols.load("factory-contracts")[name]

    assert contract["statement"]
    assert contract["identities"]
    assert contract["invariants"]
    assert set(contract["invariants"]) == {n for n, each in CHECKS.items() if each.contract == name}
    assert contract["tests"]
    for test in contract["tests"]:
        file, function = test.split("::")
        assert f"def {function}(" in (ROOT / file).read_text()
    assert re.search(
        rf"^\| {name} \| .+ \| .+ \|$", (ROOT / "docs/guarantees.md").read_text(), re.M
    )


def test_every_ruling_is_about_a_known_fact_and_is_applied_by_the_code():
    authority = protocols.load("authority")
    deciders = [*ROOT.glob("bot/domain/policy/*.py"), ROOT / "bot/services/scheduler.py"]
    source = "".join(path.read_text() for path in deciders)

    for name, ruling in authority["rulings"].items():
        assert ruling["fact"] in authority["facts"]
        assert f'"{name}"' in source
