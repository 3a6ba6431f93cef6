"""Reads all that the ledger knows about an issue, and writes a decision made on it."""

from dataclasses import replace
from operator import attrgetter

from sqlalchemy import BigInteger, bindparam, literal, select, type_coerce

from bot.domain.admission import Crowd
from bot.domain.budget import Amount, work_account
from bot.domain.effects import Effect
from bot.domain.records import Decision, IssueKey, Order, Snapshot, Verification
from bot.ledger import artifacts, events, issues, line, rounds, switches, tables, tallies, works
from bot.ledger.bundles import Bundle
from bot.ledger.census import Census
from bot.ledger.database import Topic, Transaction
from bot.ledger.prepared import Rows
from bot.ledger.rows import from_row, key_values, of_this_issue, this_issue, to_row
from bot.ledger.tables import accounts, acts, attempts, effects

_VERDICTS = select(tables.verifications, attempts.c.number).join(attempts)
_VERDICTS_ON_WORK = _VERDICTS.where(attempts.c.work_id == bindparam("work"))
_LATEST_COMMIT = (
    select(attempts.c.artifact_version)
    .where(attempts.c.work_id == works.LATEST_ID, attempts.c.artifact_version.is_not(None))
    .order_by(attempts.c.number.desc())
    .limit(1)
)
_RECORDS = Bundle(
    **rounds.QUERIES,
    issue=select(
        tables.issues.c.revision,
        switches.pauses_over(tables.issues.c.repository_id).label("is_paused"),
        type_coerce(line.PLACES_TAKEN.scalar_subquery(), BigInteger).label("places_taken"),
    ).where(of_this_issue(tables.issues)),
    acts=select(acts).where(of_this_issue(acts)),
    effects=select(effects).where(of_this_issue(effects)),
    verdicts=_VERDICTS.where(attempts.c.work_id == works.LATEST_ID),
    spent=select(accounts).where(accounts.c.key == literal(work_account("")) + works.LATEST_ID),
    preview=artifacts.PREVIEWS.where(
        tables.artifacts.c.work_id == works.LATEST_ID,
        tables.artifacts.c.artifact_version == _LATEST_COMMIT.scalar_subquery(),
    ),
)


async def load(tx: Transaction, key: IssueKey, census: Census | None = None) -> Snapshot:
    """One statement reads the records and their revision, so they fit together with no lock.

    The queue is counted only for work that it matters to.
    """
    characters = artifacts.PREVIEW_CHARACTERS
    found = await _RECORDS.read(tx, **this_issue(key), characters=characters)
    issue, latest = found["issue"].one(), rounds.round_in(found)
    spent, preview = found["spent"].first(), found["preview"].first()
    live = await (census or Census()).live_work(tx, latest.installed.installation_id)
    others = max(live - bool(latest.work and latest.work.is_live), 0)
    crowd = Crowd(live_in_installation=others, places_taken=issue.places_taken)
    if line.matters_to(latest.work):
        crowd = await line.counted(tx, crowd, key, latest.work)
    # Of orders given at one moment, "order-9" comes before "order-10".
    orders = sorted(
        (row for row in found["acts"] if not row.outcome),
        key=lambda row: (row.at, len(row.key), row.key),
    )
    outbox = sorted(found["effects"], key=attrgetter("effect_id"))
    return Snapshot(
        **vars(latest),
        key=key,
        now=tx.now,
        revision=issue.revision,
        handled=frozenset(row.key for row in found["acts"] if row.outcome),
        orders=tuple(from_row(Order, row) for row in orders),
        effects=tuple(from_row(Effect, row) for row in outbox),
        verifications=_in_order(found["verdicts"]),
        preview=artifacts.preview_in(preview, characters) if preview else None,
        spent=from_row(Amount, spent) if spent else Amount(),
        is_paused=issue.is_paused,
        crowd=crowd,
    )


async def verifications(tx: Transaction, work_id: str) -> tuple[Verification, ...]:
    return _in_order(await tx.run(_VERDICTS_ON_WORK, work=work_id))


def _in_order(verdicts: Rows) -> tuple[Verification, ...]:
    ordered = sorted(verdicts, key=attrgetter("number", "verifier"))
    return tuple(from_row(Verification, row) for row in ordered)


async def commit(tx: Transaction, snapshot: Snapshot, decision: Decision) -> bool:
    """False, with nothing written, when the issue's records changed since the snapshot."""
    key = snapshot.key
    if decision.places and not await line.has_free_place(tx, key, decision.places):
        return False
    if not await issues.lock_at(tx, key, snapshot.revision):
        return False
    await works.store_manifests(tx, decision.manifests)
    await works.store(tx, key, decision.works.values())
    ended = [{**to_row(each), "lease_until": None} for each in decision.attempts.values()]
    await tx.store_later(attempts, ended)
    await tx.store_later(effects, [to_row(each, key) for each in decision.effects.values()])
    handled = [
        {**key_values(key), "key": act, "outcome": outcome, "at": tx.now}
        for act, outcome in decision.handled.items()
    ]
    await tx.store_later(acts, handled)
    await events.append(tx, key, decision.events)
    await issues.introduce(tx, [replace(key, kind=kind) for kind in decision.opens])
    await tallies.count_decision(tx, snapshot, decision)
    if decision.effects:
        tx.topics.add(Topic.EFFECT)
    return True
