"""Effects on their way to GitHub. A publisher's writes are fenced by its claim on the effect."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from sqlalchemy import Executable, Row, bindparam, select, update

from bot.domain import sending
from bot.domain.effects import Effect
from bot.domain.lifecycles import EffectState
from bot.domain.records import Event, Installed, IssueKey
from bot.ledger import events, issues, tables, tallies
from bot.ledger.database import Transaction
from bot.ledger.rows import from_row, key_of, same_issue
from bot.ledger.tables import effects, repositories

_DUE = (
    select(effects, repositories.c.installation_id, repositories.c.full_name)
    .select_from(effects)
    .join(tables.issues, same_issue(tables.issues, effects))
    .join(repositories, repositories.c.repository_id == effects.c.repository_id)
    .where(effects.c.due_at <= bindparam("now"))
    .order_by(effects.c.due_at, effects.c.effect_id)
    .with_for_update(of=(effects, tables.issues), skip_locked=True)
)
_IS_THIS = effects.c.effect_id == bindparam("id")
_CLAIM = select(effects.c.claim).where(_IS_THIS)
_WRITE = update(effects).where(_IS_THIS)
_FENCED_WRITE = _WRITE.where(effects.c.claim == bindparam("held")).returning(effects.c.is_outdated)


@dataclass(frozen=True)
class Taken:
    """An effect to send if it is `sending`, or to look up if it is `unknown`."""

    key: IssueKey
    installed: Installed
    effect: Effect
    publisher: str
    # The line of the log that asked for it.
    intent: Event


@cache
def _longest_due(most: int) -> Executable:
    return _DUE.limit(most)


async def take_some(
    tx: Transaction, publisher: str, lease_seconds: float, started_at: float, most: int
) -> list[Taken]:
    """`started_at` is when the publisher began: it trusts no intent from before then."""
    while rows := await tx.run(_longest_due(most), now=tx.now):
        taken = [await _take(tx, row, publisher, lease_seconds, started_at) for row in rows]
        if wanted := [each for each in taken if each.effect.state is not EffectState.REFUSED]:
            return wanted
    return []


async def take(
    tx: Transaction, publisher: str, lease_seconds: float, started_at: float
) -> Taken | None:
    return next(iter(await take_some(tx, publisher, lease_seconds, started_at, 1)), None)


async def _take(
    tx: Transaction, row: Row[Any], publisher: str, lease_seconds: float, started_at: float
) -> Taken:
    key, found = key_of(row), from_row(Effect, row)
    intent = await events.last_intent(tx, key, found.effect_id)
    changes: dict[str, Any] = {"claim": found.claim + 1, "due_at": tx.now + lease_seconds}
    if sending.is_stale_intent(found, started_at, tx.now):
        reply = "decided too long ago; the issue is read again first"
        changes.update(
            state=EffectState.REFUSED, since=tx.now, due_at=None, retry_at=tx.now, reply=reply
        )
    elif found.state is EffectState.INTENDED:
        changes.update(state=EffectState.SENDING, since=tx.now, reply="")
    elif found.state is EffectState.SENDING:
        reply = "its sender stopped answering"
        changes.update(
            state=EffectState.UNKNOWN, since=tx.now, failures=found.failures + 1, reply=reply
        )
    await tx.run_later(_WRITE, {"id": found.effect_id, **changes})
    taken = Taken(key, from_row(Installed, row), replace(found, **changes), publisher, intent)
    has_moved = taken.effect.state is not found.state
    await issues.revise(tx, key, wakes=has_moved and taken.effect.state is not EffectState.SENDING)
    if has_moved:
        await _log(tx, taken, "effect", taken.effect.state, taken.effect.reply)
    return taken


async def _fenced(tx: Transaction, taken: Taken, values: dict[str, Any]) -> bool | None:
    """Whether the effect is outdated. None, and nothing written, when the claim has passed."""
    held = {"id": taken.effect.effect_id, "held": taken.effect.claim}
    is_outdated: bool | None = (await tx.run(_FENCED_WRITE, **held, **values)).scalar()
    return is_outdated


async def postpone(tx: Transaction, taken: Taken, seconds: float) -> bool:
    """Renews the lease, or sets the time of the next look-up."""
    await issues.lock_shared(tx, taken.key)
    return await _fenced(tx, taken, {"due_at": tx.now + seconds}) is not None


async def may_send(tx: Transaction, taken: Taken) -> bool:
    """GitHub knows nothing of our claims, so this is asked as near to the send as can be."""
    if (await tx.run(_CLAIM, id=taken.effect.effect_id)).scalar() == taken.effect.claim:
        return True
    await issues.lock(tx, taken.key)
    await _log(tx, taken, "refusal", "replaced_publisher", "not sent")
    return False


async def settle(tx: Transaction, taken: Taken, outcome: Effect, *, wakes: bool) -> bool:
    await issues.lock(tx, taken.key)
    names = ("state", "since", "due_at", "retry_at", "failures", "reply")
    values = {name: getattr(outcome, name) for name in names}
    if outcome.remote_id:
        values["remote_id"] = outcome.remote_id
    # The claim ends here, so a renewal that is still on its way changes nothing.
    is_outdated = await _fenced(tx, taken, {**values, "claim": outcome.claim + 1})
    if is_outdated is None:
        await _log(tx, taken, "refusal", "replaced_publisher", f"{outcome.state}, {outcome.reply}")
        return False
    await _log(tx, taken, "effect", outcome.state, outcome.reply)
    if wakes or is_outdated:
        await issues.revise(tx, taken.key, wakes=True)
    await tallies.count_effect(tx, taken.key, outcome)
    return True


async def _log(tx: Transaction, taken: Taken, kind: str, state: str, reply: str) -> None:
    effect = taken.effect
    detail = f"{effect.kind}: {reply}".removesuffix(": ")
    event = replace(taken.intent, kind=kind, actor=taken.publisher, state=state, detail=detail)
    await events.append(tx, taken.key, [event])
