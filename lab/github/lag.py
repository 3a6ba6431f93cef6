"""Reads that trail writes, as they do on GitHub's replicas."""

from collections.abc import Callable, Hashable
from typing import Literal

Lagging = Literal[
    "pulls", "comments", "check_runs", "timeline", "refs", "pull_heads", "reviews", "workflow_runs"
]


class Lag:
    def __init__(self, clock: Callable[[], float]) -> None:
        self.seconds: dict[Lagging, float] = {}
        self._clock = clock
        self._until: dict[tuple[Lagging, Hashable], tuple[float, str]] = {}

    def begin(self, kind: Lagging, key: Hashable, stale_value: str = "") -> None:
        """Notes a write. While an earlier one still lags, its stale value stays."""
        if seconds := self.seconds.get(kind):
            now = self._clock()
            self._until = {name: entry for name, entry in self._until.items() if entry[0] > now}
            self._until[kind, key] = (now + seconds, self.stale(kind, key) or stale_value)

    def stale(self, kind: Lagging, key: Hashable) -> str | None:
        """None once reads have caught up."""
        entry = self._until.get((kind, key))
        return entry[1] if entry and self._clock() < entry[0] else None

    def clear(self) -> None:
        self.seconds.clear()
        self._until.clear()
