"""What each of the dashboard's pages costs as the ledger grows.

python -m benchmarks.dashboard [--postgres]
"""

import asyncio
import logging
import sys
import tempfile
import time
from contextlib import AsyncExitStack
from itertools import product
from pathlib import Path

from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer
from sqlalchemy import text

from bot.cli.process import configure_logging
from bot.cli.settings import Settings
from bot.cli.wiring import make_rules
from bot.domain.records import Installed
from bot.ledger import repositories
from bot.ledger.database import Ledger
from bot.ledger.schema import migrate
from bot.web.dashboard import sessions
from bot.web.dashboard.app import add_dashboard
from bot.web.dashboard.site import Site
from lab.postgres import Cluster
from tests.support.boards import AS_OPERATOR, REPOSITORIES, TOKEN, add_history, add_work

SIZES = (10_000, 100_000)
LIVE_SHARE = 0.05
PATHS = ("/", "/work?list=ended", "/work/ID", "/trends")
BATCH = 1_000
TURNS = 15


class TwoRepositories:
    async def writable(self, token):
        return frozenset([1, 2])


async def serve(stack, address, size):
    """A dashboard on a ledger of that size: its client, a maintainer's secret and a work id."""
    ledger = Ledger(address)
    stack.push_async_callback(ledger.close)
    await migrate(ledger)
    async with ledger.transaction() as tx:
        ids = range(1, REPOSITORIES + 1)
        await repositories.remember(tx, [Installed(n, 1, f"demo/project-{n}") for n in ids])
        _, work = await add_work(tx, 1, 10**6)
        secret = await sessions.start(tx, sessions.Session("maintainer", "token"))
    for first in range(1, size, BATCH):
        async with ledger.transaction() as tx:
            await add_history(tx, work, range(first, first + BATCH), LIVE_SHARE)
    async with ledger.transaction() as tx:
        if tx.is_postgresql:
            await tx.execute(text("ANALYZE"))  # As autovacuum would have by now.
    app, rules = web.Application(), make_rules(Settings.model_construct())
    add_dashboard(app, Site(ledger, rules, TOKEN, "https://github.example", TwoRepositories()))
    return await stack.enter_async_context(TestClient(TestServer(app))), secret, work.work_id


async def milliseconds(site, reader, path):
    client, secret, work_id = site
    headers = AS_OPERATOR if reader == "operator" else {"Cookie": f"jobcard={secret}"}
    start = time.perf_counter()
    reply = await client.get(path.replace("ID", work_id), headers=headers, allow_redirects=False)
    await reply.read()
    assert reply.status == 200, (path, reply.status)
    return 1000 * (time.perf_counter() - start)


async def measure(addresses):
    async with AsyncExitStack() as stack:
        sites = [await serve(stack, *each) for each in zip(addresses, SIZES, strict=True)]
        for reader, path in product(("operator", "maintainer"), PATHS):
            # In turns, and the fastest of each, so that other load on the machine counts little.
            turns = [[await milliseconds(s, reader, path) for s in sites] for _ in range(TURNS)]
            fastest = map(min, zip(*turns, strict=True))
            cells = [f"{ms:4.0f} ms at {size:,}" for ms, size in zip(fastest, SIZES, strict=True)]
            print(f"{reader:<11}{path:<18}", ", ".join(cells), flush=True)


if __name__ == "__main__":
    configure_logging(logging.WARNING)
    if "--postgres" in sys.argv:
        with Cluster() as cluster:
            asyncio.run(measure([cluster.create_database() for _ in SIZES]))
    else:
        with tempfile.TemporaryDirectory() as folder:
            asyncio.run(measure([Path(folder, f"{size}.db") for size in SIZES]))
