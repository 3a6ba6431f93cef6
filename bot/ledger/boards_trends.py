"""The records behind the dashboard's plots: the latest of a period, up to a limit."""

from dataclasses import dataclass

from sqlalchemy import case, func, literal, literal_column, select

from bot.domain.budget import work_account
from bot.domain.lifecycles import EffectState, Reason
from bot.ledger.boards import Scope, within
from bot.ledger.database import Transaction
from bot.ledger.rows import from_row, same_issue
from bot.ledger.tables import accounts, effects, events, work


@dataclass(frozen=True)
class Moved:
    """A work item, as of its last change of reason."""

    kind: str
    reason: Reason
    since: float
    micro_usd: int
    # Both are None until it has a pull request.
    accepted_at: float | None
    opened_at: float | None


@dataclass(frozen=True)
class Judged:
    """One verdict of a repository's CI on a commit."""

    at: float
    repository_id: int
    commit: str
    verdict: str


async def moved(tx: Transaction, scope: Scope, start: float, limit: int) -> list[Moved]:
    has_pull_request = work.c.pull_request.is_not(None)
    accepted = (
        select(events.c.at)
        .where(has_pull_request, same_issue(events, work), events.c.work_id == work.c.work_id)
        .order_by(events.c.sequence)
        .limit(1)
    )
    # As a condition, the state would lead SQLite to its index, and through every effect.
    committed_at = case((effects.c.state == EffectState.COMMITTED, effects.c.since))
    opened = select(func.min(committed_at)).where(
        has_pull_request,
        same_issue(effects, work),
        effects.c.work_id == work.c.work_id,
        effects.c.kind == "pull_request",
    )
    account = literal(work_account("")) + work.c.work_id
    spent = select(accounts.c.micro_usd).where(accounts.c.key == account)
    latest = (
        select(
            work.c.kind,
            work.c.reason,
            work.c.since,
            func.coalesce(spent.scalar_subquery(), 0).label("micro_usd"),
            accepted.scalar_subquery().label("accepted_at"),
            opened.scalar_subquery().label("opened_at"),
        )
        .where(within(scope, work.c.repository_id), work.c.since >= start)
        .order_by(work.c.since.desc())
    )
    return [from_row(Moved, row) for row in await tx.execute(latest.limit(limit))]


async def judged(tx: Transaction, scope: Scope, start: float, limit: int) -> list[Judged]:
    verdicts = (
        select(events.c.at, events.c.repository_id)
        .add_columns(events.c.detail.label("commit"), events.c.state.label("verdict"))
        # Spelt out, as a parameter would not match the condition of the index on these events.
        .where(events.c.kind == literal_column("'ci'"))
        .where(within(scope, events.c.repository_id), events.c.at >= start)
        .order_by(events.c.at.desc())
    )
    return [from_row(Judged, row) for row in await tx.execute(verdicts.limit(limit))]
