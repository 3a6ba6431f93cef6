"""Attempts, their leases, and the fence that every write by a worker must pass."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from sqlalchemy import ColumnElement, Executable, bindparam, exists, select, update

from bot.domain import identities
from bot.domain.admission import Limits
from bot.domain.artifacts import Artifact, Candidate
from bot.domain.course import course_of
from bot.domain.inputs import Manifest
from bot.domain.lifecycles import AttemptState, Cause, Reason, WorkState
from bot.domain.records import Attempt, Event, Installed, IssueKey, Verification, Work, work_event
from bot.domain.stages import Stage
from bot.ledger import artifacts, events, issues, line, rounds, tables, works
from bot.ledger.bundles import Bundle
from bot.ledger.database import Transaction
from bot.ledger.rows import from_row, key_columns, key_of, this_issue, to_row
from bot.ledger.tables import attempts

_NO_LIMITS = Limits()
_OF_WORK = (
    select(attempts).where(attempts.c.work_id == bindparam("work")).order_by(attempts.c.number)
)
_ROUND = Bundle(**rounds.QUERIES)
IS_CURRENT_EPOCH = tables.work.c.epoch == bindparam("held_epoch")
IS_CURRENT_ATTEMPT = tables.work.c.attempt_id == bindparam("id")
_WRITE_WORK = update(tables.work).where(tables.work.c.work_id == bindparam("work"))
_EXPIRED = (
    select(attempts, *key_columns(tables.work))
    .join(tables.work, tables.work.c.work_id == attempts.c.work_id)
    .where(attempts.c.lease_until <= bindparam("now"))
    .order_by(attempts.c.lease_until, attempts.c.attempt_id)
    .limit(1)
)
_STILL_EXPIRED = _EXPIRED.where(attempts.c.attempt_id == bindparam("id"))


@dataclass(frozen=True)
class Claim:
    """A worker's authority: this attempt, in this epoch."""

    key: IssueKey
    installed: Installed
    work: Work
    attempt: Attempt
    manifest: Manifest
    earlier: tuple[Attempt, ...]

    @property
    def stage(self) -> Stage:
        return next(each for each in self.manifest.stages if each.name == self.attempt.stage)


@dataclass(frozen=True)
class Ending:
    cause: Cause
    summary: str = ""
    output: str = ""
    # The agent's words, where they were not stored with a candidate.
    words: Mapping[str, Any] = field(default_factory=dict)
    verifications: Sequence[Verification] = ()
    notes: tuple[str, ...] = ()
    refused_hosts: tuple[str, ...] = ()
    attestation: str = ""
    wait_seconds: float = 0


async def of_work(tx: Transaction, work_id: str) -> tuple[Attempt, ...]:
    return tuple(from_row(Attempt, row) for row in await tx.run(_OF_WORK, work=work_id))


async def claim(
    tx: Transaction,
    executor: str,
    name_agent: Callable[[Work, Sequence[Attempt], Stage], str],
    lease_seconds: float,
    limits: Limits = _NO_LIMITS,
) -> Claim | None:
    key = await line.next_in_line(tx, limits)
    if key is None:
        return None
    # Read again under the lock: the row that put it in line may have changed since.
    latest = rounds.round_in(await _ROUND.read(tx, **this_issue(key)))
    work, manifest, earlier = latest.work, latest.manifest, latest.attempts
    if work is None or work.state is not WorkState.ELIGIBLE:
        return None
    assert manifest
    number = len(earlier) + 1
    stage = course_of(work, manifest, earlier).stage
    assert stage, "work is in line only for a stage that has not finished"
    attempt = Attempt(
        attempt_id=identities.attempt_id(work.work_id, number, executor),
        work_id=work.work_id,
        number=number,
        epoch=work.epoch + (work.executor != executor),
        ask=work.ask,
        input_state_id=manifest.input_state_id,
        executor=executor,
        agent=name_agent(work, earlier, stage),
        stage=stage.name,
        state=AttemptState.CREATED,
        started_at=tx.now,
        purpose=manifest.purpose,
    )
    retried_at = tx.now if work.reason is Reason.RECOVERING else None
    work = replace(
        work,
        served_at=tx.now,
        reason=Reason.WORKING,
        detail="",
        since=tx.now,
        epoch=attempt.epoch,
        executor=executor,
        attempt_id=attempt.attempt_id,
    )
    await works.store(tx, key, [work])
    times = {"lease_until": tx.now + lease_seconds, "retried_at": retried_at}
    await tx.store_later(attempts, [{**to_row(attempt), **times}])
    logged = [
        work_event(work, "work", executor, work.state, work.reason),
        work_event(work, "attempt", executor, attempt.state),
    ]
    await events.append(tx, key, logged)
    await issues.revise(tx, key, wakes=True)
    return Claim(key, latest.installed, work, attempt, manifest, earlier)


def write_if(*conditions: ColumnElement[bool]) -> Executable:
    """To an attempt, on conditions about its work."""
    holds_work = exists().where(tables.work.c.work_id == bindparam("work"), *conditions)
    write = update(attempts).where(attempts.c.attempt_id == bindparam("id"), holds_work)
    return write.returning(attempts.c.number)


