"""Where an issue's latest work stands in the ledger, as `jobcard status` would say."""

from dataclasses import dataclass

from bot.domain.lifecycles import REASONS, Reason
from lab.simulation.stage import Stage

_LATEST = """
    SELECT reason, round, since, detail, branch FROM work
    WHERE issue_number = ? ORDER BY round DESC LIMIT 1
"""


@dataclass(frozen=True)
class Standing:
    reason: Reason
    round: int
    since: float
    detail: str
    branch: str


def standing_of(stage: Stage, issue: int) -> Standing | None:
    rows = stage.database.rows(_LATEST, issue)
    return Standing(REASONS[rows[0][0]], *rows[0][1:]) if rows else None
