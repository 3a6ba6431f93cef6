"""A World where there are no fixtures: on SQLite, and straight into the stand-in."""

from contextlib import asynccontextmanager

from bot.ledger.database import Ledger
from bot.ledger.schema import migrate
from lab.github import StandIn
from lab.stepped import VirtualClock
from tests.support.world import World


@asynccontextmanager
async def standalone_world(root, **stand_in):
    root.mkdir(exist_ok=True)
    clock = VirtualClock()
    ledger = Ledger(root / "ledger.db", clock)

    async def open_ledger():
        await migrate(ledger)
        return ledger

    async def transport(*request):
        reply = await github.handle(*request)
        return reply.status, reply.headers, reply.body

    async with StandIn(root / "github", clock=clock, **stand_in).listening() as github:
        world = World(root, github, clock, open_ledger, transport)
        try:
            yield world
        finally:
            await world.close()
            await ledger.close()
