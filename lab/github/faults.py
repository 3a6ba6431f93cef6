"""The faults that a test can order. All are off until asked for."""

import asyncio
import math
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Generic, Literal, TypedDict, TypeVar, Unpack, get_args

from lab.github.lag import Lag, Lagging
from lab.github.messages import Request
from lab.github.records import Delivery

Effect = TypeVar("Effect")


class Aim(TypedDict, total=False):
    """Narrows a fault."""

    times: int | None  # How often it strikes: once by default, None for ever.
    skip: int  # How many matches to let through first.
    chance: float  # Of striking each match, drawn from the seed.
    actor: str | None  # Whose requests: the App's by default, None for anyone's.
    containing: str  # Text that the request's body must hold, such as a mutation's name.


@dataclass(eq=False)
class Fault(Generic[Effect]):
    effect: Effect
    pattern: str
    actor: str | None
    times: int | None = 1
    skip: int = 0
    chance: float = 1.0
    containing: str = ""
    hits: int = 0

    @property
    def spent(self) -> bool:
        return self.times is not None and self.hits >= self.times

    def cancel(self) -> None:
        self.times = 0


@dataclass(frozen=True)
class Mishap:
    """`commit_after` is None for never; `status` is None for a cut connection."""

    commit_after: float | None
    status: int | None


@dataclass(eq=False)
class Hold:
    """One request, stopped before or after it commits."""

    when: Literal["before", "after"]
    arrived: asyncio.Event = field(default_factory=asyncio.Event)
    finished: asyncio.Event = field(default_factory=asyncio.Event)
    _decided: asyncio.Event = field(default_factory=asyncio.Event)
    _released: bool = False

    def release(self) -> None:
        """Lets the request go on, even if its sender has died."""
        self._released = self._released or not self._decided.is_set()
        self._decided.set()

    def drop(self) -> None:
        """Cuts the connection; a request held before its commit never commits."""
        self._decided.set()

    async def is_released(self) -> bool:
        self.arrived.set()
        await self._decided.wait()
        return self._released


@dataclass(frozen=True)
class Detour:
    """What becomes of a webhook."""

    copies: int = 1
    overtaken: bool = False
    delay_seconds: float = 0


@dataclass(frozen=True)
class Throttle:
    until: float
    status: int
    retry_after: bool = True


