"""GitHub's secondary rate limits, as windows that slide over an installation's requests."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bot.domain.seconds import HOUR, MINUTE

# What only informs people. It gets a share, so that a pull request never waits behind it.
Weight = Literal["read", "write", "cosmetic"]

WRITE_POINTS = 5
# GitHub allows 900. The rest is for reads that other processes have not reported yet.
POINTS_PER_MINUTE = 700
_COSMETIC_SHARE = 0.4
# A request reaches GitHub a little after it is counted here.
_SLACK_SECONDS = 2


@dataclass(frozen=True)
class WriteLimits:
    per_minute: int = 75
    per_hour: int = 480


@dataclass(frozen=True)
class Sent:
    at: float
    points: int
    writes: int
    cosmetic_writes: int


def seconds_to_wait(sent: Sequence[Sent], weight: Weight, limits: WriteLimits, now: float) -> float:
    """`sent` is newest first."""
    windows = [("points", MINUTE, POINTS_PER_MINUTE)]
    for seconds, most in ((MINUTE, limits.per_minute), (HOUR, limits.per_hour)):
        if weight != "read":
            windows.append(("writes", seconds, most))
        if weight == "cosmetic":
            windows.append(("cosmetic_writes", seconds, max(int(most * _COSMETIC_SHARE), 1)))
    return max(_frees_at(sent, *window) - now for window in windows)


def _frees_at(sent: Sequence[Sent], measure: str, seconds: int, most: int) -> float:
    total = 0
    for each in sent:
        total += getattr(each, measure)
        if total >= most:
            return each.at + seconds + _SLACK_SECONDS
    return 0
