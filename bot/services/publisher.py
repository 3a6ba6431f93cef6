"""The only writer to GitHub. It sends what is intended, and looks up what is in doubt."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import structlog

from bot.domain import sending
from bot.domain.effects import DeleteBranch, Effect, Push, Receipt
from bot.domain.foreign_text import clean_log
from bot.domain.lifecycles import EffectState
from bot.domain.rules import Rules
from bot.ledger import artifacts, outbox
from bot.ledger.database import Ledger, LedgerUnavailableError, Topic
from bot.ledger.outbox import Taken
from bot.ports import (
    CodeHost,
    Git,
    HostUnavailableError,
    InfrastructureError,
    RefusedError,
    RepositoryView,
)
from bot.services.leases import Lease, LeaseLostError
from bot.services.service import BatchService

log = structlog.get_logger()

# Takes the time at which it is recorded, which is the ledger's to give.
Outcome = Callable[[float], Effect]

_REPLY_CHARACTERS = 2_000


class Publisher(BatchService[Taken]):
    topic = Topic.EFFECT
    drain_seconds = 2

    def __init__(
        self, ledger: Ledger, host: CodeHost, git: Git, rules: Rules, lease: Lease, name: str
    ) -> None:
        super().__init__(ledger)
        self._host = host
        self._git = git
        self._rules = rules
        self._lease = lease
        self._name = name
        self._started_at: float | None = None

    async def claim_some(self, most: int) -> list[Taken]:
        async with self.ledger.transaction() as tx:
            self._started_at = self._started_at or tx.now
            seconds = self._lease.seconds
            return await outbox.take_some(tx, self._name, seconds, self._started_at, most)

    async def handle(self, taken: Taken) -> None:
        is_in_doubt = taken.effect.state is EffectState.UNKNOWN
        try:
            outcome = await self._lease.keep(
                partial(self._postpone, taken, self._lease.seconds),
                self._look_up(taken) if is_in_doubt else self._send(taken),
            )
        except LeaseLostError:
            return
        await self._lease.outlast(partial(self._record, taken, outcome))

    async def hand_over(self, taken: Taken) -> None:
        await self._postpone(taken, 0)

    async def _send(self, taken: Taken) -> Outcome:
        effect = taken.effect
        try:
            receipt = await self._perform(taken, self._host.view(taken.installed))
        except HostUnavailableError as error:
            return partial(sending.unsent, effect, _gist(error), error.retry_after_seconds)
        except RefusedError as error:
            return partial(sending.refused, effect, _gist(error))
        except LedgerUnavailableError:
            return partial(sending.unsent, effect, "the ledger was unavailable", 0)
        except LeaseLostError:
            raise
        except Exception as error:
            is_ours = not isinstance(error, InfrastructureError)
            log.warning("a write is in doubt", effect_id=effect.effect_id, exc_info=is_ours)
            return partial(sending.in_doubt, effect, _gist(error))
        return partial(sending.committed, effect, receipt)

    async def _perform(self, taken: Taken, view: RepositoryView) -> Receipt:
        request = taken.effect.request
        if not isinstance(request, Push | DeleteBranch):
            await self._check_claim(taken)
            return await view.perform(taken.effect.effect_id, request)
        remote = await view.remote(may_push=True)
        if isinstance(request, Push):
            async with self.ledger.transaction() as tx:
                artifact = await artifacts.get(tx, taken.effect.work_id, request.commit)
            move = partial(self._git.push, remote, artifact, request.branch, request.expected)
        else:
            move = partial(self._git.delete_branch, remote, request.branch, request.expected)
        await self._check_claim(taken)
        try:
            result = await move()
        except InfrastructureError:
            view.forget_tokens()
            raise
        if result.outcome == "stale":
            # The next look sees where the branch is, and decides.
            raise HostUnavailableError("the branch is not where it was expected")
        if result.outcome == "refused":
            raise RefusedError(403, result.message)
        return _moved(request)

    async def _check_claim(self, taken: Taken) -> None:
        async with self.ledger.transaction() as tx:
            may_send = await outbox.may_send(tx, taken)
        if not may_send:
            raise LeaseLostError

    async def _look_up(self, taken: Taken) -> Outcome:
        effect, view = taken.effect, self._host.view(taken.installed)
        request = effect.request
        async with self.ledger.transaction() as tx:
            asked_at = tx.now
        try:
            if isinstance(request, Push | DeleteBranch):
                wanted = request.commit if isinstance(request, Push) else None
                receipt = _moved(request) if await view.head(request.branch) == wanted else None
            else:
                receipt = await view.look_up(effect.effect_id, request)
        except Exception as error:
            is_ours = not isinstance(error, InfrastructureError)
            log.warning("a look-up failed", effect_id=effect.effect_id, exc_info=is_ours)
            return partial(sending.still_in_doubt, effect)
        if receipt:
            return partial(sending.committed, effect, receipt)
        return partial(sending.not_found, effect, asked_at, self._rules.lag_seconds)

    async def _record(self, taken: Taken, outcome: Outcome) -> None:
        async with self.ledger.transaction() as tx:
            effect = outcome(tx.now)
            if replace(effect, due_at=taken.effect.due_at) == taken.effect:
                await outbox.postpone(tx, taken, (effect.due_at or tx.now) - tx.now)
                return
            is_plain_success = effect.state is EffectState.COMMITTED and not effect.failures
            wakes = self._rules.effects[effect.kind].gates_work or not is_plain_success
            await outbox.settle(tx, taken, effect, wakes=wakes)

    async def _postpone(self, taken: Taken, seconds: float) -> bool:
        async with self.ledger.transaction() as tx:
            return await outbox.postpone(tx, taken, seconds)


def _moved(request: Push | DeleteBranch) -> Receipt:
    where = f"at {request.commit}" if isinstance(request, Push) else "gone"
    return Receipt(f"{request.branch} is {where}")


def _gist(error: Exception) -> str:
    return clean_log(str(error) or type(error).__name__, _REPLY_CHARACTERS)
