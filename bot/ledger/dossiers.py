"""Reads all that the ledger has on one issue or on every issue, and copies it to another."""

from collections import defaultdict
from typing import Any

from sqlalchemy import Row, Select, Table, select, true

from bot.domain.artifacts import Artifact, Candidate
from bot.domain.dossier import Dossier, Logged, StoredArtifact
from bot.domain.effects import Effect
from bot.domain.inputs import Manifest
from bot.domain.records import Attempt, Event, Installed, IssueKey, Verification, Work
from bot.ledger import works
from bot.ledger.artifacts import store as store_artifact
from bot.ledger.database import Transaction
from bot.ledger.issues import wake
from bot.ledger.repositories import remember
from bot.ledger.rows import from_row, from_values, key_columns, key_of, of_issue, to_row
from bot.ledger.tables import (
    artifacts,
    attempts,
    effects,
    events,
    input_states,
    issues,
    repositories,
    verifications,
    work,
)

_WORK_KEY = key_columns(work)
_ISSUES = (
    select(issues, repositories.c.installation_id, repositories.c.full_name)
    .join(repositories, repositories.c.repository_id == issues.c.repository_id)
    .order_by(*issues.primary_key.columns)
)
_WORKS = select(work).order_by(work.c.round)
_ATTEMPTS = (
    select(attempts, *_WORK_KEY).join_from(attempts, work).order_by(work.c.round, attempts.c.number)
)
_ARTIFACTS = (
    select(work.c.work_id, artifacts.c.artifact_version, artifacts.c.tree, artifacts.c.base)
    .add_columns(artifacts.c.merged, *_WORK_KEY)
    .join_from(artifacts, work)
    .order_by(work.c.round, artifacts.c.artifact_version)
)
_VERIFICATIONS = (
    select(verifications, *_WORK_KEY)
    .select_from(verifications.join(attempts).join(work, work.c.work_id == attempts.c.work_id))
    .order_by(work.c.round, attempts.c.number, verifications.c.verifier)
)
_EFFECTS = select(effects).order_by(effects.c.since, effects.c.effect_id)
_EVENTS = select(events).order_by(events.c.sequence)

_Rows = dict[IssueKey, list[Row[Any]]]


async def load(tx: Transaction, key: IssueKey, *, lock: bool = True) -> Dossier:
    (dossier,) = await _load(tx, key, lock)
    return dossier


async def load_all(tx: Transaction) -> list[Dossier]:
    return await _load(tx, None, lock=True)


async def _load(tx: Transaction, only: IssueKey | None, lock: bool) -> list[Dossier]:
    async def read(query: Select[Any], keyed: Table) -> _Rows:
        rows: _Rows = defaultdict(list)
        for row in await tx.execute(query.where(of_issue(keyed, only) if only else true())):
            rows[key_of(row)].append(row)
        return rows

    # The lock holds writers off until the transaction ends, so that what is read fits together.
    found = await read(_ISSUES.with_for_update(read=True, of=issues) if lock else _ISSUES, issues)
    rounds, made = await read(_WORKS, work), await read(_ATTEMPTS, work)
    stored, verdicts = await read(_ARTIFACTS, work), await read(_VERIFICATIONS, work)
    outbox, log = await read(_EFFECTS, effects), await read(_EVENTS, events)
    named = {row.input_state_id for rows in (*rounds.values(), *made.values()) for row in rows}
    wanted = select(input_states).where(input_states.c.input_state_id.in_(named - {None}))
    manifests = {
        row.input_state_id: from_values(Manifest, row.manifest) for row in await tx.execute(wanted)
    }
    return [
        Dossier(
            key=key,
            installed=from_row(Installed, issue),
            now=tx.now,
            due_at=issue.due_at,
            works=tuple(from_row(Work, row) for row in rounds[key]),
            manifests={
                row.input_state_id: manifests[row.input_state_id]
                for row in (*made[key], *rounds[key])
                if row.input_state_id in manifests
            },
            attempts=tuple(from_row(Attempt, row) for row in made[key]),
            leases={r.attempt_id: r.lease_until for r in made[key] if r.lease_until is not None},
            artifacts=tuple(
                StoredArtifact(row.work_id, row.artifact_version, row.tree, row.base, row.merged)
                for row in stored[key]
            ),
            verifications=tuple(from_row(Verification, row) for row in verdicts[key]),
            effects=tuple(from_row(Effect, row) for row in outbox[key]),
            log=tuple(Logged(row.at, from_row(Event, row)) for row in log[key]),
        )
        for key, (issue,) in found.items()
    ]


async def copy_into(tx: Transaction, dossier: Dossier) -> None:
    """Fill an empty scratch ledger with the dossier's records. Artifacts get no bytes."""
    key = dossier.key
    await remember(tx, [dossier.installed])
    await wake(tx, [key])
    await works.store_manifests(tx, dossier.manifests.values())
    await works.store(tx, key, dossier.works)
    await tx.store(
        attempts,
        [{**to_row(a), "lease_until": dossier.leases.get(a.attempt_id)} for a in dossier.attempts],
    )
    for each in dossier.artifacts:
        hollow = Artifact(each.commit, each.tree, each.base, b"", each.merged)
        await store_artifact(tx, each.work_id, Candidate(hollow, (), "", False))
    await tx.store(verifications, [to_row(each) for each in dossier.verifications])
    await tx.store(effects, [to_row(each, key) for each in dossier.effects])
    lines = [{**to_row(each.event, key), "at": each.at} for each in dossier.log]
    await tx.store(events, lines, overwrite=False)
