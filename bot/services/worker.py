"""Takes work from the queue, and holds its lease while an attempt runs."""

import structlog

from bot.domain.lifecycles import Cause
from bot.ledger import attempts, issues, works
from bot.ledger.attempts import Claim, Ending
from bot.ledger.database import Ledger, Topic, Transaction
from bot.ports import CodeHost
from bot.services.execution import Execution
from bot.services.fence import Fence
from bot.services.leases import Lease, LeaseLostError
from bot.services.service import BatchService
from bot.services.workshop import Workshop

log = structlog.get_logger()


class Worker(BatchService[Claim]):
    topic = Topic.ATTEMPT

    def __init__(
        self, ledger: Ledger, host: CodeHost, workshop: Workshop, lease: Lease, name: str
    ) -> None:
        super().__init__(ledger)
        self._host = host
        self._shop = workshop
        self._lease = lease
        self._name = name
        self._has_started = False

    async def claim_some(self, most: int) -> list[Claim]:
        if not self._has_started:
            # The ledger may be an old backup, whose queue holds work that is done or declined.
            async with self.ledger.transaction() as tx:
                await issues.wake(tx, await works.queued(tx))
            self._has_started = True
        claims: list[Claim] = []
        async with self.ledger.transaction() as tx:
            while len(claims) < most and (held := await self._claim_next(tx)):
                claims.append(held)
        return claims

    async def _claim_next(self, tx: Transaction) -> Claim | None:
        return await attempts.claim(
            tx,
            self._name,
            lambda *turn: self._shop.agent_for(*turn).name,
            self._lease.seconds,
            self._shop.limits,
        )

    async def handle(self, held: Claim) -> None:
        fence = Fence(self.ledger, self._lease, held)
        execution = Execution(fence, self._host, self._shop)
        try:
            ending = await self._lease.keep(lambda: self.heartbeat(held), execution.run())
            await fence.write(lambda tx: attempts.end(tx, held, ending))
        except LeaseLostError:
            log.info("the attempt was replaced", attempt_id=held.attempt.attempt_id)
        else:
            log.info(
                "the attempt ended", attempt_id=held.attempt.attempt_id, cause=ending.cause.value
            )

    async def hand_over(self, held: Claim) -> None:
        async with self.ledger.transaction() as tx:
            await attempts.end(tx, held, Ending(Cause.HANDED_OVER, "its worker was shut down"))

    async def heartbeat(self, held: Claim) -> bool:
        async with self.ledger.transaction() as tx:
            return await attempts.heartbeat(tx, held, self._lease.seconds)
