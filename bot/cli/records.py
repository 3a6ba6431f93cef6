"""The commands that work on the ledger alone."""

import asyncio
import json
import re
import sys
import time

from rich.console import Console
from rich.table import Table
from rich.text import Text

from bot.cli.errors import UsageError
from bot.cli.settings import LedgerSettings, load
from bot.cli.storage import open_ledger
from bot.domain.foreign_text import one_line, visible
from bot.domain.records import IssueKey, Work
from bot.domain.wording.reasons import WORDING
from bot.ledger import artifacts, attempts, issues, repositories, transcripts, works
from bot.ledger.database import Transaction
from bot.ledger.works import Listed

_ISSUE = re.compile(r"([\w.-]+/[\w.-]+)#(\d{1,9})")
_WHOLE_DIFF = 2**30
_ORDER_WAIT_SECONDS = 15


async def migrate() -> None:
    async with open_ledger(load(LedgerSettings)):
        print("The ledger is up to date.")


async def status(as_json: bool) -> None:
    async with open_ledger(load(LedgerSettings)) as ledger, ledger.transaction() as tx:
        listed = await works.listing(tx)
    if as_json:
        print(json.dumps([_describe(item, tx.now) for item in listed]))
    elif listed:
        Console().print(_table(listed, tx.now))
    else:
        print("No work yet. Add the label to an issue to start some.")


def _describe(item: Listed, now: float) -> dict[str, object]:
    work = item.work
    return {
        "work_id": work.work_id,
        "repository": item.repository,
        "issue": item.key.number,
        "round": work.round,
        "state": work.state,
        "reason": work.reason,
        "detail": work.detail,
        "next": WORDING[work.reason].owner.lower(),
        "age_seconds": round(now - work.since),
        "epoch": work.epoch,
        "branch": work.branch if work.head else None,
        "head_sha": work.head,
        "pull_request": work.pull_request,
    }


def _table(listed: list[Listed], now: float) -> Table:
    table = Table("Issue", "State", "Why", "For", "Next", "PR", box=None, pad_edge=False)
    for item in listed:
        work, wording = item.work, WORDING[item.work.reason]
        cells = (
            one_line(f"{item.repository}#{item.key.number}", 100),
            work.state,
            wording.headline,
            _age(now - work.since),
            wording.owner if work.is_live else "",
            f"#{work.pull_request}" if work.pull_request else "",
        )
        table.add_row(*map(Text, cells))
    return table


def _age(seconds: float) -> str:
    for unit, size in (("d", 86_400), ("h", 3_600), ("m", 60)):
        if seconds >= size:
            return f"{seconds // size:.0f}{unit}"
    return f"{max(seconds, 0):.0f}s"


async def find_work(tx: Transaction, issue: str) -> tuple[IssueKey, Work]:
    """The latest round on an issue given as OWNER/REPO#N."""
    match = _ISSUE.fullmatch(issue.strip())
    if not match:
        raise UsageError(f"{issue!r} is not an issue; write it as OWNER/REPO#NUMBER")
    named = await repositories.named(tx, match[1])
    keys = [IssueKey(each.repository_id, int(match[2])) for each in named]
    found = [(key, work) for key in keys if (work := await works.latest(tx, key))]
    if not found:
        raise UsageError(
            f"the ledger has no work on {match[0]}; `jobcard status` lists what it has"
        )
    return max(found, key=lambda each: each[1].since)


async def diff(issue: str) -> None:
    async with open_ledger(load(LedgerSettings)) as ledger, ledger.transaction() as tx:
        _, work = await find_work(tx, issue)
        made = await attempts.of_work(tx, work.work_id)
        commit = next(filter(None, (each.artifact_version for each in reversed(made))), None)
        if commit is None:
            raise UsageError(f"no attempt on {issue} has made a change")
        preview = await artifacts.preview(tx, work.work_id, commit, _WHOLE_DIFF)
    print(f"commit {commit}\n\n{visible(preview.diff)}", end="")
    if not preview.diff_is_whole:
        print("The diff is over the size that the ledger keeps, and ends early.", file=sys.stderr)


async def logs(issue: str) -> None:
    async with open_ledger(load(LedgerSettings)) as ledger, ledger.transaction() as tx:
        _, work = await find_work(tx, issue)
        made = await attempts.of_work(tx, work.work_id)
        kept = [(each, await transcripts.get(tx, each.attempt_id)) for each in made]
    for attempt, text in kept:
        print(f"=== Run {attempt.number}, {attempt.agent}: {attempt.cause or attempt.state}")
        print("(no transcript)" if text is None else text)


async def resolve(issue: str) -> None:
    async with open_ledger(load(LedgerSettings)) as ledger:
        async with ledger.transaction() as tx:
            key, work = await find_work(tx, issue)
            if not work.reason.is_resolvable:
                raise UsageError(f"there is nothing to resolve: {issue} is {work.state}")
            order = await issues.give_order(tx, key, "resolve")
        outcome, deadline = None, time.monotonic() + _ORDER_WAIT_SECONDS
        while outcome is None and time.monotonic() < deadline:
            await asyncio.sleep(0.1)
            async with ledger.transaction() as tx:
                outcome = await issues.outcome_of(tx, key, order)
    if outcome == "refused":
        raise UsageError(f"{issue} had moved on, and there was nothing left to resolve")
    print("Resolved." if outcome else "Recorded. `jobcard serve` acts on it when it next can.")
