"""After every story, the contracts are checked, and its traffic against GitHub's descriptions."""

from pathlib import Path

import pytest
import yaml

from adapters.github.transport import HttpTransport
from bot.domain.invariants import violations
from bot.ledger import dossiers
from lab.github import StandIn
from tests.support.conformance import check_delivery, check_exchange
from tests.support.world import World

MANIFEST = yaml.safe_load((Path(__file__).parents[2] / "app.yml").read_text())


@pytest.fixture
def is_enterprise():
    return False


@pytest.fixture
async def world(tmp_path, clock, app_key, open_ledger, is_enterprise):
    github = StandIn(
        tmp_path / "github",
        clock=clock,
        private_key_pem=app_key,
        permissions=MANIFEST["default_permissions"],
        events=MANIFEST["default_events"],
        enterprise=is_enterprise,
    )
    transport = HttpTransport()
    async with github.listening():
        world = World(tmp_path, github, clock, open_ledger, transport)
        yield world
        await world.close()
    await transport.close()
    async with world.ledger.transaction() as tx:
        assert [each for d in await dossiers.load_all(tx) for each in violations(d)] == []
    problems = [problem for each in github.exchanges for problem in check_exchange(each)]
    problems += [problem for each in github.deliveries for problem in check_delivery(each)]
    assert not problems, "\n".join(dict.fromkeys(problems))
