"""Deliveries acknowledged per second, against DBOS's enqueue and Probot's no-op handler."""

from contextlib import AsyncExitStack
from functools import partial

from sqlalchemy import func, select

from benchmarks.flood import flood, write_payloads
from benchmarks.rig import (
    DATABASES,
    PEERS,
    PEERS_PYTHON,
    describe,
    in_turns,
    python,
    rate,
    row,
    server,
)
from bot.ledger import tables
from bot.ledger.database import Ledger
from lab.github import StandIn
from lab.install import REPOSITORY
from lab.people import Person
from tests.support.processes import free_port

ISSUES = 1_000


async def measure(rig):
    async with AsyncExitStack() as stack:
        github = await stack.enter_async_context(StandIn(rig.new_path()).listening())
        github.add_memory_repository(REPOSITORY, {"README.md": ""})
        github.send_webhooks_to(_accept)
        await Person.at(github, "maintainer").open_issue("A task", "", ["jobcard"])
        await github.flush()
        payloads = write_payloads(rig, github, range(1, ISSUES + 1))

        async def start(*argv, **settings):
            port = free_port()
            settings.update(PORT=port, WEBHOOK_SECRET=github.app.webhook_secret)
            process = await stack.enter_async_context(server(rig, *argv, **settings))
            await flood(process, port, payloads, 1)  # Fills pools, and warms Node's compiler.
            return partial(flood, process, port, payloads, rig.seconds)

        urls, floods = {kind: rig.new_database(kind) for kind in DATABASES}, {}
        for kind, url in urls.items():
            floods[kind] = await start(
                *python("benchmarks.intake_server"),
                DATABASE_URL=url,
                JOBCARD_DATA_DIR=rig.new_path(),
            )
            floods["DBOS", kind] = await start(
                PEERS_PYTHON, PEERS / "dbos_intake.py", DATABASE_URL=rig.new_database(kind)
            )
        floods["Probot"] = await start(
            *("node", PEERS / "probot.js"),
            **{"APP_ID": github.app.id, "PRIVATE_KEY": github.app.private_key_pem},
            **{"HOST": "127.0.0.1", "WEBHOOK_PATH": "/webhook", "NODE_ENV": "production"},
            **{"LOG_FORMAT": "json", "GHE_HOST": github.web_url.removeprefix("http://")},
        )
        runs = await in_turns(rig.rounds, floods)
    for kind, url in urls.items():
        ours = runs[kind]
        assert await _stored(url) >= sum(run.count for run in ours), "an answer was not stored"
        for name, theirs, least in (
            ("DBOS", runs["DBOS", kind], 10),
            ("Probot", runs["Probot"], 1),
        ):
            figures = describe(ours), f"{name} {describe(theirs)}", rate(ours) / rate(theirs)
            yield row(f"Deliveries per second, {kind}", *figures, least=least)


async def _accept(_headers, _body):
    return 202


async def _stored(url):
    ledger = Ledger(url)
    try:
        async with ledger.reading() as tx:
            return (await tx.execute(select(func.count()).select_from(tables.deliveries))).scalar()
    finally:
        await ledger.close()
