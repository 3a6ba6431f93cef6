"""Where work stands while it waits for a write."""

from bot.domain.effects import Effect
from bot.domain.lifecycles import EffectState, Reason
from bot.domain.policy.plan import Plan

POLL_SECONDS = 1


def await_effect(plan: Plan, effect: Effect) -> None:
    if effect.state is EffectState.UNKNOWN or plan.is_spent(effect):
        plan.move(Reason.IN_DOUBT, effect.kind)
    elif effect.state is EffectState.REFUSED and not effect.is_retryable:
        plan.move(Reason.REFUSED_BY_GITHUB, effect.reply)
    elif effect.state is not EffectState.COMMITTED:
        plan.move(Reason.PUBLISHING)
    elif plan.is_within_lag(effect.since):
        plan.move(Reason.PUBLISHING)
        plan.look_again(plan.now + POLL_SECONDS)
    else:
        # GitHub took it, and still does not show it.
        plan.move(Reason.IN_DOUBT, effect.kind)
