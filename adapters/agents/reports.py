"""What an agent says of its run: in its report file, or else in its last words."""

import json
import math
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
MAX_ANSWER_DEPTH = 16
MAX_REPLIES = 100
MAX_THREAD_ID_CHARACTERS = 200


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
    # Checked apart, so that a fault in one does not void the rest.
    answer: Any = None
    replies: Any = None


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
        answer=said.answer if _can_be_stored(said.answer, MAX_ANSWER_DEPTH) else None,
        replies=_replies(said.replies),
    )


def _can_be_stored(value: object, depth: int) -> bool:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        return depth > 0 and all(_can_be_stored(each, depth - 1) for each in value)
    if isinstance(value, float):
        return math.isfinite(value)
    return not (isinstance(value, str) and "\0" in value)


def _replies(written: object) -> dict[str, str]:
    pairs = written.items() if isinstance(written, dict) else ()
    replies = [
        (_cut(thread, MAX_THREAD_ID_CHARACTERS), _cut(text, MAX_TEXT_CHARACTERS))
        for thread, text in pairs
        if isinstance(text, str)
    ]
    return {thread: text for thread, text in replies[:MAX_REPLIES] if text}


def _at(event: Any, path: str) -> Any:
    for name in path.split("."):
        event = event[name]
    return event


def _cut(text: str | None, characters: int) -> str:
    """JSON can spell a NUL or half a character, and a database stores neither."""
    return (text or "").replace("\0", "").strip()[:characters].encode(errors="replace").decode()
