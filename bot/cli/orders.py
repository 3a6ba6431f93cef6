"""`jobcard retry`, `stop`, `approve` and `resolve`. The policy judges them, as it does comments."""

import asyncio
import json
import time

from bot.cli.errors import UsageError
from bot.cli.records import commit_prefix, find_work
from bot.cli.storage import existing_ledger
from bot.domain.records import IssueKey, Work
from bot.domain.wording.reasons import wording_for
from bot.ledger import issues
from bot.ledger.database import Ledger

_WAIT_SECONDS = 15
_POLL_SECONDS = 0.1
_DONE = {"retry": "Retrying.", "stop": "Stopped.", "approve": "Approved.", "resolve": "Resolved."}


async def give(command: str, issue: str, kind: str | None, sha: str, as_json: bool) -> None:
    sha = commit_prefix(sha) if command == "approve" else ""
    async with existing_ledger() as ledger:
        async with ledger.transaction() as tx:
            key, work = await find_work(tx, issue, kind)
            # Left in the ledger, such an order could strike whatever work comes next.
            if _has_no_object(command, work):
                raise UsageError(f"there is nothing to {command}: {issue} is {work.state}")
            order = await issues.give_order(tx, key, command, sha)
        outcome = await _outcome(ledger, key, order)
        async with ledger.reading() as tx:
            _, work = await find_work(tx, issue, key.kind)
    if as_json:
        standing = {"work_id": work.work_id, "state": work.state, "reason": work.reason}
        print(json.dumps({"outcome": outcome or "recorded", **standing}))
    if outcome == "refused":
        hint = "; `jobcard diff` shows its latest commit" if command == "approve" else ""
        why = wording_for(work.reason, work.kind).headline
        raise UsageError(f"{command} was refused: {issue} is {work.state} ({why}){hint}")
    if not as_json:
        print(
            _DONE[command] if outcome else "Recorded. `jobcard serve` acts on it when it next can."
        )


def _has_no_object(command: str, work: Work) -> bool:
    if command == "resolve":
        return not work.reason.is_resolvable
    return command != "retry" and not work.is_live


async def _outcome(ledger: Ledger, key: IssueKey, order: str) -> str | None:
    outcome, deadline = None, time.monotonic() + _WAIT_SECONDS
    while outcome is None and time.monotonic() < deadline:
        await asyncio.sleep(_POLL_SECONDS)
        async with ledger.reading() as tx:
            outcome = await issues.outcome_of(tx, key, order)
    return outcome
