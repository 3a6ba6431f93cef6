"""What an agent says of its run: in its report file, or else in its last words."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from adapters.gateway.replies import MALFORMED
from bot.domain.runs import Report

MAX_REPORT_BYTES = 64 * 1024
MAX_TITLE_CHARACTERS = 200
MAX_TEXT_CHARACTERS = 4_000


@dataclass(frozen=True)
class Speech:
    """Where the model's words are, in output that has a JSON event on each line."""

    # Keys are paths, with dots.
    events: Mapping[str, str]
    text: str
    is_in_pieces: bool = False

    def last_in(self, output: str) -> str | None:
        pieces: list[str] = []
        for line in reversed(output.split("\n")):
            if (text := self._text_of(line)) is not None:
                pieces.append(text)
            if pieces and (text is None or not self.is_in_pieces):
                break
        return "".join(reversed(pieces)) if pieces else None

    def _text_of(self, line: str) -> str | None:
        with suppress(*MALFORMED):
            event = json.loads(line)
            if all(_at(event, path) == value for path, value in self.events.items()):
                return str(_at(event, self.text))
        return None


class _Written(BaseModel):
    outcome: Literal["done", "blocked", "manual"] = "done"
    title: str | None = None
    summary: str | None = None
    question: str | None = None


def read_report(written: str, output: str, speech: Speech | None) -> Report:
    try:
        said = _Written.model_validate_json(written)
    except ValidationError:
        said = _Written()
    summary = said.summary or (speech.last_in(output) if speech else None)
    return Report(
        said.outcome,
        _cut(said.title, MAX_TITLE_CHARACTERS),
        _cut(summary or output.strip()[-MAX_TEXT_CHARACTERS:], MAX_TEXT_CHARACTERS),
        _cut(said.question, MAX_TEXT_CHARACTERS),
    )


def _at(event: Any, path: str) -> Any:
    for name in path.split("."):
        event = event[name]
    return event


def _cut(text: str | None, characters: int) -> str:
    """JSON can spell a NUL or half a character, and a database stores neither."""
    return (text or "").replace("\0", "").strip()[:characters].encode(errors="replace").decode()
