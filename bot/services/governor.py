"""One governor for each installation, across all processes, kept in the ledger."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from bot.domain.quota import WRITE_POINTS, Sent, Weight, WriteLimits, seconds_to_wait
from bot.ledger import quota
from bot.ledger.database import Ledger, LedgerUnavailableError
from bot.ports import HostUnavailableError

# Reads are reported in batches, so that a look does not cost a commit for each.
_READS_PER_REPORT = 25
_REPORT_SECONDS = 5
# Each refusal costs a look, so none is told to come straight back.
_SHORTEST_WAIT_SECONDS = 10
# Refused readers come back about as fast as the points can serve looks, and not all at once.
_TURN_SECONDS = 2
_LONGEST_LINE_SECONDS = 300


@dataclass
class _Unreported:
    reads: int = 0
    # How many more may go unasked. A write reports the reads so far, but does not renew this.
    allowance: int = 0
    # Until then, reads go ahead unasked. Or are refused unasked, if `is_barred`.
    until: float = 0
    is_barred: bool = False
    # When the last reader that was refused was told to come back.
    last_turn_at: float = 0


class LedgerGovernor:
    def __init__(
        self, ledger: Ledger, limits: WriteLimits, clock: Callable[[], float] = time.time
    ) -> None:
        self._ledger = ledger
        self._limits = limits
        self._clock = clock
        self._unreported: dict[int, _Unreported] = {}

    async def admit(self, installation_id: int, weight: Weight) -> None:
        mine = self._unreported.setdefault(installation_id, _Unreported())
        wait = mine.until - self._clock()
        if weight == "read" and wait > 0 and not mine.is_barred and mine.allowance:
            mine.reads += 1
            mine.allowance -= 1
            return
        if not (mine.is_barred and wait > 0):
            wait = await self._ask(installation_id, weight, mine)
        if wait > 0:
            wait = max(wait, _SHORTEST_WAIT_SECONDS)
            if weight == "read":
                wait = self._take_turn(mine, wait)
            raise HostUnavailableError("keeping within GitHub's rate limit", wait)

    def _take_turn(self, mine: _Unreported, wait: float) -> float:
        now = self._clock()
        in_line = mine.last_turn_at + _TURN_SECONDS - now
        wait = min(max(wait, in_line), wait + _LONGEST_LINE_SECONDS)
        mine.last_turn_at = now + wait
        return wait

    async def _ask(self, installation_id: int, weight: Weight, mine: _Unreported) -> float:
        is_write, reads = weight != "read", mine.reads
        mine.reads = 0
        async with self._ledger.transaction() as tx:
            await quota.lock(tx, installation_id)
            sent = await quota.recent(tx, installation_id, with_writes=is_write)
            wait = max(
                seconds_to_wait(sent, weight, self._limits, tx.now),
                await quota.barred_until(tx, installation_id, is_write=is_write) - tx.now,
            )
            writes = int(is_write and wait <= 0)
            points = reads + (writes * WRITE_POINTS if is_write else wait <= 0)
            if points:
                cosmetic = writes * (weight == "cosmetic")
                await quota.record(tx, installation_id, Sent(tx.now, points, writes, cosmetic))
        if not is_write:
            mine.is_barred, mine.allowance = wait > 0, _READS_PER_REPORT
            mine.until = self._clock() + (wait if mine.is_barred else _REPORT_SECONDS)
        return wait

    async def back_off(self, installation_id: int, seconds: float, *, is_for_writes: bool) -> None:
        # The reply that brought the news must reach its caller whatever becomes of this.
        with suppress(LedgerUnavailableError):
            async with self._ledger.transaction() as tx:
                await quota.back_off(tx, installation_id, seconds, is_for_writes=is_for_writes)
