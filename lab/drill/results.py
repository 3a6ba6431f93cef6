"""The outcomes of a drill's jobs, by trial and by side."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from lab.drill.job import Outcome
from lab.drill.trials import Side, Trial
from lab.drill.verdict import Tally


@dataclass
class Results:
    database: str
    trials: list[Trial]
    # With the reason why.
    not_run: dict[Trial, str]
    outcomes: list[Outcome] = field(default_factory=list)
    seconds: float = 0

    def outcome_of(self, side: Side, trial: Trial) -> Outcome | None:
        return next((each for each in self._of(side) if trial in each.trials), None)

    def count(self, side: Side) -> int:
        return sum(len(each.trials) for each in self._of(side))

    def total(self, side: Side) -> Tally:
        """Includes the writes of each job that no trial was aimed at."""
        return sum((tally for each in self._of(side) for tally in each.verdict.values()), Tally())

    def problems(self) -> list[str]:
        """Empty when the drill has passed."""
        found = []
        for outcome in self.outcomes:
            if faults := list(_faults(outcome)):
                job = f"in the {outcome.side} job of {'; '.join(map(str, outcome.trials))}"
                found.append("\n  ".join([job, *faults]))
        if not self.total(Side.NAIVE).duplicates:
            found.append("the control made no duplicates, so the drill proves nothing")
        return found

    def as_json(self) -> dict[str, Any]:
        return {
            **{side.value: self._side_as_json(side) for side in Side},
            "database": self.database,
            "seconds": round(self.seconds, 1),
            "not_run": [
                {"target": trial.target, "name": trial.name, "why": why}
                for trial, why in self.not_run.items()
            ],
            "problems": self.problems(),
        }

    def _side_as_json(self, side: Side) -> dict[str, Any]:
        results = [
            {
                "target": trial.target,
                "name": trial.name,
                "reached": trial not in outcome.unreached,
                **asdict(outcome.verdict[trial.subject]),
            }
            for trial in self.trials
            if (outcome := self.outcome_of(side, trial))
        ]
        return {"trials": self.count(side), **asdict(self.total(side)), "results": results}

    def _of(self, side: Side) -> list[Outcome]:
        return [each for each in self.outcomes if each.side is side]


def _faults(outcome: Outcome) -> Iterator[str]:
    for trial, point in outcome.unreached.items():
        yield f"{point} was never reached ({trial.target})"
    yield from outcome.errors
    for subject, tally in outcome.verdict.items():
        if outcome.side is Side.GUARDED and (tally.duplicates or tally.lost):
            yield f"{subject} has {tally.duplicates} duplicated and {tally.lost} lost"
