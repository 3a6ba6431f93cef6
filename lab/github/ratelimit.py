"""Primary and secondary rate limits."""

import math
from collections import defaultdict, deque
from dataclasses import dataclass

from lab.github.auth import Caller
from lab.github.faults import Throttle
from lab.github.messages import ApiError, Request
from lab.github.world import World

_HOUR = 3600
_CREATIONS_PER_SECONDS = ((80, 60), (500, _HOUR))
_POINTS_PER_MINUTE = 900
_WRITE_POINTS = 5


class QuotaSpent(ApiError):
    """GraphQL reports this one inside a 200."""


@dataclass
class Quota:
    resource: str
    limit: int
    reset: int
    used: int = 0

    def numbers(self) -> dict[str, int]:
        remaining = self.limit - self.used
        return {"limit": self.limit, "remaining": remaining, "used": self.used, "reset": self.reset}

    def headers(self) -> dict[str, str]:
        values = {**self.numbers(), "resource": self.resource}
        return {f"x-ratelimit-{name}": str(value) for name, value in values.items()}


class RateLimits:
    """Only installation tokens are ever refused; other quotas refill when they run out."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._quotas: dict[tuple[object, str], Quota] = {}
        self._creations: defaultdict[int, deque[float]] = defaultdict(lambda: deque(maxlen=500))
        # When each point was spent.
        self._points: defaultdict[int, deque[float]] = defaultdict(
            lambda: deque(maxlen=_POINTS_PER_MINUTE)
        )

    def quota(self, caller: Caller, resource: str) -> Quota:
        limit, now = 5000 if caller.account else 60, self._world.now()
        if forced := self._active(caller, self._world.faults.exhausted.get(resource)):
            return Quota(resource, limit, int(forced.until), used=limit)
        key = (caller.token.installation.id if caller.token else caller.login, resource)
        quota = self._quotas.get(key)
        enforced = caller.token and self._world.faults.quotas_are_enforced
        if quota is None or now >= quota.reset or (quota.used + 1 >= limit and not enforced):
            quota = self._quotas[key] = Quota(resource, limit, int(now) + _HOUR)
        return quota

    def admit(self, caller: Caller, request: Request, quota: Quota) -> None:
        if caller.token is None:
            return
        faults, installation_id = self._world.faults, caller.token.installation.id
        if quota.used >= quota.limit:
            forced = self._active(caller, faults.exhausted.get(quota.resource))
            message = f"API rate limit exceeded for installation ID {installation_id}."
            raise QuotaSpent(forced.status if forced else 403, message)
        throttle = self._active(caller, faults.secondary)
        if throttle is None and faults.quotas_are_enforced and quota.resource == "core":
            throttle = self._count_points(installation_id, request.method)
            throttle = throttle or self._count_creation(installation_id, request.method)
        if throttle:
            wait = str(math.ceil(throttle.until - self._world.now()))
            raise ApiError(
                throttle.status,
                "You have exceeded a secondary rate limit. "
                "Please wait a few minutes before you try again.",
                {"retry-after": wait} if throttle.retry_after else {},
            )

    def _active(self, caller: Caller, throttle: Throttle | None) -> Throttle | None:
        return (
            throttle if caller.token and throttle and self._world.now() < throttle.until else None
        )

    def _count_points(self, installation_id: int, method: str) -> Throttle | None:
        """All REST endpoints share the points, and a 304 costs one: the stricter reading."""
        cost = 1 if method in ("GET", "HEAD", "OPTIONS") else _WRITE_POINTS
        times, now = self._points[installation_id], self._world.now()
        too_many = _POINTS_PER_MINUTE - cost + 1
        if len(times) >= too_many and times[-too_many] + 60 > now:
            return Throttle(times[-too_many] + 60, 403)
        times.extend([now] * cost)
        return None

    def _count_creation(self, installation_id: int, method: str) -> Throttle | None:
        edits_count = self._world.behaviours.edits_count_as_creations
        if method not in (("POST", "PATCH") if edits_count else ("POST",)):
            return None
        times, now = self._creations[installation_id], self._world.now()
        for most, seconds in _CREATIONS_PER_SECONDS:
            if len(times) >= most and times[-most] + seconds > now:
                return Throttle(times[-most] + seconds, 403)
        times.append(now)
        return None
