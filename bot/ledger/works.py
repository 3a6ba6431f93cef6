"""Work items and their input states."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Row, select, union_all

from bot.domain.inputs import Manifest
from bot.domain.lifecycles import WorkState
from bot.domain.records import IssueKey, Work
from bot.ledger.database import Transaction
from bot.ledger.rows import (
    from_row,
    key_columns,
    key_of,
    of_issue,
    of_this_issue,
    this_issue,
    to_row,
)
from bot.ledger.tables import input_states, repositories, work

ENDED = [state for state in WorkState if state.is_terminal]
IS_LIVE = work.c.state.in_([state for state in WorkState if state not in ENDED])
_LATEST = select(work).where(of_this_issue(work)).order_by(work.c.round.desc()).limit(1)
LATEST = _LATEST.cte("latest")
LATEST_ID = select(LATEST.c.work_id).scalar_subquery()


@dataclass(frozen=True)
class Listed:
    key: IssueKey
    repository: str
    work: Work


async def store(tx: Transaction, key: IssueKey, items: Iterable[Work]) -> None:
    await tx.store_later(work, [{**to_row(item, key), "state": item.state} for item in items])


async def store_manifests(tx: Transaction, manifests: Iterable[Manifest]) -> None:
    by_id = {each.input_state_id: to_row(each) for each in manifests}
    rows = [{"input_state_id": id_, "manifest": each} for id_, each in by_id.items()]
    await tx.store_later(input_states, rows, overwrite=False)


async def latest(tx: Transaction, key: IssueKey) -> Work | None:
    row = (await tx.run(_LATEST, **this_issue(key))).first()
    return from_row(Work, row) if row else None


async def queued(tx: Transaction) -> list[IssueKey]:
    keys = select(*key_columns(work))
    return list(map(key_of, await tx.execute(keys.where(work.c.state == WorkState.ELIGIBLE))))


_NAMED = (
    select(work, repositories.c.full_name)
    .join(repositories, repositories.c.repository_id == work.c.repository_id)
    .order_by(repositories.c.full_name, work.c.issue_number, work.c.kind, work.c.round)
)


async def listing(tx: Transaction, key: IssueKey | None = None) -> list[Listed]:
    return list(
        map(_listed, await tx.execute(_NAMED.where(of_issue(work, key)) if key else _NAMED))
    )


async def current(tx: Transaction, most_ended: int | None) -> Iterator[Listed]:
    """All live work, and what ended last. Rows become records only later, as that is slow."""
    if most_ended is None:
        return map(_listed, (await tx.execute(_NAMED)).all())
    ended = select(work.c.work_id).where(~IS_LIVE).order_by(work.c.since.desc()).limit(most_ended)
    shown = union_all(select(work.c.work_id).where(IS_LIVE), select(ended.subquery()))
    return map(_listed, (await tx.execute(_NAMED.where(work.c.work_id.in_(shown)))).all())


def _listed(row: Row[Any]) -> Listed:
    return Listed(key_of(row), row.full_name, from_row(Work, row))
