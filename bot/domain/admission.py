"""Accepting work is apart from running it. These are the rules for whose turn it is."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

# Each rank of priority counts as having waited this much longer, so nothing waits for ever.
HEAD_START_SECONDS = 3600


@dataclass(frozen=True)
class Limits:
    # Attempts at once. None: as many as there are workers.
    fleet: int | None = None
    installation: int | None = None
    repository: int | None = None
    # Of the fleet's, those that only interrupted work may use.
    recovery: int = 1
    # How often interrupted work may start again, in the whole fleet.
    retries_per_minute: int = 60
    queue: int = 10_000
    repository_queue: int = 1_000

    @property
    def are_set(self) -> bool:
        return bool(self.fleet or self.installation or self.repository)


@dataclass(frozen=True)
class Share:
    """One repository's work that is running, or could start now."""

    repository_id: int
    installation_id: int
    running: int
    fresh: bool
    recovering: bool
    served_at: float


@dataclass(frozen=True)
class Crowd:
    """The other work around one item. The queue is counted only for work in it, or joining it."""

    # Its place in line, or the place that it would take.
    place: int = 1
    queued: int = 0
    queued_here: int = 0
    live_in_installation: int = 0
    # Toward the repository's cap on open pull requests.
    places_taken: int = 0


def turns(
    shares: Sequence[Share], limits: Limits, recent_retries: int
) -> Iterator[tuple[int, bool]]:
    """Repositories in the order that they are served, and whether it is for a recovery."""
    running = Counter[int]()
    for share in shares:
        running[share.installation_id] += share.running
    spare = limits.fleet - running.total() if limits.fleet else None
    admitted = [
        share
        for share in sorted(shares, key=lambda s: (s.running, s.served_at, s.repository_id))
        if _is_under(share.running, limits.repository)
        if _is_under(running[share.installation_id], limits.installation)
    ]
    if (spare is None or spare > 0) and recent_retries < limits.retries_per_minute:
        yield from ((share.repository_id, True) for share in admitted if share.recovering)
    # A fleet of one must still start something.
    if spare is None or spare > min(limits.recovery, (limits.fleet or 1) - 1):
        yield from ((share.repository_id, False) for share in admitted if share.fresh)


def _is_under(count: int, limit: int | None) -> bool:
    return limit is None or count < limit


def place_in_line(ahead_here: int, others: Iterable[int]) -> int:
    """Repositories take turns, so each of the others gets in as many as this one does."""
    turn = ahead_here + 1
    return turn + sum(min(queued, turn) for queued in others)


def head_start(labels: frozenset[str], priority: Sequence[str]) -> float:
    """`priority` has the most urgent first."""
    ranks = (rank for rank, label in enumerate(reversed(priority), 1) if label.casefold() in labels)
    return max(ranks, default=0) * HEAD_START_SECONDS
