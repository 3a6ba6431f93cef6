"""What each of the dashboard's pages costs as the ledger grows.

python -m benchmarks.dashboard [--postgres]
"""

import asyncio
import logging
import random
import sys
import tempfile
import time
from contextlib import AsyncExitStack
from dataclasses import replace
from itertools import product
from pathlib import Path

from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer
from sqlalchemy import text

from bot.cli.process import configure_logging
from bot.cli.settings import Settings
from bot.cli.wiring import make_rules
from bot.domain.budget import work_account
from bot.domain.effects import Effect, OpenPullRequest
from bot.domain.identities import digest
from bot.domain.lifecycles import EffectState, Reason
from bot.domain.records import Event, Installed, IssueKey, work_event
from bot.ledger import issues, repositories, tables
from bot.ledger.database import Ledger
from bot.ledger.rows import to_row
from bot.ledger.schema import migrate
from bot.web.dashboard import sessions
from bot.web.dashboard.app import add_dashboard
from bot.web.dashboard.site import Site
from lab.postgres import Cluster
from tests.support.boards import AS_OPERATOR, TOKEN, add_work

SIZES = (10_000, 100_000)
REPOSITORIES = 20
# One in twenty is live, and all of it lies within the plots' 30 days.
LIVE = (Reason.QUEUED, Reason.REVIEW, Reason.CHECKS, Reason.QUESTION)
ENDED = (Reason.MERGED, Reason.MERGED, Reason.STOPPED, Reason.ATTEMPTS_EXHAUSTED)
PATHS = ("/", "/work?list=ended", "/work/ID", "/trends")
BATCH = 1_000
TURNS = 15


class TwoRepositories:
    async def writable(self, token):
        return frozenset([1, 2])


async def fill(tx, template, numbers):
    chance = random.Random(numbers[0])
    rows = {table: [] for table in (tables.work, tables.events, tables.effects, tables.accounts)}
    keys = [IssueKey(1 + number % REPOSITORIES, number) for number in numbers]
    for key in keys:
        reason = chance.choice(LIVE if chance.random() < 0.05 else ENDED)
        at, id_ = tx.now - chance.uniform(600, 29 * 86_400), digest(key.number)
        work = replace(template, work_id=id_, reason=reason, since=at, pull_request=key.number)
        opening = OpenPullRequest("branch", "main", "A task", "")
        effect = Effect(id_, id_, opening.kind, "", opening, EffectState.COMMITTED, at, None)
        logged = [work_event(work, "work", "maintainer", work.state, reason)] * 4
        logged.append(Event("ci", "scheduler", "passed", id_, detail=id_))
        rows[tables.work].append({**to_row(work, key), "state": work.state})
        rows[tables.events] += [{**to_row(each, key), "at": at - 300} for each in logged]
        rows[tables.effects].append(to_row(effect, key))
        rows[tables.accounts].append({"key": work_account(id_), "tokens": 1, "micro_usd": 10**6})
    await issues.wake(tx, keys)
    for table, values in rows.items():
        await tx.store(table, values, overwrite=False)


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
            await fill(tx, work, range(first, first + BATCH))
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
