"""Each repository's daily totals, added to as things happen, so that no plot reads history."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from math import log

from sqlalchemy import Executable, bindparam, select

from bot.domain import kinds
from bot.domain.budget import work_account
from bot.domain.effects import Effect, OpenPullRequest
from bot.domain.lifecycles import EffectState, Reason
from bot.domain.observations import Outcome
from bot.domain.records import Decision, IssueKey, Snapshot, Work
from bot.domain.seconds import DAY
from bot.ledger import tables
from bot.ledger.database import Transaction, insert_on
from bot.ledger.rows import from_row, of_this_issue, this_issue
from bot.ledger.tables import accounts, attempts, events, tallies
from bot.ledger.works import IS_LIVE

# The measures, besides each state that work ends in. WAIT is followed by the number of a band.
MERGED, MICRO_USD, COMMITS, FLAKY, WAIT = "merged", "micro_usd", "commits", "flaky", "wait "

# Each band of waits is this much longer than the last, which bounds a median's error.
_BAND_RATIO = 1.1
_LOG = select(events.c.at).where(of_this_issue(events)).order_by(events.c.sequence)
_ACCEPTED_AT = _LOG.where(events.c.work_id == bindparam("work")).limit(1)
_JUDGED_AT = _LOG.where(events.c.kind == "ci", events.c.detail == bindparam("commit"))
# Locked, so that a call which settles meanwhile is counted once: here, or by `count_late_cost`.
_SPENT = select(accounts.c.micro_usd).where(accounts.c.key == bindparam("key")).with_for_update()
_ENDED_WORK = (
    select(tables.work)
    .join(attempts, attempts.c.work_id == tables.work.c.work_id)
    .where(attempts.c.attempt_id == bindparam("attempt"), ~IS_LIVE)
)


@dataclass(frozen=True)
class Mark:
    at: float
    measure: str
    amount: int = 1
    # Of the waits that it counts.
    seconds: float = 0


def ending(work: Work, micro_usd: int) -> list[Mark]:
    if work.is_live:
        return []
    return [
        Mark(work.since, work.state),
        Mark(work.since, MERGED, int(work.reason is Reason.MERGED)),
        _cost(work, micro_usd),
    ]


def _cost(work: Work, micro_usd: int) -> Mark:
    return Mark(work.since, MICRO_USD, micro_usd if kinds.opens_pull_request(work.kind) else 0)


def wait(accepted_at: float, opened_at: float) -> Mark:
    seconds = max(opened_at - accepted_at, 0)
    return Mark(opened_at, f"{WAIT}{int(log(max(seconds, 1), _BAND_RATIO))}", 1, seconds)


async def count_decision(tx: Transaction, snapshot: Snapshot, decision: Decision) -> None:
    """Once the decision is written."""
    key, was = snapshot.key, snapshot.work
    marks: list[Mark] = []
    counted = was.work_id if was and not was.is_live else None
    for work in decision.works.values():
        if not work.is_live and work.work_id != counted:
            spent = await tx.run(_SPENT, key=work_account(work.work_id))
            marks += ending(work, spent.scalar() or 0)
    done = {each.effect_id for each in snapshot.effects if each.state is EffectState.COMMITTED}
    for effect in decision.effects.values():
        marks += [] if effect.effect_id in done else await _opening(tx, key, effect)
    verdicts = defaultdict(list)
    for event in decision.events:
        if event.kind == "ci":
            verdicts[event.detail].append(event.state)
    for commit, new in verdicts.items():
        # A commit that failed and then passed has several verdicts. It counts at its first.
        logged = await tx.run(_JUDGED_AT, **this_issue(key), commit=commit)
        marks.append(Mark(logged[0].at, COMMITS, int(len(logged) == len(new))))
        marks.append(Mark(logged[0].at, FLAKY, int(Outcome.FLAKY in new)))
    await add(tx, key.repository_id, marks)


async def count_effect(tx: Transaction, key: IssueKey, effect: Effect) -> None:
    await add(tx, key.repository_id, await _opening(tx, key, effect))


async def count_late_cost(tx: Transaction, attempt_id: str, micro_usd: int) -> None:
    """Work that ended during a call was counted with all that was set aside for the call."""
    if row := (await tx.run(_ENDED_WORK, attempt=attempt_id)).first():
        await add(tx, row.repository_id, [_cost(from_row(Work, row), micro_usd)])


async def _opening(tx: Transaction, key: IssueKey, effect: Effect) -> list[Mark]:
    is_opened = effect.kind == OpenPullRequest.kind and effect.state is EffectState.COMMITTED
    # A backport is often asked for long before the merge that it starts from.
    if not is_opened or key.kind != kinds.FIX:
        return []
    accepted = await tx.run(_ACCEPTED_AT, **this_issue(key), work=effect.work_id)
    return [wait(row.at, effect.since) for row in accepted]


async def add(tx: Transaction, repository_id: int, marks: Iterable[Mark]) -> None:
    """Issues share these rows. So they are a transaction's last locks, and taken in one order."""
    cells = defaultdict(list)
    for mark in marks:
        cells[int(mark.at // DAY), mark.measure].append(mark)
    rows = [
        {
            "repository_id": repository_id,
            "day": day,
            "measure": measure,
            "amount": sum(each.amount for each in cell),
            "seconds": sum(each.seconds for each in cell),
        }
        for (day, measure), cell in sorted(cells.items())
    ]
    await tx.run_each(_add(tx.dialect), [row for row in rows if row["amount"]])


@cache
def _add(dialect: str) -> Executable:
    insert = insert_on(dialect, tallies)
    sums = {name: tallies.c[name] + insert.excluded[name] for name in ("amount", "seconds")}
    return insert.on_conflict_do_update(index_elements=tallies.primary_key.columns, set_=sums)
