"""An attempt's account with the ledger. The most that a call can cost is set aside before it."""

import asyncio
from functools import partial
from itertools import count

from bot.domain import budget, identities
from bot.domain.budget import Amount, Caps, Quote
from bot.domain.foreign_text import one_line
from bot.domain.lifecycles import Cause
from bot.domain.usage import Call, Grant, Usage
from bot.ledger import attempts, spending
from bot.ledger.attempts import Claim, Ending
from bot.ledger.database import Ledger
from bot.ports import CallRefusedError, Prices
from bot.services.leases import Lease

_POLL_SECONDS = 0.2
_POLLS_FOR_OTHER_CALLS = 600
_SAMPLE_OUTPUT_TOKENS = 1_000_000
_SPENT = {
    "work": Ending(Cause.WORK_BUDGET, "this work's budget is spent"),
    "day": Ending(Cause.DAY_BUDGET, "the repository's budget for today is spent"),
    "month": Ending(Cause.MONTH_BUDGET, "the installation's budget for this month is spent"),
}


class LedgerMeter:
    def __init__(
        self, ledger: Ledger, held: Claim, caps: Caps, prices: Prices, lease: Lease
    ) -> None:
        self._ledger = ledger
        self._held = held
        self._caps = caps
        self._prices = prices
        self._lease = lease
        self._calls: dict[str, Call] = {}
        self._numbers = count(1)
        # Why the agent was cut off, once it has been.
        self.refusal: Ending | None = None

    async def reserve(self, call: Call) -> Grant:
        quote = self._quote(call)
        if quote is None and not self._caps.allows_unpriced_models:
            self.refusal = self.refusal or Ending(Cause.UNPRICED, one_line(call.model, 100))
        call_id = identities.digest(self._held.attempt.attempt_id, next(self._numbers))
        polls_left = _POLLS_FOR_OTHER_CALLS
        while not self.refusal:
            attempt = partial(self._try, call_id, call, quote or Quote(0, 0), polls_left > 0)
            if grant := await self._lease.outlast(attempt):
                self._calls[call_id] = call
                return grant
            polls_left -= 1
            await asyncio.sleep(0 if self.refusal else _POLL_SECONDS)
        is_unpriced = self.refusal.cause is Cause.UNPRICED
        raise CallRefusedError("the model has no price" if is_unpriced else self.refusal.summary)

    async def settle(self, grant: Grant, usage: Usage | None) -> None:
        call = self._calls.pop(grant.call_id)
        used = None
        if usage is not None:
            used = usage, Amount(usage.tokens, self._prices.cost(call, usage) or 0)

        async def write() -> None:
            async with self._ledger.transaction() as tx:
                await spending.settle(tx, grant.call_id, used)

        await self._lease.outlast(write)

    async def _try(self, call_id: str, call: Call, quote: Quote, may_wait: bool) -> Grant | None:
        held, installed = self._held, self._held.installed
        async with self._ledger.transaction() as tx:
            if not await attempts.heartbeat(tx, held, self._lease.seconds, "call to the model"):
                self.refusal = Ending(Cause.WITHDRAWN, "the attempt was replaced or stopped")
                return None
            # This may be a repeat, after a commit whose answer was lost.
            await spending.release(tx, call_id)
            accounts = budget.accounts(
                self._caps,
                held.manifest.config.budget,
                held.work.work_id,
                installed.repository_id,
                installed.installation_id,
                tx.now,
            )
            balances = await spending.balances(tx, accounts)
            output, binding = budget.affordable_output(call, quote, balances)
            # Other calls' reservations are far above their cost, so most of them will come back.
            is_enough = budget.is_worth_making(call, output)
            would_wait = not is_enough or (may_wait and output < budget.wanted_output(call))
            if would_wait and await spending.has_calls_in_flight(tx, binding.key):
                return None
            if not is_enough:
                self.refusal = _SPENT[binding.scope]
                return None
            keys, most = [each.key for each in accounts], quote.at_most(call, output)
            await spending.reserve(tx, call_id, held.attempt, call.model[:200], keys, most)
        return Grant(call_id, output)

    def _quote(self, call: Call) -> Quote | None:
        size = call.input_tokens
        fresh, written, with_output = (
            self._prices.cost(call, usage)
            for usage in (
                Usage(input_tokens=size),
                Usage(cache_write_tokens=size),
                Usage(input_tokens=size, output_tokens=_SAMPLE_OUTPUT_TOKENS),
            )
        )
        if with_output is None:
            return None
        rate = (with_output - (fresh or 0)) / _SAMPLE_OUTPUT_TOKENS
        # One more, because the settled cost is rounded up as a whole.
        return Quote(max(fresh or 0, written or 0) + 1, rate)
