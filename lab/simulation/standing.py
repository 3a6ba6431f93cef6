"""Where a subject's latest work stands in the ledger, as `jobcard status` would say."""

from dataclasses import dataclass

from bot.domain.lifecycles import REASONS, Reason
from lab.simulation.stage import Stage
from lab.simulation.subjects import Subject

_LATEST = """
    SELECT reason, round, since, detail, branch FROM work
    WHERE issue_number = ? AND work_kind = ? ORDER BY round DESC LIMIT 1
"""


@dataclass(frozen=True)
class Standing:
    subject: Subject
    reason: Reason
    round: int
    since: float
    detail: str
    branch: str


def standing_of(stage: Stage, subject: Subject) -> Standing | None:
    rows = stage.database.rows(_LATEST, *subject)
    return Standing(subject, REASONS[rows[0][0]], *rows[0][1:]) if rows else None


def subjects_with_work(stage: Stage) -> set[Subject]:
    return {
        Subject(*row) for row in stage.database.rows("SELECT issue_number, work_kind FROM work")
    }
