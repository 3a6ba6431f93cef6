"""An attempt's way into the ledger. Every write through it fails once the attempt is replaced."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from bot.ledger import attempts
from bot.ledger.attempts import Claim
from bot.ledger.database import Ledger, Transaction
from bot.services.leases import Lease, LeaseLostError


@dataclass
class Fence:
    ledger: Ledger
    lease: Lease
    held: Claim
    _is_lost: bool = False

    async def write(self, fenced: Callable[[Transaction], Awaitable[bool]]) -> None:
        """Raises LeaseLostError."""

        async def once() -> bool:
            async with self.ledger.transaction() as tx:
                return await fenced(tx)

        if self._is_lost or not await self.lease.outlast(once):
            self._is_lost = True
            raise LeaseLostError

    async def is_held(self, tx: Transaction, what: str) -> bool:
        return await attempts.heartbeat(tx, self.held, self.lease.seconds, what)
