"""Which issues are due a look. An issue's row is also the lock on all of its records."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Double,
    Executable,
    bindparam,
    case,
    func,
    select,
    tuple_,
    update,
)

from bot.domain.records import IssueKey
from bot.ledger.database import Topic, Transaction, insert_on
from bot.ledger.rows import key_columns, key_of, key_values, of_issue, of_this_issue, this_issue
from bot.ledger.tables import acts, issues

_NOW, _AGAIN_AT = bindparam("now", type_=Double), bindparam("again_at", type_=Double)
_WRITE = update(issues).where(of_this_issue(issues))
_LOCK = _WRITE.values(revision=issues.c.revision + 1)
_LOCK_AT = _LOCK.where(issues.c.revision == bindparam("seen")).returning(issues.c.revision)
_LOCK_SHARED = select(issues.c.revision).where(of_this_issue(issues)).with_for_update(read=True)
# A wake that came meanwhile stands, unless another look has dealt with it since.
_IS_WOKEN_SOONER = (issues.c.wakes != bindparam("seen")) & (
    _AGAIN_AT.is_(None) | (issues.c.due_at < _AGAIN_AT)
)
_FINISH_LOOK = _WRITE.values(
    due_at=case((_IS_WOKEN_SOONER, issues.c.due_at), else_=_AGAIN_AT), held_until=0, failures=0
)


@dataclass(frozen=True)
class Look:
    key: IssueKey
    wakes: int
    failures: int


def _woken(now: ColumnElement[Any]) -> dict[str, ColumnElement[Any]]:
    due_at = case((issues.c.due_at < now, issues.c.due_at), else_=now)
    return {"wakes": issues.c.wakes + 1, "due_at": due_at}


_REVISE_AND_WAKE = _LOCK.values(_woken(_NOW))


@cache
def _claim_looks(most: int) -> Executable:
    longest_due = (
        select(*key_columns(issues))
        .where(issues.c.due_at <= _NOW, issues.c.held_until <= _NOW)
        .order_by(issues.c.due_at, *key_columns(issues))
        .limit(most)
        .with_for_update(skip_locked=True)
        .cte("longest_due")
        # Or PostgreSQL may run it again for each row, and so pass the limit.
        .prefix_with("MATERIALIZED", dialect="postgresql")
    )
    claim = update(issues).where(tuple_(*key_columns(issues)).in_(select(longest_due)))
    return claim.returning(*key_columns(issues), issues.c.wakes, issues.c.failures)


@cache
def _wake(dialect: str) -> Executable:
    insert = insert_on(dialect, issues)
    woken = _woken(insert.excluded.due_at)
    return insert.on_conflict_do_update(index_elements=issues.primary_key.columns, set_=woken)


async def wake(tx: Transaction, keys: Iterable[IssueKey]) -> None:
    """However many times an issue is woken, it is due one look."""
    # Sorted, so that two transactions take these locks in one order.
    ordered = sorted(set(keys))
    if not ordered:
        return
    await tx.run_each(_wake(tx.dialect), [_fresh(key, tx.now) for key in ordered])
    tx.topics.add(Topic.LOOK)


async def introduce(tx: Transaction, keys: Iterable[IssueKey]) -> None:
    """Only those that are new are woken. The rest follow their issue's news by themselves."""
    await tx.store(issues, [_fresh(key, tx.now) for key in sorted(keys)], overwrite=False)


def _fresh(key: IssueKey, now: float) -> dict[str, object]:
    counts = {"revision": 0, "wakes": 1, "held_until": 0, "failures": 0}
    return {**key_values(key), **counts, "due_at": now}


async def lock(tx: Transaction, key: IssueKey) -> None:
    """Take the issue's lock to write its records, and void any decision being made on them."""
    await tx.run(_LOCK, **this_issue(key))


async def revise(tx: Transaction, key: IssueKey, *, wakes: bool) -> None:
    """As `lock`, and if it `wakes` as `wake`, for one who has the issue's row locked already."""
    if wakes:
        await tx.run_later(_REVISE_AND_WAKE, {**this_issue(key), "now": tx.now})
        tx.topics.add(Topic.LOOK)
    else:
        await tx.run_later(_LOCK, this_issue(key))


async def lock_at(tx: Transaction, key: IssueKey, revision: int) -> bool:
    """Take the lock only if nothing was written since `revision` was read."""
    return bool(await tx.run(_LOCK_AT, **this_issue(key), seen=revision))


async def lock_shared(tx: Transaction, key: IssueKey) -> None:
    """Hold the issue's writers off, for a write that voids no decision, such as a renewal."""
    await tx.run(_LOCK_SHARED, **this_issue(key))


async def claim_looks(tx: Transaction, lease_seconds: float, most: int) -> list[Look]:
    rows = await tx.run(_claim_looks(most), now=tx.now, held_until=tx.now + lease_seconds)
    return [Look(key_of(row), row.wakes, row.failures) for row in rows]


async def claim_look(tx: Transaction, lease_seconds: float) -> Look | None:
    return next(iter(await claim_looks(tx, lease_seconds, 1)), None)


async def hold(tx: Transaction, key: IssueKey, seconds: float, failures: int) -> None:
    """Leave the issue due, but let nobody look for a while."""
    await tx.run(_WRITE, **this_issue(key), held_until=tx.now + seconds, failures=failures)


async def extend_look(tx: Transaction, key: IssueKey, seconds: float) -> None:
    under_way = update(issues).where(of_issue(issues, key), issues.c.held_until > 0)
    await tx.execute(under_way.values(held_until=tx.now + seconds))


async def finish_look(tx: Transaction, look: Look, again_at: float | None) -> None:
    ending = {**this_issue(look.key), "seen": look.wakes, "again_at": again_at}
    await tx.run_later(_FINISH_LOOK, ending)
    tx.topics.add(Topic.LOOK)


async def give_order(
    tx: Transaction, key: IssueKey, command: str, argument: str = "", actor: str = "operator"
) -> str:
    """Queue a command for the next look. Its giver's right to it is settled. Returns its key."""
    await lock(tx, key)
    given = await tx.execute(select(func.count()).where(of_issue(acts, key)))
    order = f"order-{given.scalar_one() + 1}"
    words = {"command": command, "argument": argument, "actor": actor}
    await tx.store(acts, [{**key_values(key), "key": order, **words, "at": tx.now}])
    await wake(tx, [key])
    return order


async def outcome_of(tx: Transaction, key: IssueKey, act: str) -> str | None:
    found = select(acts.c.outcome).where(of_issue(acts, key), acts.c.key == act)
    return (await tx.execute(found)).scalar()


async def is_due(tx: Transaction, key: IssueKey) -> bool:
    found = select(issues.c.due_at).where(of_issue(issues, key), issues.c.due_at <= tx.now)
    return (await tx.execute(found)).first() is not None