class Faults:
    """Methods, paths and event names are shell patterns, in which `*` also matches `/`."""

    def __init__(self, clock: Callable[[], float], seed: int, app_login: str) -> None:
        self._clock = clock
        self._random = random.Random(seed)
        self.app_login = app_login
        self._holds: list[Hold] = []
        self.lag = Lag(clock)
        self.tokens_expired_count = 0
        self.clear()

    def clear(self) -> None:
        """Ends every fault. Late writes and delayed webhooks already under way still arrive."""
        self._requests: list[Fault[Mishap | Hold]] = []
        self._webhooks: list[Fault[Detour]] = []
        self._pushes: list[Fault[tuple[str, str]]] = []
        self._fresh_tokens: list[Fault[int]] = []
        self.exhausted: dict[str, Throttle] = {}
        self.secondary: Throttle | None = None
        self.quotas_are_enforced = False
        self.skew_seconds = 0.0
        self.lag.clear()
        for hold in self._holds:
            hold.drop()
        self._holds.clear()

    def lose_reply(
        self, method: str, path: str, *, status: int | None = None, **aim: Unpack[Aim]
    ) -> Fault[Mishap | Hold]:
        """The request commits. Its sender gets `status`, or else a cut connection."""
        return self._add(self._requests, Mishap(0, status), f"{method} {path}", aim)

    def fail(
        self, method: str, path: str, *, status: int | None = 502, **aim: Unpack[Aim]
    ) -> Fault[Mishap | Hold]:
        """The request never commits. With `status=None` the connection is cut."""
        return self._add(self._requests, Mishap(None, status), f"{method} {path}", aim)

    def land_late(
        self,
        method: str,
        path: str,
        seconds: float,
        *,
        status: int | None = None,
        **aim: Unpack[Aim],
    ) -> Fault[Mishap | Hold]:
        """The reply is lost at once, and the request commits `seconds` later."""
        return self._add(self._requests, Mishap(seconds, status), f"{method} {path}", aim)

    def hold(
        self, method: str, path: str, when: Literal["before", "after"], **aim: Unpack[Aim]
    ) -> Hold:
        hold = Hold(when)
        self._holds.append(hold)
        self._add(self._requests, hold, f"{method} {path}", aim)
        return hold

    def refuse_push(
        self, reason: str, detail: str = "", **aim: Unpack[Aim]
    ) -> Fault[tuple[str, str]]:
        """Git prints `reason` beside the ref, and `detail` as a remote error."""
        return self._add(self._pushes, (reason, detail), "*", aim)

    def lag_reads(self, seconds: float, *kinds: Lagging) -> None:
        """From now on the App sees new things of these kinds (default: all) that much later."""
        self.lag.seconds.update(dict.fromkeys(kinds or get_args(Lagging), seconds))

    def drop_webhooks(self, event: str = "*", **aim: Unpack[Aim]) -> Fault[Detour]:
        """`event` is such as `issues` or `issues.labeled`."""
        return self._add(self._webhooks, Detour(copies=0), event, aim)

    def repeat_webhooks(
        self, event: str = "*", copies: int = 2, **aim: Unpack[Aim]
    ) -> Fault[Detour]:
        return self._add(self._webhooks, Detour(copies=copies), event, aim)

    def reorder_webhooks(self, event: str = "*", **aim: Unpack[Aim]) -> Fault[Detour]:
        """Those struck wait for the next webhook or flush, and then go newest first."""
        return self._add(self._webhooks, Detour(overtaken=True), event, aim)

    def delay_webhooks(self, event: str, seconds: float, **aim: Unpack[Aim]) -> Fault[Detour]:
        return self._add(self._webhooks, Detour(delay_seconds=seconds), event, aim)

    def expire_tokens(self) -> None:
        """Every installation token minted so far answers 401."""
        self.tokens_expired_count += 1

    def reject_fresh_token(self, uses: int = 1, **aim: Unpack[Aim]) -> Fault[int]:
        """The next token minted answers 401 to its first `uses` requests."""
        return self._add(self._fresh_tokens, uses, "*", aim)

    def skew_clock(self, seconds: float) -> None:
        """Puts GitHub's clock ahead, or behind if negative: JWT checks, `Date`, timestamps."""
        self.skew_seconds = seconds

    def exhaust_rate_limit(
        self, seconds: float, *, status: int = 403, resource: Literal["core", "graphql"] = "core"
    ) -> None:
        self.exhausted[resource] = Throttle(math.ceil(self.now() + seconds), status)

    def secondary_rate_limit(
        self, seconds: float, *, status: int = 403, retry_after: bool = True
    ) -> None:
        self.secondary = Throttle(self.now() + seconds, status, retry_after)

    def enforce_quotas(self) -> None:
        """Holds the App to 5,000 requests an hour, and 80 creations a minute or 500 an hour."""
        self.quotas_are_enforced = True

    def now(self) -> float:
        """GitHub's clock."""
        return self._clock() + self.skew_seconds

    def for_request(self, request: Request, actor: str | None) -> Mishap | Hold | None:
        return self._strike(
            self._requests, [f"{request.method} {request.path}"], actor, request.body
        )

    def for_webhook(self, delivery: Delivery) -> Detour:
        names = [delivery.event, delivery.name]
        return self._strike(self._webhooks, names, self.app_login) or Detour()

    def push_refusal(self, actor: str) -> tuple[str, str] | None:
        return self._strike(self._pushes, [""], actor)

    def fresh_token_rejections(self) -> int:
        return self._strike(self._fresh_tokens, [""], self.app_login) or 0

    def _add(
        self, faults: list[Fault[Effect]], effect: Effect, pattern: str, aim: Aim
    ) -> Fault[Effect]:
        aim.setdefault("actor", self.app_login)
        fault = Fault(effect, pattern, **aim)
        faults[:] = [*(each for each in faults if not each.spent), fault]
        return fault

    def _strike(
        self, faults: list[Fault[Effect]], names: list[str], actor: str | None, body: bytes = b""
    ) -> Effect | None:
        for fault in faults:
            if fault.spent or fault.actor not in (None, actor):
                continue
            named = any(fnmatchcase(name, fault.pattern) for name in names)
            if not named or fault.containing.encode() not in body:
                continue
            if fault.skip:
                fault.skip -= 1
            elif self._random.random() < fault.chance:
                fault.hits += 1
                return fault.effect
        return None
