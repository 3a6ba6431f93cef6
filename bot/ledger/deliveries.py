"""Records webhook deliveries, and wakes the issues that they point at."""

from collections.abc import Iterable, Sequence

from sqlalchemy import ColumnElement, select

from bot.domain.hints import (
    CommitHint,
    Delivery,
    Hint,
    InstallationHint,
    IssueHint,
    PullRequestHint,
)
from bot.domain.lifecycles import WorkState
from bot.domain.records import IssueKey
from bot.ledger import issues, repositories, tables
from bot.ledger.database import Transaction
from bot.ledger.rows import key_columns, key_of
from bot.ledger.tables import deliveries, work

_IS_LIVE = work.c.state.in_([state for state in WorkState if not state.is_terminal])


async def record(tx: Transaction, batch: Sequence[Delivery]) -> set[str]:
    """Returns the ids that are new. A repeat changes nothing."""
    by_id = {delivery.delivery_id: delivery for delivery in reversed(batch)}
    rows = [
        {"delivery_id": key, "event": by_id[key].event, "received_at": tx.now}
        for key in sorted(by_id)
    ]
    statement = tx.insert(deliveries).on_conflict_do_nothing().returning(deliveries.c.delivery_id)
    new = set((await tx.execute(statement, rows)).scalars())
    await follow(tx, {hint for key in new if (hint := by_id[key].hint)})
    return new


async def follow(tx: Transaction, hints: Iterable[Hint]) -> None:
    keys: list[IssueKey] = []
    installed = []
    for hint in hints:
        if isinstance(hint, IssueHint) and hint.may_start_work:
            installed.append(hint.installed)
            keys.append(IssueKey(hint.installed.repository_id, hint.number))
        else:
            found = select(*key_columns(work)).where(*_work_behind(hint))
            keys += map(key_of, await tx.execute(found))
    await repositories.remember(tx, installed)
    await issues.wake(tx, keys)


def _work_behind(hint: Hint) -> tuple[ColumnElement[bool], ...]:
    match hint:
        case IssueHint(installed, number):
            return work.c.repository_id == installed.repository_id, work.c.issue_number == number
        case PullRequestHint(repository_id, number):
            return work.c.repository_id == repository_id, work.c.pull_request == number
        case CommitHint(repository_id, commit):
            return work.c.repository_id == repository_id, work.c.head == commit, _IS_LIVE
        case InstallationHint(installation_id):
            known = tables.repositories.c
            owned = select(known.repository_id).where(known.installation_id == installation_id)
            return work.c.repository_id.in_(owned), _IS_LIVE
