"""What may be spent on models. Money is in millionths of a dollar, so that sums are exact."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

from bot.domain.config import Budget
from bot.domain.usage import Call

MICRO = 1_000_000
# For a request that names no limit. Nearly every model accepts it.
DEFAULT_OUTPUT_TOKENS = 16_384
# A shorter answer would be cut off, and paid for all the same.
LEAST_OUTPUT_TOKENS = 2_048

Scope = Literal["work", "day", "month"]


@dataclass(frozen=True)
class Amount:
    tokens: int = 0
    micro_usd: int = 0


@dataclass(frozen=True)
class Cap:
    micro_usd: int
    tokens: int | None = None


@dataclass(frozen=True)
class Caps:
    """The operator's caps: on a work item, a repository's day and an installation's month."""

    work: Cap
    day: Cap
    month: Cap

    @property
    def allows_unpriced_models(self) -> bool:
        return self.work.tokens is not None

    def for_work(self, budget: Budget) -> Cap:
        tokens = min(filter(None, (budget.tokens, self.work.tokens)), default=None)
        return Cap(min(round(budget.usd * MICRO), self.work.micro_usd), tokens)


@dataclass(frozen=True)
class Account:
    scope: Scope
    key: str
    cap: Cap


@dataclass(frozen=True)
class Quote:
    """The most that a call can cost."""

    input_micro_usd: int
    micro_usd_per_output_token: float

    def at_most(self, call: Call, output_tokens: int) -> Amount:
        output = math.ceil(self.micro_usd_per_output_token * output_tokens)
        return Amount(call.input_tokens + output_tokens, self.input_micro_usd + output)


def work_account(work_id: str) -> str:
    return f"work {work_id}"


def accounts(
    caps: Caps, budget: Budget, work_id: str, repository_id: int, installation_id: int, now: float
) -> list[Account]:
    today = datetime.fromtimestamp(now, UTC)
    return [
        Account("work", work_account(work_id), caps.for_work(budget)),
        Account("month", f"installation {installation_id} {today:%Y-%m}", caps.month),
        Account("day", f"repository {repository_id} {today:%Y-%m-%d}", caps.day),
    ]


def wanted_output(call: Call) -> int:
    return call.output_tokens or DEFAULT_OUTPUT_TOKENS


def affordable_output(
    call: Call, quote: Quote, balances: Sequence[tuple[Account, Amount]]
) -> tuple[int, Account]:
    """The most output that keeps every account within its cap, and the account that binds."""

    def room(account: Account, spent: Amount) -> int:
        money = account.cap.micro_usd - spent.micro_usd - quote.input_micro_usd
        limits = [wanted_output(call) if money >= 0 else 0]
        if quote.micro_usd_per_output_token:
            limits.append(math.floor(money / quote.micro_usd_per_output_token))
        if account.cap.tokens is not None:
            limits.append(account.cap.tokens - spent.tokens - call.input_tokens)
        return max(min(limits), 0)

    return min(((room(*each), each[0]) for each in balances), key=lambda each: each[0])


def is_worth_making(call: Call, output_tokens: int) -> bool:
    return output_tokens >= min(wanted_output(call), LEAST_OUTPUT_TOKENS)


def renews_at(scope: Literal["day", "month"], now: float) -> float:
    midnight = datetime.fromtimestamp(now, UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    if scope == "day":
        return (midnight + timedelta(days=1)).timestamp()
    return (midnight.replace(day=1) + timedelta(days=32)).replace(day=1).timestamp()
