"""The dashboard's lists. Each reads one page along an index, within the reader's repositories."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Select, func, select, true, tuple_, union_all

from bot.domain import kinds
from bot.domain.lifecycles import Reason, WorkState
from bot.domain.records import IssueKey, Work
from bot.ledger.database import Transaction
from bot.ledger.line import head_of_line
from bot.ledger.rows import from_row, key_of, of_issue
from bot.ledger.tables import acts, input_states, repositories, work

# The ids of the repositories that may be read, or None for all of them.
Scope = frozenset[int] | None
# A place in a list: the `since` and the id of the last work item before it.
Cursor = tuple[float, str]

MOST_COUNTED = 1_000

_PLACE = (work.c.since, work.c.work_id)
_CURSOR = tuple_(*_PLACE)


@dataclass(frozen=True)
class Item:
    key: IssueKey
    repository: str
    work: Work
    # Empty until the task has been read.
    title: str

    @property
    def subject(self) -> str:
        """What its number is the number of."""
        is_on_issue = self.key.kind != kinds.REVIEW and not kinds.backport_target(self.key.kind)
        return "issue" if is_on_issue else "pull request"


def within(scope: Scope, repository_id: ColumnElement[int]) -> ColumnElement[bool]:
    return true() if scope is None else repository_id.in_(sorted(scope))


async def page(
    tx: Transaction, scope: Scope, reasons: Collection[Reason], after: Cursor | None, size: int
) -> list[Item]:
    """Live work has the longest wait first, and ended work the latest ending."""
    is_ended = all(reason.state.is_terminal for reason in reasons)
    order = [column.desc() if is_ended else column.asc() for column in _PLACE]
    ids = select(work.c.work_id).where(
        within(scope, work.c.repository_id), work.c.reason.in_(sorted(reasons))
    )
    if after:
        ids = ids.where(after > _CURSOR if is_ended else after < _CURSOR)
    # Nearly all work has ended, so that is best found by time, and a bound tells SQLite so.
    # Live work is read a state at a time, since only then is its index in the order wanted.
    states = sorted({reason.state for reason in reasons})
    ways = [work.c.since > 0] if is_ended else [work.c.state == state for state in states]
    heads = (select(ids.where(way).order_by(*order).limit(size).subquery()) for way in ways)
    chosen = select(work).where(work.c.work_id.in_(union_all(*heads)))
    return await _items(tx, chosen.order_by(*order).limit(size))


async def count(tx: Transaction, scope: Scope, reasons: Collection[Reason]) -> int:
    """It stops at one over MOST_COUNTED."""
    some = select(work.c.since).where(within(scope, work.c.repository_id), _has(reasons))
    counted = select(func.count()).select_from(some.limit(MOST_COUNTED + 1).subquery())
    number: int = (await tx.execute(counted)).scalar_one()
    return number


async def places(tx: Transaction, items: Iterable[Item]) -> dict[str, int]:
    """The head of the line that all repositories share, if any of the items may be in it."""
    if not any(item.work.state is WorkState.ELIGIBLE for item in items):
        return {}
    ids = await head_of_line(tx, MOST_COUNTED)
    return {work_id: place for place, work_id in enumerate(ids, 1)}


async def find(tx: Transaction, scope: Scope, work_id: str) -> Item | None:
    this = select(work).where(work.c.work_id == work_id, within(scope, work.c.repository_id))
    return next(iter(await _items(tx, this)), None)


async def on_same_issue(tx: Transaction, item: Item, size: int) -> list[Item]:
    """Its other rounds and other kinds, the latest first."""
    others = select(work).where(
        work.c.repository_id == item.key.repository_id,
        work.c.issue_number == item.key.number,
        work.c.work_id != item.work.work_id,
    )
    return await _items(tx, others.order_by(work.c.round.desc(), work.c.kind).limit(size))


async def has_order(tx: Transaction, key: IssueKey, order: str) -> bool:
    given = select(acts.c.key).where(of_issue(acts, key), acts.c.key == order)
    return (await tx.execute(given)).first() is not None


def _has(reasons: Collection[Reason]) -> ColumnElement[bool]:
    # The state follows from the reason, but it is the state that is indexed.
    states = {reason.state for reason in reasons}
    in_states = work.c.state.in_(sorted(states))
    is_all_of_them = all(reason in reasons for reason in Reason if reason.state in states)
    return in_states if is_all_of_them else in_states & work.c.reason.in_(sorted(reasons))


async def _items(tx: Transaction, query: Select[Any]) -> list[Item]:
    named = query.add_columns(repositories.c.full_name).join_from(
        work, repositories, repositories.c.repository_id == work.c.repository_id
    )
    rows = (await tx.execute(named)).all()
    ids = {row.input_state_id for row in rows} - {None}
    manifests = await tx.execute(select(input_states).where(input_states.c.input_state_id.in_(ids)))
    titles = {each.input_state_id: each.manifest["task"]["title"] for each in manifests}
    return [
        Item(key_of(row), row.full_name, from_row(Work, row), titles.get(row.input_state_id, ""))
        for row in rows
    ]
