"""GET /metrics, for Prometheus. No label names a repository, an issue or a person."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

from aiohttp import web
from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    Metric,
    ProcessCollector,
    disable_created_metrics,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.exposition import choose_encoder

from bot.domain.budget import MICRO
from bot.ledger import figures
from bot.ledger.database import Ledger, LedgerUnavailableError
from bot.ledger.figures import Figures

_DELIVERY_OUTCOMES = ("recorded", "repeated", "unsigned", "malformed", "unavailable")
# GitHub gives up on a delivery after 10 seconds.
_DELIVERY_BUCKETS = (0.005, 0.025, 0.1, 0.5, 2.5, 10)
_QUOTAS = ("core", "graphql")

disable_created_metrics()  # type: ignore[no-untyped-call]


class Metrics:
    """What this process has counted. The ledger's figures are read afresh for each scrape."""

    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock = clock
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        deliveries = Counter(
            "jobcard_deliveries", "Webhook deliveries.", ["outcome"], registry=registry
        )
        signatures = Counter(
            "jobcard_signatures",
            "Deliveries by the secret that signed them.",
            ["secret"],
            registry=registry,
        )
        self.delivery_seconds = Histogram(
            "jobcard_delivery_seconds",
            "Time to answer a delivery.",
            buckets=_DELIVERY_BUCKETS,
            registry=registry,
        )
        self._replies = Counter(
            "jobcard_github_replies", "Replies from GitHub's API.", ["status"], registry=registry
        )
        # A series that first appears at 1 shows no increase.
        self.deliveries = {outcome: deliveries.labels(outcome) for outcome in _DELIVERY_OUTCOMES}
        self.signatures = {secret: signatures.labels(secret) for secret in ("current", "next")}
        # By resource and the time at which it refills: the fewest requests that were seen left.
        self._remaining: dict[tuple[str, int], int] = {}

    def note_reply(self, status: int | None, headers: Mapping[str, str]) -> None:
        """`status` is None when GitHub did not answer."""
        self._replies.labels(f"{status // 100}xx" if status else "none").inc()
        with suppress(KeyError, ValueError):
            window = headers["x-ratelimit-resource"], int(headers["x-ratelimit-reset"])
            left = int(headers["x-ratelimit-remaining"])
            if window not in self._remaining:
                self._forget_refilled()
            self._remaining[window] = min(left, self._remaining.get(window, left))

    def _forget_refilled(self) -> None:
        now = self._clock()
        self._remaining = {key: left for key, left in self._remaining.items() if key[1] > now}

    async def scrape(self, ledger: Ledger, request: web.Request) -> web.Response:
        families = [*self._registry.collect(), self._quota()]
        is_up = False
        # What the process counted matters most while the ledger is down.
        with suppress(LedgerUnavailableError):
            async with ledger.reading() as tx:
                families += _of_ledger(await figures.read(tx))
            is_up = True
        families.append(_gauge("ledger_up", "Whether the ledger could be read.", is_up))
        encode, content_type = choose_encoder(request.headers.get("Accept", ""))
        return web.Response(
            body=encode(_Collected(families)), headers={"Content-Type": content_type}
        )

    def _quota(self) -> Metric:
        self._forget_refilled()
        least: dict[str, float] = {}
        for (resource, _), left in self._remaining.items():
            if resource in _QUOTAS:
                least[resource] = min(left, least.get(resource, left))
        words = "Requests left to the installation that has the fewest."
        return _gauges("github_quota_remaining", words, "resource", least)


class _Collected:
    def __init__(self, families: list[Metric]) -> None:
        self._families = families

    def collect(self) -> list[Metric]:
        return self._families


def _of_ledger(read: Figures) -> Iterator[Metric]:
    yield _gauges("work", "Work items.", "state", {s.value: b.count for s, b in read.work.items()})
    ages = {s.value: b.oldest_seconds for s, b in read.work.items() if not s.is_terminal}
    yield _gauges("work_oldest_seconds", "The longest that live work has stood.", "state", ages)
    yield _gauge("queue_depth", "Work that waits for a worker.", read.queue.count)
    yield _gauge("queue_oldest_seconds", "The longest such wait.", read.queue.oldest_seconds)
    yield _gauge("looks_due", "Issues that are due to be read on GitHub.", read.looks.count)
    yield _gauge("looks_oldest_seconds", "The most overdue of them.", read.looks.oldest_seconds)
    counts = {state.value: backlog.count for state, backlog in read.effects.items()}
    yield _gauges("effects", "Unsettled writes to GitHub. Unknown is in doubt.", "state", counts)
    ages = {state.value: backlog.oldest_seconds for state, backlog in read.effects.items()}
    yield _gauges("effects_oldest_seconds", "The oldest of them.", "state", ages)
    yield _gauge("pauses", "Pauses in force.", read.pauses)
    yield _gauge("attempts_running", "Attempts under way.", read.running_attempts)
    ended = CounterMetricFamily("jobcard_attempts", "Ended attempts.", labels=["state", "cause"])
    for cause, count in read.ended_attempts.items():
        ended.add_metric([cause.state, cause], count)
    yield ended
    # Not counters: a total falls when a call costs less than was set aside for it.
    yield _gauge("spend_usd", "Spent on models, or set aside.", read.spent.micro_usd / MICRO)
    yield _gauge("spend_tokens", "The same in tokens.", read.spent.tokens)


def _gauge(name: str, words: str, value: float) -> Metric:
    return GaugeMetricFamily(f"jobcard_{name}", words, value)


def _gauges(name: str, words: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"jobcard_{name}", words, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
