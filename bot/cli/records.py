"""Finds the work that a command names, and the small commands on the ledger alone."""

import json
import re
import sys

from bot.cli.errors import UsageError
from bot.cli.settings import LedgerSettings, load
from bot.cli.storage import existing_ledger, open_ledger
from bot.domain.commands import MIN_SHA_LENGTH
from bot.domain.foreign_text import visible
from bot.domain.kinds import FIX
from bot.domain.records import IssueKey, Work
from bot.ledger import artifacts, attempts, lookup, repositories, schema, works
from bot.ledger.database import Transaction

_ISSUE = re.compile(r"([\w.-]+/[\w.-]+)#(\d{1,9})", re.ASCII)
_COMMIT_PREFIX = re.compile(rf"[0-9a-f]{{{MIN_SHA_LENGTH},64}}")
_WHOLE_DIFF = 2**30


async def find_work(tx: Transaction, issue: str, kind: str | None = None) -> tuple[IssueKey, Work]:
    """The latest round on OWNER/REPO#N: of that kind, or else the fix, or else the only one."""
    match = _ISSUE.fullmatch(issue.strip())
    if not match:
        raise UsageError(f"{issue!r} is not an issue; write it as OWNER/REPO#NUMBER")
    found = [
        (key, work)
        for each in await repositories.named(tx, match[1])
        for key in await lookup.keys_on(tx, each.repository_id, int(match[2]))
        if (work := await works.latest(tx, key))
    ]
    kinds = sorted({key.kind for key, _ in found})
    if not kinds:
        raise UsageError(
            f"the ledger has no work on {match[0]}; `jobcard status` lists what it has"
        )
    wanted = kind or (kinds[0] if len(kinds) == 1 else FIX)
    if wanted not in kinds:
        problem = f"has no work of kind {kind!r}" if kind else "has several kinds of work"
        raise UsageError(f"{match[0]} {problem}; give --kind {visible(' or '.join(kinds))}")
    return max((each for each in found if each[0].kind == wanted), key=lambda each: each[1].since)


def commit_prefix(typed: str) -> str:
    if _COMMIT_PREFIX.fullmatch(prefix := typed.strip().lower()):
        return prefix
    raise UsageError(
        f"{prefix!r} is not a commit; "
        f"give at least {MIN_SHA_LENGTH} digits of what `jobcard diff` shows"
    )


async def migrate(as_json: bool) -> None:
    async with open_ledger(load(LedgerSettings), migrates=False) as ledger:
        was = await schema.standing(ledger)
        await schema.migrate(ledger)
    print(json.dumps({"was": was}) if as_json else "The ledger is up to date.")


async def diff(issue: str, kind: str | None, as_json: bool) -> None:
    async with existing_ledger() as ledger, ledger.reading() as tx:
        _, work = await find_work(tx, issue, kind)
        made = await attempts.of_work(tx, work.work_id)
        commit = next(filter(None, (each.artifact_version for each in reversed(made))), None)
        if commit is None:
            raise UsageError(f"no attempt on {issue} has made a change")
        preview = await artifacts.preview(tx, work.work_id, commit, _WHOLE_DIFF)
    if not preview.diff and not preview.diff_is_whole:
        raise UsageError(f"the diff of commit {commit} is no longer kept")
    if as_json:
        print(json.dumps({"commit": commit, **vars(preview)}))
        return
    print(f"commit {commit}\n\n{visible(preview.diff)}", end="")
    if not preview.diff_is_whole:
        print("The diff is over the size that the ledger keeps, and ends early.", file=sys.stderr)
