"""The queue: whose turn it is, and where an item stands."""

from dataclasses import replace

from sqlalchemy import (
    ColumnElement,
    Double,
    bindparam,
    case,
    exists,
    func,
    literal,
    select,
    text,
    tuple_,
    union_all,
)

from bot.domain.admission import Crowd, Limits, Share, place_in_line, turns
from bot.domain.lifecycles import Reason, WorkState
from bot.domain.records import IssueKey, Work
from bot.ledger import switches
from bot.ledger.database import Transaction
from bot.ledger.rows import (
    from_row,
    key_columns,
    key_of,
    of_this_issue,
    same_issue,
    this_issue,
)
from bot.ledger.tables import HAS_PLACE, attempts, issues, repositories, work

_CLAIMS_LOCK = 0x6A6F62636C6D
_NOW = bindparam("now", type_=Double)
_IS_ELIGIBLE = work.c.state == WorkState.ELIGIBLE
_IS_READY = work.c.not_before <= _NOW
IS_QUEUED = _IS_ELIGIBLE & _IS_READY
_IS_RECOVERY = work.c.reason == Reason.RECOVERING
# Put as "not in", the state cannot lead SQLite to an index that holds the whole queue.
_IS_RUNNING = work.c.attempt_id.is_not(None) & work.c.state.not_in(
    [state for state in WorkState if state not in (WorkState.ELIGIBLE, WorkState.OWNED)]
)


def _repositories_in_line() -> ColumnElement[int]:
    """It hops along the index from each to the next, however long their lines are."""
    first = select(func.min(work.c.repository_id).label("repository_id")).where(_IS_ELIGIBLE)
    found = first.cte("in_line", recursive=True)
    following = first.where(work.c.repository_id > found.c.repository_id).scalar_subquery()
    rest = select(following).where(found.c.repository_id.is_not(None))
    return found.union_all(rest).c.repository_id


_busy = union_all(
    select(_repositories_in_line(), literal(0).label("running")),
    select(work.c.repository_id, literal(1)).where(_IS_RUNNING),
).subquery()
_IS_HERE = work.c.repository_id == _busy.c.repository_id
_SHARES = (
    select(
        _busy.c.repository_id,
        select(repositories.c.installation_id)
        .where(repositories.c.repository_id == _busy.c.repository_id)
        .label("installation_id"),
        func.sum(_busy.c.running).label("running"),
        exists().where(_IS_HERE, IS_QUEUED, ~_IS_RECOVERY).label("fresh"),
        exists().where(_IS_HERE, _IS_RECOVERY, _IS_READY).label("recovering"),
        select(func.coalesce(func.max(work.c.served_at), 0)).where(_IS_HERE).label("served_at"),
    )
    .where(_busy.c.repository_id.is_not(None))
    .group_by(_busy.c.repository_id)
)
_RECENT_RETRIES = select(func.count()).where(attempts.c.retried_at > _NOW - 60)
_FIRST = (
    select(*key_columns(work))
    .join(issues, same_issue(issues, work))
    .where(work.c.repository_id == bindparam("repository"), IS_QUEUED)
    .where(bindparam("is_recovery") == _IS_RECOVERY)
    # One that is due a look is passed over until it has had it: it may have been cancelled.
    .where(issues.c.due_at > _NOW, ~switches.pauses_over(work.c.repository_id))
    .order_by(work.c.rank, work.c.work_id)
    .limit(1)
    .with_for_update(of=issues, skip_locked=True)
)
_IS_AHEAD = tuple_(work.c.rank, work.c.work_id) < tuple_(
    bindparam("rank", type_=Double), bindparam("own")
)
_IS_OTHER = work.c.work_id != bindparam("own")
_LINES = (
    select(work.c.repository_id, func.count().label("queued"))
    .add_columns(func.count(case((_IS_AHEAD, 1))).label("ahead"))
    .where(IS_QUEUED, _IS_OTHER)
    .group_by(work.c.repository_id)
)
# By other issues than this one, toward the repository's cap on open pull requests.
PLACES_TAKEN = select(func.count()).where(
    work.c.repository_id == bindparam("this_repository_id"),
    text(HAS_PLACE),
    work.c.head.is_not(None) | (work.c.state != WorkState.BLOCKED),
    ~of_this_issue(work),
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


def matters_to(item: Work | None) -> bool:
    """Queued work has a place in line. New work, until its task is read, needs room in it."""
    if item is None:
        return True
    return item.state is WorkState.ELIGIBLE or (item.is_live and not item.input_state_id)


async def counted(tx: Transaction, crowd: Crowd, key: IssueKey, item: Work | None) -> Crowd:
    """With the lengths of the lines, and the place that the item has or would take."""
    rank = item.rank if item and item.state is WorkState.ELIGIBLE else tx.now + 1
    values = {"now": tx.now, "rank": rank, "own": item.work_id if item else ""}
    rows = {row.repository_id: row for row in await tx.run(_LINES, **values)}
    queued = sum(row.queued for row in rows.values())
    here = rows.pop(key.repository_id, None)
    place = place_in_line(here.ahead if here else 0, (row.queued for row in rows.values()))
    return replace(crowd, place=place, queued=queued, queued_here=here.queued if here else 0)


async def has_free_place(tx: Transaction, key: IssueKey, places: int) -> bool:
    """Holds the repository's row until the end, so that two issues cannot take the last place."""
    this = repositories.c.repository_id == key.repository_id
    await tx.execute(select(repositories.c.repository_id).where(this).with_for_update())
    return bool((await tx.run(PLACES_TAKEN, **this_issue(key))).scalar() < places)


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
    line = select(work.c.work_id).where(IS_QUEUED).order_by(turn, work.c.rank, work.c.work_id)
    return list((await tx.execute(line.limit(size), {"now": tx.now})).scalars())
