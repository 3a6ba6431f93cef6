"""The words for the proof of a fix."""

from bot.domain.config import Config
from bot.domain.evidence import Evidence


def row(evidence: Evidence) -> str:
    """The verdict, for the evidence table."""
    return "not shown"


def section(evidence: Evidence) -> str:
    return ""


def briefing(config: Config) -> str:
    return ""
