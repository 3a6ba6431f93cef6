"""A dashboard on a ledger, a person's browser for it, and records to fill the ledger with."""

from contextlib import asynccontextmanager

from aiohttp.test_utils import TestServer

from bot.cli.settings import Settings
from bot.cli.wiring import make_rules
from bot.domain import identities
from bot.domain.config import Config
from bot.domain.inputs import Manifest, Task
from bot.domain.lifecycles import Reason
from bot.domain.records import IssueKey, Work, work_event
from bot.ledger import events, issues, tables, works
from bot.ledger.rows import to_row
from bot.web.app import build_app
from bot.web.dashboard.app import add_dashboard
from bot.web.dashboard.site import Site

TOKEN = "the-operator-token-of-these-tests"


@asynccontextmanager
async def dashboard(ledger, sign_in=None, token=TOKEN, public_url=None):
    """One web process."""
    app, rules = build_app(ledger, "secret"), make_rules(Settings.model_construct())
    add_dashboard(app, Site(ledger, rules, token, "https://github.example", sign_in, public_url))
    async with TestServer(app) as server:
        yield server


async def add_work(tx, repository_id, number, reason=Reason.QUEUED, title="A task", **fields):
    """A work item with no history. Returns its key and itself."""
    key = IssueKey(repository_id, number, fields.get("kind", "fix"))
    manifest = Manifest(repository_id, "0" * 40, Task(title, "", False), Config())
    fields = {"kind": "fix", "round": 1, "since": tx.now, **fields}
    work_id = identities.work_id("host", repository_id, number, key.kind, fields["round"])
    work = Work(
        work_id=work_id,
        branch=identities.branch_name(work_id, number),
        label="jobcard",
        ask="labeled-1",
        asked_by="maintainer",
        reason=reason,
        input_state_id=manifest.input_state_id,
        **fields,
    )
    stored = {"input_state_id": manifest.input_state_id, "manifest": to_row(manifest)}
    await tx.store(tables.input_states, [stored], overwrite=False)
    await issues.wake(tx, [key])
    await works.store(tx, key, [work])
    await events.append(tx, key, [work_event(work, "work", "maintainer", work.state, reason)])
    return key, work
