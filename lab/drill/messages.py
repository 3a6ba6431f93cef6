"""What the drill and its child processes say to each other, as lines of JSON."""

from enum import StrEnum, auto
from pathlib import Path

from pydantic import BaseModel

from bot.cli.roles import Role
from lab.drill.trials import Side, Strike


class Order(BaseModel):
    role: Role
    side: Side
    environment: dict[str, str]
    # Holds its log, and an empty file for each cue that the story has given.
    directory: Path
    # The process takes the first of these whose point it reaches.
    strikes: list[Strike]


class News(StrEnum):
    FORKED = auto()
    READY = auto()
    AGENT_STARTED = auto()
    POINT_REACHED = auto()
    LEDGER_MISSED = auto()
    # It has finished what it was doing when it was stopped.
    CARRIED_ON = auto()


class Report(BaseModel):
    news: News
    # The process id, the URL, or the strike's place in the order.
    detail: str = ""
