"""The queue: whose turn it is, and where an item stands."""

from sqlalchemy import ColumnElement, Double, bindparam, case, func, select, tuple_

from bot.domain.admission import Crowd, Limits, Share, place_in_line, turns
from bot.domain.lifecycles import Reason, WorkState
from bot.domain.records import Installed, IssueKey, Work
from bot.ledger import switches
from bot.ledger.database import Transaction
from bot.ledger.rows import from_row, key_columns, key_of, of_issue, same_issue
from bot.ledger.tables import attempts, issues, repositories, work
from bot.ledger.works import IS_LIVE

_CLAIMS_LOCK = 0x6A6F62636C6D
_NOW = bindparam("now", type_=Double)
_IS_QUEUED = (work.c.state == WorkState.ELIGIBLE) & (work.c.not_before <= _NOW)
_IS_RECOVERY = work.c.reason == Reason.RECOVERING
_HOLDS_PLACE = work.c.has_place & (work.c.head.is_not(None) | (work.c.state != WorkState.BLOCKED))
_WORK_IN_REPOSITORIES = work.join(
    repositories, repositories.c.repository_id == work.c.repository_id
)
_REPOSITORY = (work.c.repository_id, repositories.c.installation_id)


def _count(condition: ColumnElement[bool]) -> ColumnElement[int]:
    return func.count(case((condition, 1)))


_earlier = work.alias()
_SHARES = (
    select(
        *_REPOSITORY,
        _count(work.c.attempt_id.is_not(None)).label("running"),
        _count(_IS_QUEUED & ~_IS_RECOVERY).label("fresh"),
        _count(_IS_QUEUED & _IS_RECOVERY).label("recovering"),
        select(func.coalesce(func.max(_earlier.c.served_at), 0))
        .where(_earlier.c.repository_id == work.c.repository_id)
        .label("served_at"),
    )
    .select_from(_WORK_IN_REPOSITORIES)
    .where(work.c.state.in_((WorkState.ELIGIBLE, WorkState.OWNED)))
    .group_by(*_REPOSITORY)
)
_RECENT_RETRIES = select(func.count()).where(attempts.c.retried_at > _NOW - 60)
_FIRST = (
    select(*key_columns(work))
    .join(issues, same_issue(issues, work))
    .where(work.c.repository_id == bindparam("repository"), _IS_QUEUED)
    .where(bindparam("is_recovery") == _IS_RECOVERY)
    # One that is due a look is passed over until it has had it: it may have been cancelled.
    .where(issues.c.due_at > _NOW, ~switches.pauses_over(work.c.repository_id))
    .order_by(work.c.rank, work.c.work_id)
    .limit(1)
    .with_for_update(of=issues, skip_locked=True)
)
_CROWDS = (
    select(
        *_REPOSITORY,
        func.count().label("live"),
        _count(_IS_QUEUED).label("queued"),
        _count(
            _IS_QUEUED
            & (
                tuple_(work.c.rank, work.c.work_id)
                < tuple_(bindparam("rank", type_=Double), bindparam("own"))
            )
        ).label("ahead"),
        _count(_HOLDS_PLACE).label("places"),
    )
    .select_from(_WORK_IN_REPOSITORIES)
    .where(IS_LIVE, work.c.work_id != bindparam("own"))
    .group_by(*_REPOSITORY)
)


async def next_in_line(tx: Transaction, limits: Limits) -> IssueKey | None:
    """The issue whose turn it is, locked."""
    if limits.are_set and tx.is_postgresql:
        # Or two workers could both count one slot as free.
        await tx.execute(select(func.pg_advisory_xact_lock(_CLAIMS_LOCK)))
    shares = [from_row(Share, row) for row in await tx.run(_SHARES, now=tx.now)]
    is_any_recovering = any(share.recovering for share in shares)
    retries = (await tx.run(_RECENT_RETRIES, now=tx.now)).scalar() if is_any_recovering else 0
    for repository_id, is_recovery in turns(shares, limits, retries):
        wanted = {"now": tx.now, "repository": repository_id, "is_recovery": is_recovery}
        if row := (await tx.run(_FIRST, **wanted)).first():
            return key_of(row)
    return None


async def crowd_around(tx: Transaction, installed: Installed, item: Work | None) -> Crowd:
    rank = item.rank if item and item.state is WorkState.ELIGIBLE else tx.now + 1
    values = {"now": tx.now, "rank": rank, "own": item.work_id if item else ""}
    rows = {row.repository_id: row for row in await tx.run(_CROWDS, **values)}
    live = sum(
        row.live for row in rows.values() if row.installation_id == installed.installation_id
    )
    queued = sum(row.queued for row in rows.values())
    here = rows.pop(installed.repository_id, None)
    place = place_in_line(here.ahead if here else 0, (row.queued for row in rows.values()))
    return Crowd(place, queued, here.queued if here else 0, live, here.places if here else 0)


async def has_free_place(tx: Transaction, key: IssueKey, places: int) -> bool:
    """Holds the repository's row until the end, so that two issues cannot take the last place."""
    this = repositories.c.repository_id == key.repository_id
    await tx.execute(select(repositories.c.repository_id).where(this).with_for_update())
    others = (work.c.repository_id == key.repository_id, ~of_issue(work, key))
    taken = await tx.execute(select(func.count()).where(*others, IS_LIVE, _HOLDS_PLACE))
    return bool(taken.scalar_one() < places)


async def longest_held_back(tx: Transaction, repository_id: int, reason: Reason) -> list[IssueKey]:
    first = (
        select(*key_columns(work))
        .where(
            work.c.repository_id == repository_id,
            work.c.state == reason.state,
            work.c.reason == reason,
        )
        .order_by(work.c.since, work.c.work_id)
        .limit(1)
    )
    return list(map(key_of, await tx.execute(first)))


async def head_of_line(tx: Transaction, size: int) -> list[str]:
    turn = func.row_number().over(
        partition_by=work.c.repository_id, order_by=(work.c.rank, work.c.work_id)
    )
    line = select(work.c.work_id).where(_IS_QUEUED).order_by(turn, work.c.rank, work.c.work_id)
    return list((await tx.execute(line.limit(size), {"now": tx.now})).scalars())
