"""Outcomes, time to pull request, flake rate and cost, for a period and for each of its days."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from statistics import median

from bot.domain import kinds
from bot.domain.lifecycles import Reason, WorkState
from bot.domain.observations import Outcome
from bot.ledger.boards_trends import Judged, Moved

OUTCOMES = [state for state in WorkState if state.is_terminal]


@dataclass
class Figures:
    outcomes: Counter[WorkState] = field(default_factory=Counter)
    waits: list[float] = field(default_factory=list)
    commits: int = 0
    flaky_commits: int = 0
    merged: int = 0
    # On all fixes and backports that ended, so that the merged ones pay for those that failed.
    micro_usd: int = 0

    @property
    def seconds_to_pull_request(self) -> float | None:
        return median(self.waits) if self.waits else None

    @property
    def flake_rate(self) -> float | None:
        return self.flaky_commits / self.commits if self.commits else None

    @property
    def micro_usd_per_merge(self) -> int | None:
        return round(self.micro_usd / self.merged) if self.merged else None


def day_of(at: float) -> date:
    return datetime.fromtimestamp(at, UTC).date()


def tally(
    first: date, last: date, moved: Sequence[Moved], judged: Sequence[Judged]
) -> tuple[Figures, dict[date, Figures]]:
    whole = Figures()
    days = {first + timedelta(n): Figures() for n in range((last - first).days + 1)}

    def counting(at: float) -> tuple[Figures, ...]:
        return (whole, days[day]) if (day := day_of(at)) in days else ()

    for work in moved:
        for figures in counting(work.since) if work.reason.state.is_terminal else ():
            figures.outcomes[work.reason.state] += 1
            figures.merged += work.reason is Reason.MERGED
            figures.micro_usd += work.micro_usd if kinds.opens_pull_request(work.kind) else 0
        # A backport is often asked for long before the merge that it starts from.
        if work.kind == kinds.FIX and work.opened_at and work.accepted_at:
            for figures in counting(work.opened_at):
                figures.waits.append(work.opened_at - work.accepted_at)
    # A commit that failed and then passed has several verdicts. It counts once, at its last.
    commits = {(v.repository_id, v.commit): v.at for v in sorted(judged, key=lambda v: v.at)}
    flaky = {(each.repository_id, each.commit) for each in judged if each.verdict == Outcome.FLAKY}
    for commit, at in commits.items():
        for figures in counting(at):
            figures.commits += 1
            figures.flaky_commits += commit in flaky
    return whole, days
