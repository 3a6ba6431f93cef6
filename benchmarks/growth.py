"""What a claim, a look, `status` and the dashboard cost as the ledger grows."""

import time
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from functools import partial
from itertools import product

from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer
from sqlalchemy import text, update

from benchmarks.rig import DATABASES, in_turns, output_of, python, row
from bot.cli.settings import Settings
from bot.cli.wiring import make_rules
from bot.domain.records import Installed, IssueKey
from bot.ledger import attempts, repositories, snapshots, tables
from bot.ledger.census import Census
from bot.ledger.database import Ledger
from bot.ledger.schema import migrate
from bot.web.dashboard import sessions
from bot.web.dashboard.app import add_dashboard
from bot.web.dashboard.lists import LISTS
from bot.web.dashboard.site import Site
from tests.support.boards import AS_OPERATOR, REPOSITORIES, TOKEN, add_history, add_work

SIZES = (10_000, 100_000)
LIVE_SHARE = 0.05
PATHS = ("/", *(f"/work?list={name}" for name in LISTS), "/work/ID", "/trends", "/repositories")
BATCH = 1_000
TURNS = 7
# PostgreSQL may change a statement's plan at its sixth use.
WARM_UPS = 8
TARGET_RATIO = 2


class TwoRepositories:
    async def writable(self, token):
        return frozenset([1, 2])


@dataclass(frozen=True)
class Filled:
    url: str
    ledger: Ledger
    client: TestClient
    # A maintainer's, for the dashboard.
    secret: str
    key: IssueKey
    work_id: str
    census: Census = field(default_factory=Census)


async def filled(stack, url, size):
    ledger = Ledger(url)
    stack.push_async_callback(ledger.close)
    await migrate(ledger)
    async with ledger.transaction() as tx:
        ids = range(1, REPOSITORIES + 1)
        await repositories.remember(tx, [Installed(n, 1, f"demo/project-{n}") for n in ids])
        key, work = await add_work(tx, 1, 10**6)
        secret = await sessions.start(tx, sessions.Session("maintainer", "token"))
    for first in range(1, size, BATCH):
        async with ledger.transaction() as tx:
            await add_history(tx, work, range(first, first + BATCH), LIVE_SHARE)
    async with ledger.transaction() as tx:
        await tx.execute(update(tables.issues).values(due_at=tx.now + 3600))
        if tx.is_postgresql:
            await tx.execute(text("ANALYZE"))  # As autovacuum would have by now.
    app, rules = web.Application(), make_rules(Settings.model_construct())
    add_dashboard(app, Site(ledger, rules, TOKEN, "https://github.example", TwoRepositories()))
    client = await stack.enter_async_context(TestClient(TestServer(app)))
    return Filled(url, ledger, client, secret, key, work.work_id)


async def claim(site):
    async with site.ledger.transaction() as tx:
        assert await attempts.claim(tx, "worker", lambda *_: "agent", 3600)


async def look(site):
    async with site.ledger.transaction() as tx:
        await snapshots.load(tx, site.key, site.census)


async def status(site):
    await output_of(*python("bot.cli"), "status", "--json", DATABASE_URL=site.url)


async def page(reader, path, site):
    headers = AS_OPERATOR if reader == "operator" else {"Cookie": f"jobcard={site.secret}"}
    path = path.replace("ID", site.work_id)
    reply = await site.client.get(path, headers=headers, allow_redirects=False)
    await reply.read()
    assert reply.status == 200, (path, reply.status)


async def fastest(act, sites, turns=TURNS, warm_ups=WARM_UPS):
    """In milliseconds, at each size. Other load on the machine counts least in the fastest."""

    async def timed(site):
        start = time.perf_counter()
        await act(site)
        return 1000 * (time.perf_counter() - start)

    times = await in_turns(warm_ups + turns, {site.url: partial(timed, site) for site in sites})
    return [min(each[warm_ups:]) for each in times.values()]


def growth(name, kind, small, large, most=TARGET_RATIO):
    figures = f"{large:,.1f} ms", f"{small:,.1f} ms at {SIZES[0]:,}", large / small
    return row(f"{name}, {SIZES[1]:,} work items, {kind}", *figures, most=most)


async def measure(rig):
    for kind in DATABASES:
        async with AsyncExitStack() as stack:
            sites = [await filled(stack, rig.new_database(kind), size) for size in SIZES]
            yield growth("Claim", kind, *await fastest(claim, sites))
            yield growth("A look's reading", kind, *await fastest(look, sites), most=None)
            pages = {
                f"`{path}` as {reader}": await fastest(partial(page, reader, path), sites)
                for reader, path in product(("operator", "maintainer"), PATHS)
            }
            worst = max(pages, key=lambda name: pages[name][1] / pages[name][0])
            yield growth(f"The page that slows most, {worst}", kind, *pages[worst])
            yield growth("`status --json`", kind, *await fastest(status, sites, 1, warm_ups=0))
