"""Lays a work item's audit log out as lanes of bars and marks. Places are in per cent."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby, pairwise

from bot.domain.dossier import Logged
from bot.domain.lifecycles import REASONS, EffectState
from bot.domain.wording.amounts import duration
from bot.domain.wording.reasons import wording_for
from bot.web.dashboard.case import Case
from bot.web.dashboard.words import tone

_MOST_EVENTS = 600
_LEAST_WIDTH = 0.6
_TICKS_APART = 11
# About what one letter takes of a lane.
_LETTER_WIDTH = 0.75


@dataclass(frozen=True)
class Shape:
    """A bar, or a mark if it has no width."""

    x: float
    width: float
    tone: str
    tip: str
    label: str = ""


@dataclass(frozen=True)
class Lane:
    group: str
    name: str
    shapes: list[Shape]


@dataclass(frozen=True)
class Timeline:
    lanes: list[Lane]
    ticks: list[tuple[float, str]]
    is_cut: bool


class _Scale:
    """Each gap between two events gets the logarithm of its length: a day's wait for review
    would otherwise squeeze the minutes of work into a line."""

    def __init__(self, moments: Iterable[float]) -> None:
        times = sorted(set(moments))
        gaps = [0.15 + math.log1p(later - earlier) for earlier, later in pairwise(times)]
        total = sum(gaps) or 1
        self.end = times[-1]
        self.x = {
            at: round(1 + 98 * run / total, 2)
            for at, run in zip(times, accumulate(gaps, initial=0.0), strict=True)
        }

    def bar(self, start: float, end: float, tone: str, label: str) -> Shape:
        width = round(max(self.x[end] - self.x[start], _LEAST_WIDTH), 2)
        does_fit = width > (len(label) + 2) * _LETTER_WIDTH
        tip = f"{label}: {duration(end - start)}"
        return Shape(self.x[start], width, tone, tip, label if does_fit else "")

    def mark(self, line: Logged) -> Shape:
        event = line.event
        tip = f"{event.state}: {event.detail}".removesuffix(": ")
        return Shape(self.x[line.at], 0, tone(event.state), tip)

    def ticks(self, origin: float) -> list[tuple[float, str]]:
        ticks: list[tuple[float, str]] = []
        for at, x in self.x.items():
            label = duration(at - origin)
            if not ticks or (x - ticks[-1][0] >= _TICKS_APART and label != ticks[-1][1]):
                ticks.append((x, label))
        return ticks


def draw(case: Case) -> Timeline | None:
    whole = case.log
    if not (log := whole[-_MOST_EVENTS:]):
        return None
    scale = _Scale([*(line.at for line in log), *([case.dossier.now] if case.work.is_live else [])])
    lanes = [
        Lane("Work", "State", list(_states(case, log, scale))),
        Lane("Work", "Epoch", list(_epochs(log, scale))),
        *_attempts(case, log, scale),
        *_verdicts(log, scale),
        *_effects(case, log, scale),
    ]
    drawn = [lane for lane in lanes if lane.shapes]
    return Timeline(drawn, scale.ticks(whole[0].at), len(whole) > len(log))


def _of(kind: str, log: Sequence[Logged]) -> list[Logged]:
    return [line for line in log if line.event.kind == kind]


def _by(key: Callable[[Logged], str], log: Sequence[Logged]) -> dict[str, list[Logged]]:
    grouped = defaultdict(list)
    for line in log:
        grouped[key(line)].append(line)
    return grouped


def _spans(lines: Sequence[Logged], end: float) -> Iterator[tuple[Logged, float]]:
    """Each line, with when the next took over."""
    return zip(lines, [*(line.at for line in lines[1:]), end], strict=False)


def _states(case: Case, log: Sequence[Logged], scale: _Scale) -> Iterator[Shape]:
    for line, end in _spans(_of("work", log), scale.end):
        if reason := REASONS.get(line.event.detail.partition(":")[0]):
            headline = wording_for(reason, case.work.kind).headline
            if reason.state.is_terminal:
                yield Shape(scale.x[line.at], 0, tone(reason), headline)
            else:
                yield scale.bar(line.at, end, tone(reason), headline)


def _epochs(log: Sequence[Logged], scale: _Scale) -> Iterator[Shape]:
    # By the work's own events: a refused write is logged under the old epoch that it came with.
    owned = [line for line in _of("work", log) if line.event.epoch]
    firsts = [next(lines) for _, lines in groupby(owned, lambda line: line.event.epoch)]
    for line, end in _spans(firsts, scale.end):
        yield scale.bar(line.at, end, "plain", f"epoch {line.event.epoch}")


def _attempts(case: Case, log: Sequence[Logged], scale: _Scale) -> Iterator[Lane]:
    steps = _by(lambda line: line.event.attempt_id or "", _of("attempt", log))
    refusals = _by(lambda line: line.event.attempt_id or "", _of("refusal", log))
    for attempt in case.attempts:
        lines = steps[attempt.attempt_id]
        going, ended = (lines, []) if attempt.state.is_live else (lines[:-1], lines[-1:])
        shapes = [
            scale.bar(line.at, end, tone(attempt.state), line.event.state.replace("_", " "))
            for line, end in _spans(going, ended[0].at if ended else scale.end)
        ]
        shapes += map(scale.mark, [*ended, *refusals[attempt.attempt_id]])
        yield Lane("Attempts", f"Run {attempt.number} · {attempt.stage}", shapes)


def _verdicts(log: Sequence[Logged], scale: _Scale) -> Iterator[Lane]:
    verifiers = _by(lambda line: line.event.detail.partition(" on ")[0], _of("verification", log))
    for name, lines in {**verifiers, "CI": _of("ci", log)}.items():
        yield Lane("Verifications", name, [scale.mark(line) for line in lines])


def _effects(case: Case, log: Sequence[Logged], scale: _Scale) -> Iterator[Lane]:
    kinds = {effect.effect_id: effect.kind for effect in case.effects}
    settled = (EffectState.COMMITTED, EffectState.REFUSED)
    by_kind = _by(lambda line: kinds.get(line.event.effect_id or "", ""), _of("effect", log))
    for kind, lines in by_kind.items():
        bars = [
            scale.bar(line.at, end, tone(line.event.state), line.event.state)
            for path in _by(lambda line: line.event.effect_id or "", lines).values()
            for line, end in _spans(path, scale.end)
            if line.event.state not in settled
        ]
        marks = [scale.mark(line) for line in lines if line.event.state in settled]
        yield Lane("Effects", kind, bars + marks)
