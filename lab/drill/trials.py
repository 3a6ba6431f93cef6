"""The trials that `protocols/faults.yaml` describes, and which of them can share a job."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum, auto

from pydantic import BaseModel, ConfigDict

import protocols

WORKER = "worker"
_DEFAULT_STORY = "opening"


class Side(StrEnum):
    GUARDED = auto()
    NAIVE = auto()


class Point(StrEnum):
    BEFORE_SENDING = auto()
    CLAIM_CHECKED = auto()
    SENT_UNCOMMITTED = auto()
    COMMITTED_UNANSWERED = auto()
    ANSWERED_UNRECORDED = auto()
    RECORDED = auto()
    RECOVERY_BEGUN = auto()
    RECOVERY_UNRECORDED = auto()
    MID_AGENT = auto()
    CANDIDATE_SEALED = auto()
    CANDIDATE_STORED = auto()
    CANDIDATE_SIGNED = auto()


class Blow(StrEnum):
    KILL = auto()
    KILL_AND_DELAY = auto()
    FREEZE = auto()
    RESTART_LEDGER = auto()


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Write(_Entry):
    # None for the worker's, which is not in the outbox.
    effect: str | None
    request: str
    containing: str = ""
    story: str = _DEFAULT_STORY
    cue: str = ""
    subject: str = ""
    is_doubled_by_a_resend: bool = False
    is_removal: bool = False
    is_only_for_special_trials: bool = False


class Strike(_Entry):
    blow: Blow
    point: Point
    # None at the worker's own points.
    write: Write | None = None

    @property
    def is_at_github(self) -> bool:
        return self.point in (Point.SENT_UNCOMMITTED, Point.COMMITTED_UNANSWERED)

    @property
    def sends_late(self) -> bool:
        """Whether its write may reach GitHub after another process has sent it again."""
        is_frozen_unsent = (self.blow, self.point) == (Blow.FREEZE, Point.CLAIM_CHECKED)
        return is_frozen_unsent or self.blow is Blow.KILL_AND_DELAY

    @property
    def holds_a_result(self) -> bool:
        return self.point in (Point.ANSWERED_UNRECORDED, Point.CANDIDATE_SEALED)

    @property
    def wastes_the_agents_run(self) -> bool:
        return self.point in (Point.MID_AGENT, Point.CANDIDATE_SEALED)


class _Special(_Entry):
    targets: list[str]
    strikes: list[Strike]
    story: str = _DEFAULT_STORY
    control: list[str] = []
    suits_every_write: bool = False
    known_limits: dict[str, str] = {}


class Faults(_Entry):
    writes: dict[str, Write]
    points: list[Point]
    control_points: list[Point]
    special: dict[str, _Special]


@dataclass(frozen=True)
class Trial:
    target: str
    # A point's name, or a special trial's.
    name: str
    # The line of the verdict that it answers for.
    subject: str
    story: str
    strikes: tuple[Strike, ...]
    # Whether a blind resend can make a second copy in it.
    has_control: bool = False
    # Why Jobcard would fail it.
    known_limit: str | None = None

    def __str__(self) -> str:
        return f"{self.target}: {self.name}"

    @property
    def restarts_ledger(self) -> bool:
        return any(strike.blow is Blow.RESTART_LEDGER for strike in self.strikes)

    @property
    def needs_removal(self) -> bool:
        return any(strike.write and strike.write.is_removal for strike in self.strikes)


def load_faults() -> Faults:
    return Faults.model_validate(protocols.load("faults"))


def list_trials(*, full: bool) -> list[Trial]:
    faults = load_faults()
    writes = faults.writes
    trials = [
        replace(
            _at_write(writes, target, point, [Strike(blow=Blow.KILL, point=point)]),
            has_control=write.is_doubled_by_a_resend and point in faults.control_points,
        )
        for point in faults.points
        for target, write in writes.items()
        if not write.is_only_for_special_trials
    ]
    publishers = [t for t, write in writes.items() if not write.is_removal and write.effect]
    for name, special in faults.special.items():
        for target in publishers if full and special.suits_every_write else special.targets:
            trial = (
                Trial(target, name, WORKER, special.story, tuple(special.strikes))
                if target == WORKER
                else _at_write(writes, target, name, special.strikes)
            )
            limit = special.known_limits.get(target)
            trials.append(replace(trial, has_control=target in special.control, known_limit=limit))
    return trials


def _at_write(writes: dict[str, Write], target: str, name: str, strikes: list[Strike]) -> Trial:
    write = writes[target]
    aimed = [strike.model_copy(update={"write": write}) for strike in strikes]
    if write.is_removal:
        copied = writes[write.subject]
        aimed.insert(
            0, Strike(blow=Blow.KILL_AND_DELAY, point=Point.SENT_UNCOMMITTED, write=copied)
        )
    return Trial(target, name, write.subject or target, write.story, tuple(aimed))


def share_jobs(trials: Iterable[Trial]) -> list[list[Trial]]:
    """A job costs more than a kill, so trials share one where their verdicts cannot mix."""
    jobs: list[list[Trial]] = []
    for trial in trials:
        job = next((each for each in jobs if all(_may_share(trial, other) for other in each)), None)
        if job is None:
            jobs.append([trial])
        else:
            job.append(trial)
    return jobs


def _may_share(one: Trial, other: Trial) -> bool:
    is_apart = one.story == other.story and one.subject != other.subject
    return is_apart and not (one.restarts_ledger or other.restarts_ledger)
