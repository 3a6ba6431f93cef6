"""Each repository's daily totals, added to as things happen, so that no plot reads history."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from math import log

from sqlalchemy import Executable, bindparam, select

from bot.domain import kinds
from bot.domain.effects import Effect, OpenPullRequest
from bot.domain.lifecycles import EffectState, Reason
from bot.domain.observations import Outcome
from bot.domain.records import Decision, IssueKey, Snapshot, Work
from bot.ledger.database import Transaction, insert_on
from bot.ledger.rows import of_this_issue, this_issue
from bot.ledger.tables import events, tallies

DAY_SECONDS = 86_400
# The measures, besides each state that work ends in. WAIT is followed by the number of a band.
MERGED, MICRO_USD, COMMITS, FLAKY, WAIT = "merged", "micro_usd", "commits", "flaky", "wait "

# Each band of waits is this much longer than the last, which bounds a median's error.
_BAND_RATIO = 1.1
_LOG = select(events.c.at).where(of_this_issue(events)).order_by(events.c.sequence)
_ACCEPTED_AT = _LOG.where(events.c.work_id == bindparam("work")).limit(1)
_JUDGED_AT = _LOG.where(events.c.kind == "ci", events.c.detail == bindparam("commit"))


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
        Mark(work.since, MICRO_USD, micro_usd if kinds.opens_pull_request(work.kind) else 0),
    ]


def wait(accepted_at: float, opened_at: float) -> Mark:
    seconds = max(opened_at - accepted_at, 0)
    return Mark(opened_at, f"{WAIT}{int(log(max(seconds, 1), _BAND_RATIO))}", 1, seconds)


async def count_decision(tx: Transaction, snapshot: Snapshot, decision: Decision) -> None:
    """Once the decision is written."""
    key, was = snapshot.key, snapshot.work
    marks: list[Mark] = []
    for work in decision.works.values():
        if was and was.work_id == work.work_id:
            spent = snapshot.spent.micro_usd
            marks += [replace(each, amount=-each.amount) for each in ending(was, spent)]
            marks += ending(work, spent)
        else:
            marks += ending(work, 0)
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
        cells[int(mark.at // DAY_SECONDS), mark.measure].append(mark)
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