FENCED_WRITE = write_if(IS_CURRENT_EPOCH, IS_CURRENT_ATTEMPT)


async def _fenced(
    tx: Transaction, key: IssueKey, attempt: Attempt, what: str, values: dict[str, Any]
) -> bool:
    """Write to the attempt only while it holds the work. A refusal is recorded."""
    held = {"id": attempt.attempt_id, "work": attempt.work_id, "held_epoch": attempt.epoch}
    if await tx.run(FENCED_WRITE, **held, **values):
        return True
    epoch = select(tables.work.c.epoch).where(tables.work.c.work_id == attempt.work_id)
    is_same_epoch = (await tx.execute(epoch)).scalar() == attempt.epoch
    why = "replaced_attempt" if is_same_epoch else "old_epoch"
    await events.append(tx, key, [_event(attempt, "refusal", why, what)])
    return False


def _event(attempt: Attempt, kind: str, state: str, detail: str = "", actor: str = "") -> Event:
    return Event(
        kind=kind,
        actor=actor or attempt.executor,
        state=state,
        work_id=attempt.work_id,
        attempt_id=attempt.attempt_id,
        input_state_id=attempt.input_state_id,
        epoch=attempt.epoch,
        detail=detail,
    )


async def heartbeat(
    tx: Transaction, held: Claim, lease_seconds: float, what: str = "heartbeat"
) -> bool:
    await issues.lock_shared(tx, held.key)
    lease = {"lease_until": tx.now + lease_seconds}
    return await _fenced(tx, held.key, held.attempt, what, lease)


async def advance(tx: Transaction, held: Claim, state: AttemptState, **values: Any) -> bool:
    await issues.lock(tx, held.key)
    if not await _fenced(tx, held.key, held.attempt, state, {"state": state, **values}):
        return False
    detail = values.get("artifact_version", "")
    await events.append(tx, held.key, [_event(held.attempt, "attempt", state, detail)])
    return True


async def submit(
    tx: Transaction, held: Claim, candidate: Candidate, gate: Verification | None, **words: Any
) -> bool:
    """Store a candidate with the gate's verdict, so that one is never without the other."""
    commit = candidate.artifact.commit
    ready = AttemptState.OUTCOME_READY
    if not await advance(tx, held, ready, artifact_version=commit, **words):
        return False
    await artifacts.store(tx, held.work.work_id, candidate)
    await _record_verdicts(tx, held.key, held.attempt, [gate] if gate else [])
    await issues.revise(tx, held.key, wakes=True)
    return True


async def finalise(
    tx: Transaction, held: Claim, draft: str, final: Artifact, gate: Verification | None
) -> bool:
    """Put the signed twin in its draft's place. The gate judged their one tree."""
    if not await advance(tx, held, AttemptState.OUTCOME_READY, artifact_version=final.commit):
        return False
    await artifacts.store_twin(tx, held.work.work_id, draft, final)
    await _record_verdicts(tx, held.key, held.attempt, [gate] if gate else [])
    return True


async def end(tx: Transaction, held: Claim, ending: Ending) -> bool:
    await issues.lock(tx, held.key)
    return await _end(tx, held.key, held.attempt, ending)


async def _end(
    tx: Transaction, key: IssueKey, attempt: Attempt, ending: Ending, actor: str = ""
) -> bool:
    cause = ending.cause
    values = {
        "state": cause.state,
        "cause": cause,
        "summary": ending.summary,
        "output": ending.output,
        "notes": ending.notes,
        "refused_hosts": ending.refused_hosts,
        "attestation": ending.attestation,
        "resumes_at": ending.wait_seconds and tx.now + ending.wait_seconds,
        "ended_at": tx.now,
        "lease_until": None,
        **ending.words,
    }
    if not await _fenced(tx, key, attempt, f"result: {cause}", values):
        return False
    await tx.run_later(_WRITE_WORK, {"work": attempt.work_id, "attempt_id": None})
    await _record_verdicts(tx, key, attempt, ending.verifications)
    await events.append(tx, key, [_event(attempt, "attempt", cause.state, cause, actor)])
    await issues.revise(tx, key, wakes=True)
    return True


async def _record_verdicts(
    tx: Transaction, key: IssueKey, attempt: Attempt, verifications: Sequence[Verification]
) -> None:
    await tx.store_later(tables.verifications, [to_row(each) for each in verifications])
    logged = [
        _event(attempt, "verification", each.verdict, f"{each.verifier} on {each.artifact_version}")
        for each in verifications
    ]
    await events.append(tx, key, logged)


async def expire_one(tx: Transaction) -> bool:
    """End one attempt whose worker has stopped renewing its lease."""
    row = (await tx.run(_EXPIRED, now=tx.now)).first()
    if row is None:
        return False
    await issues.lock(tx, key_of(row))
    # A heartbeat may have come in before the lock was ours.
    if await tx.run(_STILL_EXPIRED, now=tx.now, id=row.attempt_id):
        ending = Ending(Cause.LEASE_EXPIRED, "its worker stopped answering")
        return await _end(tx, key_of(row), from_row(Attempt, row), ending, "sweeper")
    return True
