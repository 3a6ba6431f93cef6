"""After every story, the contracts are checked, and its traffic against GitHub's descriptions."""

import pytest

from adapters.github.transport import HttpTransport
from bot.cli.app_manifest import read_manifest
from bot.domain.invariants import violations
from bot.ledger import dossiers
from lab.github import StandIn
from tests.support.conformance import assert_conforms
from tests.support.world import World

MANIFEST = read_manifest()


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
    assert_conforms(github.exchanges, github.deliveries)
