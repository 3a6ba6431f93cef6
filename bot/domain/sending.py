"""What becomes of an effect, given what sending it or looking it up showed."""

from dataclasses import replace

from bot.domain.effects import Effect, Receipt
from bot.domain.lifecycles import EffectState
from bot.domain.rules import backoff_seconds

NOT_FOUND = "not found after the lag"

_SLOWEST_LOOK_UP_SECONDS = 900
_FRESH_INTENT_SECONDS = 30


def is_stale_intent(effect: Effect, publisher_started_at: float, now: float) -> bool:
    """After downtime, or in a restored ledger, an intent may be done already or overruled."""
    oldest = max(publisher_started_at, now - _FRESH_INTENT_SECONDS)
    return effect.state is EffectState.INTENDED and effect.since < oldest


def committed(effect: Effect, receipt: Receipt, now: float) -> Effect:
    ended = _ended(effect, EffectState.COMMITTED, receipt.reply, now)
    return replace(ended, remote_id=receipt.remote_id)


def refused(effect: Effect, reply: str, now: float) -> Effect:
    return _ended(effect, EffectState.REFUSED, reply, now)


def unsent(effect: Effect, reply: str, retry_after_seconds: float | None, now: float) -> Effect:
    """It surely did not happen. A wait that GitHub asked for is no failure."""
    failures = effect.failures + (retry_after_seconds is None)
    wait = backoff_seconds(max(failures, 1), effect.effect_id) + (retry_after_seconds or 0)
    return replace(refused(effect, reply, now), failures=failures, retry_at=now + wait)


def in_doubt(effect: Effect, reply: str, now: float) -> Effect:
    doubted = _ended(effect, EffectState.UNKNOWN, reply, now)
    return replace(doubted, due_at=now, failures=effect.failures + 1)


def still_in_doubt(effect: Effect, now: float) -> Effect:
    """Look again after as long as the doubt has lasted, so the waits double."""
    return replace(effect, due_at=now + min(max(now - effect.since, 0.5), _SLOWEST_LOOK_UP_SECONDS))


def not_found(effect: Effect, asked_at: float, lag_seconds: float, now: float) -> Effect:
    """An empty read proves nothing until the lag has passed."""
    proves_at = effect.since + lag_seconds
    if asked_at < proves_at:
        return replace(effect, due_at=min(still_in_doubt(effect, now).due_at or 0, proves_at))
    wait = backoff_seconds(effect.failures, effect.effect_id)
    return replace(refused(effect, NOT_FOUND, now), retry_at=now + wait)


def _ended(effect: Effect, state: EffectState, reply: str, now: float) -> Effect:
    return replace(effect, state=state, reply=reply, since=now, due_at=None, retry_at=None)
