"""Records webhook deliveries, and wakes the issues that they point at."""

import json
from collections.abc import Iterable, Sequence
from functools import cache

from sqlalchemy import JSON, Double, Executable, Text, bindparam, cast, func, select

from bot.domain import kinds
from bot.domain.commands import RECHECK
from bot.domain.hints import (
    CommitHint,
    Delivery,
    Hint,
    InstallationHint,
    IssueHint,
    PullRequestHint,
    RecheckHint,
)
from bot.domain.records import IssueKey
from bot.ledger import issues, repositories, tables
from bot.ledger.database import Transaction, insert_on
from bot.ledger.prepared import Rows
from bot.ledger.rows import key_columns, key_of
from bot.ledger.tables import deliveries, work
from bot.ledger.works import IS_LIVE

_IN_REPOSITORY = select(*key_columns(work)).where(work.c.repository_id == bindparam("repository"))
_ON_ISSUE = _IN_REPOSITORY.where(work.c.issue_number == bindparam("number"))
_ON_PULL_REQUEST = _IN_REPOSITORY.where(work.c.pull_request == bindparam("number"))
_ON_COMMIT = _IN_REPOSITORY.where(work.c.head == bindparam("commit"), IS_LIVE)
_IN_INSTALLATION = select(*key_columns(work)).where(
    work.c.repository_id == tables.repositories.c.repository_id,
    tables.repositories.c.installation_id == bindparam("installation"),
    IS_LIVE,
)
_OTHER_WORK = select(*key_columns(tables.issues)).where(
    tables.issues.c.repository_id == bindparam("repository"),
    tables.issues.c.issue_number == bindparam("number"),
    tables.issues.c.work_kind.not_in((kinds.FIX, kinds.CONFIG)),
)


@cache
def _insert_new(dialect: str) -> Executable:
    """The batch comes as one JSON object, for a quarter of the cost of a statement a row."""
    events = bindparam("events_by_id", type_=Text)
    is_sqlite = dialect == "sqlite"
    pairs = func.json_each(events) if is_sqlite else func.json_each_text(cast(events, JSON))
    pair = pairs.table_valued("key", "value").c
    # Sorted, so that two transactions take these locks in one order.
    rows = select(pair["key"], pair.value, bindparam("now", type_=Double)).order_by(pair["key"])
    insert = insert_on(dialect, deliveries).from_select(
        ("delivery_id", "event", "received_at"), rows
    )
    return insert.on_conflict_do_nothing().returning(deliveries.c.delivery_id)


async def record(tx: Transaction, batch: Sequence[Delivery]) -> set[str]:
    """Returns the ids that are new. A repeat changes nothing."""
    by_id = {delivery.delivery_id: delivery for delivery in reversed(batch)}
    events = json.dumps({key: delivery.event for key, delivery in by_id.items()})
    inserted = await tx.run(_insert_new(tx.dialect), events_by_id=events, now=tx.now)
    new = {row.delivery_id for row in inserted}
    await follow(tx, {hint for key in new if (hint := by_id[key].hint)})
    return new


async def follow(tx: Transaction, hints: Iterable[Hint]) -> None:
    keys: list[IssueKey] = []
    installed = []
    threads: set[tuple[int, int]] = set()
    rechecks: list[tuple[IssueKey, RecheckHint]] = []
    for hint in hints:
        if isinstance(hint, IssueHint) and hint.may_start_work:
            installed.append(hint.installed)
            keys.append(IssueKey(hint.installed.repository_id, hint.number, hint.kind))
            threads.add((hint.installed.repository_id, hint.number))
        else:
            behind = list(map(key_of, await _work_behind(tx, hint)))
            keys += behind
            if isinstance(hint, RecheckHint):
                rechecks += [(key, hint) for key in behind]
            if isinstance(hint, PullRequestHint):
                # Jobcard's own pull request can have a review and backports.
                threads.add((hint.repository_id, hint.number))
    keys += await _other_work_on(tx, threads)
    await repositories.remember(tx, installed)
    await issues.wake(tx, keys)
    for key, hint in rechecks:
        await issues.give_order(tx, key, RECHECK, hint.commit, hint.actor)


async def _other_work_on(tx: Transaction, threads: set[tuple[int, int]]) -> list[IssueKey]:
    wanted = [{"repository": id_, "number": number} for id_, number in sorted(threads)]
    return list(map(key_of, await tx.run_each(_OTHER_WORK, wanted)))


async def _work_behind(tx: Transaction, hint: Hint) -> Rows:
    match hint:
        case IssueHint(installed, number):
            return await tx.run(_ON_ISSUE, repository=installed.repository_id, number=number)
        case PullRequestHint(repository_id, number):
            return await tx.run(_ON_PULL_REQUEST, repository=repository_id, number=number)
        case CommitHint(repository_id, commit):
            return await tx.run(_ON_COMMIT, repository=repository_id, commit=commit)
        case InstallationHint(installation_id):
            return await tx.run(_IN_INSTALLATION, installation=installation_id)
