"""Lays daily figures out as bar charts. Places are in per cent."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from bot.domain.lifecycles import WorkState
from bot.domain.wording.amounts import dollars, duration
from bot.ledger.works import ENDED
from bot.web.dashboard.figures import Figures
from bot.web.dashboard.words import tone

# Steps between gridlines that read as round numbers.
_DECIMAL = [digit * 10**power for power in range(15) for digit in (1, 2, 5)]
_SECONDS = [1, 2, 5, 10, 15, 30, *(60 * n for n in (1, 2, 5, 10, 15, 30))]
_SECONDS += [*(3_600 * n for n in (1, 2, 3, 6, 12)), *(86_400 * n for n in _DECIMAL)]
_MOST_STEPS = 4
_CENT = 10_000


@dataclass(frozen=True)
class Series:
    name: str
    tone: str
    value: Callable[[Figures], float | None]


@dataclass(frozen=True)
class Bar:
    x: float
    y: float
    width: float
    height: float
    tone: str
    tip: str


@dataclass(frozen=True)
class Plot:
    title: str
    figure: str
    caption: str
    series: Sequence[Series]
    bars: list[Bar]
    gridlines: list[tuple[float, str]]
    days: list[str]
    # The same as the bars, for those who do not see them: a day, then a value for each series.
    table: list[list[str]]


def draw(whole: Figures, days: Mapping[date, Figures]) -> list[Plot]:
    def plot(
        title: str,
        caption: str,
        series: Sequence[Series],
        write: Callable[[float], str],
        steps: Sequence[float],
    ) -> Plot:
        figure = write(sum(each.value(whole) or 0 for each in series))
        return Plot(title, figure, caption, series, *_lay_out(days, series, write, steps))

    return [
        plot(
            "Outcomes",
            "work items ended",
            [Series(state, tone(state), _count_of(state)) for state in ENDED],
            "{:,.0f}".format,
            _DECIMAL,
        ),
        plot(
            "Time to pull request",
            f"median of {whole.pull_requests:,}, from the ask to the draft",
            [Series("median", "busy", lambda figures: figures.seconds_to_pull_request)],
            duration,
            _SECONDS,
        ),
        plot(
            "Flake rate",
            f"{whole.flaky_commits:,} of {whole.commits:,} commits failed CI, then passed",
            [Series("flaky", "warn", lambda figures: figures.flake_rate)],
            lambda share: f"{share:.1%}".replace(".0", ""),
            [step / 100 for step in _DECIMAL],
        ),
        plot(
            "Cost per merged pull request",
            f"{dollars(whole.micro_usd)} on all changes that ended, {whole.merged:,} merged",
            [Series("cost", "busy", lambda figures: figures.micro_usd_per_merge)],
            dollars,
            [step * _CENT for step in _DECIMAL],
        ),
    ]


def _count_of(state: WorkState) -> Callable[[Figures], float | None]:
    return lambda figures: figures.outcomes[state] or None


def _lay_out(
    days: Mapping[date, Figures],
    series: Sequence[Series],
    write: Callable[[float], str],
    steps: Sequence[float],
) -> tuple[list[Bar], list[tuple[float, str]], list[str], list[list[str]]]:
    values = {f"{day:%b} {day.day}": [each.value(f) for each in series] for day, f in days.items()}
    highest = max(sum(filter(None, stack)) for stack in values.values())
    step = next((each for each in steps if each * _MOST_STEPS >= highest), highest)
    count = next(n for n in range(1, _MOST_STEPS + 1) if n * step >= highest)
    slot, bars = 100 / len(values), []
    for index, (day, stack) in enumerate(values.items()):
        y = 100.0
        for each, value in zip(series, stack, strict=True):
            if value is not None:
                # A sliver tells a day of nought from a day with nothing to measure.
                height = max(100 * value / (step * count), 1)
                y -= height
                tip = f"{day}, {each.name}: {write(value)}"
                bars.append(Bar((index + 0.14) * slot, y, 0.72 * slot, height, each.tone, tip))
    gridlines = [(100 - 100 * n / count, write(n * step)) for n in range(count + 1)]
    table = [
        [day, *("" if value is None else write(value) for value in stack)]
        for day, stack in values.items()
        if any(value is not None for value in stack)
    ]
    return bars, gridlines, list(values), table
