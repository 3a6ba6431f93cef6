"""Outcomes, time to pull request, flake rate and cost, for a period and for each of its days."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from itertools import accumulate
from statistics import fmean

from bot.ledger.boards.trends import Total
from bot.ledger.tallies import COMMITS, FLAKY, MERGED, MICRO_USD, WAIT
from bot.ledger.works import ENDED


class Figures:
    def __init__(self, totals: Sequence[Total]) -> None:
        amounts, seconds = Counter[str](), defaultdict[str, float](float)
        for each in totals:
            amounts[each.measure] += each.amount
            seconds[each.measure] += each.seconds
        self.outcomes = {state: amounts[state] for state in ENDED}
        self.commits, self.flaky_commits = amounts[COMMITS], amounts[FLAKY]
        self.merged = amounts[MERGED]
        # On all fixes and backports that ended, so that the merged ones pay for those that failed.
        self.micro_usd = amounts[MICRO_USD]
        # Each band's mean stands for all the waits in it.
        self._waits = sorted(
            (seconds[band] / count, count)
            for band, count in amounts.items()
            if band.startswith(WAIT)
        )
        self.pull_requests = sum(count for _, count in self._waits)

    @property
    def seconds_to_pull_request(self) -> float | None:
        """The median."""
        ranks = list(accumulate(count for _, count in self._waits))
        middle = (self.pull_requests - 1) // 2, self.pull_requests // 2
        return fmean(self._waits[bisect(ranks, each)][0] for each in middle) if ranks else None

    @property
    def flake_rate(self) -> float | None:
        return self.flaky_commits / self.commits if self.commits else None

    @property
    def micro_usd_per_merge(self) -> int | None:
        return round(self.micro_usd / self.merged) if self.merged else None


def by_day(totals: Sequence[Total], days: range) -> dict[date, Figures]:
    grouped: dict[int, list[Total]] = {day: [] for day in days}
    for each in totals:
        grouped[each.day].append(each)
    return {date(1970, 1, 1) + timedelta(day): Figures(own) for day, own in grouped.items()}
