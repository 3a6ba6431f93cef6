"""Reads all that the ledger knows about an issue, and writes a decision made on it."""

from dataclasses import replace

from sqlalchemy import bindparam, select

from bot.domain.budget import work_account
from bot.domain.effects import Effect
from bot.domain.records import Decision, IssueKey, Order, Snapshot, Verification
from bot.ledger import (
    artifacts,
    attempts,
    events,
    issues,
    line,
    repositories,
    spending,
    switches,
    tables,
    works,
)
from bot.ledger.database import Topic, Transaction
from bot.ledger.rows import from_row, key_values, of_this_issue, this_issue, to_row

_ACTS = select(tables.acts).where(of_this_issue(tables.acts)).order_by(tables.acts.c.at)
_EFFECTS = (
    select(tables.effects).where(of_this_issue(tables.effects)).order_by(tables.effects.c.effect_id)
)
_VERIFICATIONS = (
    select(tables.verifications)
    .join(tables.attempts)
    .where(tables.attempts.c.work_id == bindparam("work"))
    .order_by(tables.attempts.c.number, tables.verifications.c.verifier)
)


async def load(tx: Transaction, key: IssueKey) -> Snapshot:
    revision = await issues.revision(tx, key)
    act_rows = await tx.run(_ACTS, **this_issue(key))
    effect_rows = await tx.run(_EFFECTS, **this_issue(key))
    installed, work = await repositories.get(tx, key.repository_id), await works.latest(tx, key)
    snapshot = Snapshot(
        key=key,
        installed=installed,
        now=tx.now,
        revision=revision,
        handled=frozenset(row.key for row in act_rows if row.outcome),
        orders=tuple(from_row(Order, row) for row in act_rows if not row.outcome),
        effects=tuple(from_row(Effect, row) for row in effect_rows),
        is_paused=await switches.is_paused(tx, key.repository_id),
        crowd=await line.crowd_around(tx, installed, work),
    )
    if work is None:
        return snapshot
    made = await attempts.of_work(tx, work.work_id)
    commit = next(filter(None, (each.artifact_version for each in reversed(made))), None)
    return replace(
        snapshot,
        work=work,
        manifest=await works.manifest(tx, work.input_state_id) if work.input_state_id else None,
        attempts=made,
        spent=await spending.spent(tx, work_account(work.work_id)),
        verifications=await verifications(tx, work.work_id) if commit else (),
        preview=await artifacts.preview(tx, work.work_id, commit) if commit else None,
    )


async def verifications(tx: Transaction, work_id: str) -> tuple[Verification, ...]:
    return tuple(from_row(Verification, row) for row in await tx.run(_VERIFICATIONS, work=work_id))


async def commit(tx: Transaction, snapshot: Snapshot, decision: Decision) -> bool:
    """False, with nothing written, when the issue's records changed since the snapshot."""
    key = snapshot.key
    if decision.places and not await line.has_free_place(tx, key, decision.places):
        return False
    if not await issues.lock_at(tx, key, snapshot.revision):
        return False
    manifests = [
        {"input_state_id": each.input_state_id, "manifest": to_row(each)}
        for each in decision.manifests
    ]
    await tx.store(tables.input_states, manifests, overwrite=False)
    await works.store(tx, key, decision.works.values())
    ended = [{**to_row(each), "lease_until": None} for each in decision.attempts.values()]
    await tx.store(tables.attempts, ended)
    await tx.store(tables.effects, [to_row(each, key) for each in decision.effects.values()])
    handled = [
        {**key_values(key), "key": act, "outcome": outcome, "at": tx.now}
        for act, outcome in decision.handled.items()
    ]
    await tx.store(tables.acts, handled)
    await events.append(tx, key, decision.events)
    await issues.introduce(tx, [replace(key, kind=kind) for kind in decision.opens])
    if decision.effects:
        tx.topics.add(Topic.EFFECT)
    return True
