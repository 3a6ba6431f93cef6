"""What each of the dashboard's pages costs as the ledger grows.

python -m benchmarks.dashboard [--postgres]
"""

import asyncio
import logging
import random
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from statistics import median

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
REQUESTS = 11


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


async def milliseconds(client, path, headers):
    times = []
    for _ in range(REQUESTS):
        start = time.perf_counter()
        async with client.get(path, headers=headers, allow_redirects=False) as reply:
            await reply.read()
        assert reply.status == 200, (path, reply.status)
        times.append(1000 * (time.perf_counter() - start))
    return median(times)


async def measure(address):
    ledger = Ledger(address)
    await migrate(ledger)
    async with ledger.transaction() as tx:
        ids = range(1, REPOSITORIES + 1)
        await repositories.remember(tx, [Installed(n, 1, f"demo/project-{n}") for n in ids])
        _, work = await add_work(tx, 1, 10**6)
        secret = await sessions.start(tx, sessions.Session("maintainer", "token"))
    readers = {
        "operator": AS_OPERATOR,
        "maintainer": {"Cookie": f"jobcard={secret}"},
    }
    paths = ("/", "/work?list=ended", f"/work/{work.work_id}", "/trends", "/repositories")
    app, rules = web.Application(), make_rules(Settings.model_construct())
    add_dashboard(app, Site(ledger, rules, TOKEN, "https://github.example", TwoRepositories()))
    async with TestClient(TestServer(app)) as client:
        for filled, size in zip((0, *SIZES), SIZES, strict=False):
            for first in range(filled, size, 2_000):
                async with ledger.transaction() as tx:
                    await fill(tx, work, range(first + 1, first + 2_001))
            async with ledger.transaction() as tx:
                if tx.is_postgresql:
                    await tx.execute(text("ANALYZE"))  # As autovacuum would have by now.
            for reader, headers in readers.items():
                cells = [f"{p[:11]} {await milliseconds(client, p, headers):.0f}" for p in paths]
                print(f"{size:>7,} items, {reader:<10} ms:", " | ".join(cells), flush=True)
    await ledger.close()


if __name__ == "__main__":
    configure_logging(logging.WARNING)
    with ExitStack() as stack:
        if "--postgres" in sys.argv:
            database = stack.enter_context(Cluster()).create_database()
        else:
            database = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "ledger.db"
        asyncio.run(measure(database))
