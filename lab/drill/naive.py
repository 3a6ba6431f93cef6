"""The control: a publisher that meets every doubt by sending again."""

from dataclasses import replace

from bot.domain.effects import CloseDuplicate, DeleteDuplicate, Effect, Receipt
from bot.domain.lifecycles import EffectState
from bot.domain.rules import backoff_seconds
from bot.ledger.outbox import Taken
from bot.ports import RefusedError, RepositoryView
from bot.services.publisher import Outcome, Publisher


class NaivePublisher(Publisher):
    """It keeps the ledger, the leases and the derived names. It never looks up or tidies up."""

    async def _look_up(self, taken: Taken) -> Outcome:
        outcome = await self._send(taken)

        def with_backoff(now: float) -> Effect:
            effect = outcome(now)
            if effect.state is not EffectState.UNKNOWN:
                return effect
            return replace(effect, due_at=now + backoff_seconds(effect.failures, effect.effect_id))

        return with_backoff

    async def _check_claim(self, taken: Taken) -> None:
        """Whatever it has taken, it sends."""

    async def _perform(self, taken: Taken, view: RepositoryView) -> Receipt:
        if isinstance(taken.effect.request, DeleteDuplicate | CloseDuplicate):
            raise RefusedError(400, "the control removes no duplicates")
        return await super()._perform(taken, view)
