"""The way from a process to the stand-in, and what goes wrong on it."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from adapters.github.host import GitHub
from adapters.github.transport import Response
from bot.ports import Governor, InDoubtError
from lab.github import ConnectionLost, Reply
from lab.github.faults import Fault
from lab.simulation.checks.writes import WriteChecks
from lab.simulation.jobs import Write, running_job
from lab.simulation.stage import RULES, Stage, app_key

# Called on both sides of every call to a port, with the kind of call.
Pause = Callable[[str], Awaitable[None]]

_WRITE_FAULTS = {"lost_reply": 3, "failed_write": 2, "late_write": 2, "write_later_than_lag": 2}
_WEATHER = dict.fromkeys(
    ("expired_tokens", "rejected_fresh_token", "primary_rate_limit", "secondary_rate_limit"), 1
)
_FAULT_SHARES = {"read": 0.02, "signing": 0.3, "write": 1}


@dataclass(frozen=True)
class _Late:
    lands_at: float
    write: Write


class Network:
    def __init__(self, stage: Stage, checks: WriteChecks, pause: Pause) -> None:
        self._stage = stage
        self._checks = checks
        self._pause = pause
        self._write_faults = stage.some_of(_WRITE_FAULTS)
        self._fault_chance = stage.random.choice((0, 0.1, 0.2, 0.35))
        self._late: list[_Late] = []
        self._disturb_webhooks()

    @property
    def next_landing(self) -> float | None:
        return min((each.lands_at for each in self._late), default=None)

    async def deliver(self) -> None:
        """Lands the late writes that are due, and sends the webhooks."""
        await self._stage.github.flush()
        for late in [each for each in self._late if each.lands_at <= self._stage.clock.now]:
            self._late.remove(late)
            self._checks.landed(late.write)

    def new_host(self, governor: Governor | None = None) -> GitHub:
        """One process's GitHub, with tokens and caches of its own."""
        github, clock = self._stage.github, self._stage.clock
        app_id, key = str(github.app.id), app_key()[1]
        return GitHub(github.api_url, app_id, key, self.transport, clock, governor=governor)

    async def transport(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes
    ) -> Response:
        try:
            reply = await self.send(method, url, headers, body)
        except ConnectionLost:
            raise InDoubtError("no reply from GitHub") from None
        return reply.status, reply.headers, reply.body

    async def send(self, method: str, url: str, headers: Mapping[str, str], body: bytes) -> Reply:
        is_query = url.endswith("/graphql") and b"mutation" not in body
        is_read = method == "GET" or is_query or url.endswith("/access_tokens")
        kind = "read" if is_read else "signing" if "/git/" in url else "write"
        await self._pause(kind)
        stage, job = self._stage, running_job()
        write = None if is_read else Write(job, stage.clock.now, job.last_read)
        fault, delay_seconds = self._arm(method, url, kind)
        try:
            reply = await stage.github.handle(method, url, headers, body)
        except ConnectionLost:
            reply = None
        if write is None:
            # Getting a new token shows nothing of the repository.
            if not url.endswith("/access_tokens"):
                job.last_read = stage.journal.moment()
            job.has_read_timeline |= "/timeline" in url and bool(reply and reply.status < 400)
            stage.github.exchanges.clear()
        elif fault and fault.hits and delay_seconds:
            self._late.append(_Late(write.sent_at + delay_seconds, write))
        else:
            self._checks.landed(write)
        if fault:
            fault.cancel()
        await self._pause(kind)
        if reply is None:
            raise ConnectionLost
        return reply

    def change_weather(self) -> None:
        stage, faults = self._stage, self._stage.github.faults
        kind = stage.pick(_WEATHER)
        seconds, status = stage.random.uniform(5, 120), stage.random.choice((403, 429))
        if kind == "expired_tokens":
            faults.expire_tokens()
        elif kind == "rejected_fresh_token":
            faults.expire_tokens()
            faults.reject_fresh_token(stage.random.randint(1, 3))
        elif kind == "primary_rate_limit":
            is_graphql = stage.random.random() < 0.3
            resource: Any = "graphql" if is_graphql else "core"
            faults.exhaust_rate_limit(seconds, status=status, resource=resource)
        else:
            names_wait = stage.random.random() < 0.5
            faults.secondary_rate_limit(seconds, status=status, retry_after=names_wait)
        self._note(kind, f"{seconds:.0f} s" if "limit" in kind else "")

    def _arm(self, method: str, url: str, call: str) -> tuple[Fault[Any] | None, float]:
        """Aims a fault at the very next request, so that it is known which one it struck."""
        stage, faults = self._stage, self._stage.github.faults
        if not stage.strikes(self._fault_chance * _FAULT_SHARES[call]):
            return None, 0
        kind = "failed_read" if call == "read" else stage.pick(self._write_faults)
        status = stage.random.choice((None, 502))
        self._note(kind, f"{method} {urlsplit(url).path}: {status or 'connection cut'}")
        if kind == "lost_reply":
            return faults.lose_reply(method, "*", status=status), 0
        if kind in ("failed_read", "failed_write"):
            return faults.fail(method, "*", status=status), 0
        lags = stage.random.uniform(*((0.05, 0.95) if kind == "late_write" else (1, 12)))
        seconds = lags * RULES.lag_seconds
        return faults.land_late(method, "*", seconds, status=status), seconds

    def _disturb_webhooks(self) -> None:
        stage, faults = self._stage, self._stage.github.faults
        if dropped := stage.pick({0: 5, 0.3: 4, 1: 1}):
            faults.drop_webhooks(times=None, chance=dropped)
            self._note("dropped_webhooks", f"{dropped:.0%}")
        if stage.strikes(0.4):
            faults.repeat_webhooks(times=None, chance=0.2)
            self._note("repeated_webhooks")
        if stage.strikes(0.4):
            faults.reorder_webhooks(times=None, chance=0.2)
            faults.delay_webhooks("*", stage.random.uniform(1, 90), times=None, chance=0.2)
            self._note("reordered_webhooks")

    def _note(self, kind: str, detail: str = "") -> None:
        self._stage.journal.note("fault", f"{kind} {detail}".rstrip())
        self._stage.journal.count("Faults", kind)
