"""A unified diff, as files and numbered lines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from bot.domain.foreign_text import visible
from bot.domain.lifecycles import Cause
from bot.domain.records import Attempt
from bot.domain.secrets import redact

PAGE_LINES = 3_000

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_FILE = "diff --git "
# The file's heading says as much.
_NOISE = ("index ", "--- ", "+++ ")
_KINDS = {"+": "added", "-": "removed", " ": "kept"}


@dataclass(frozen=True)
class Line:
    kind: str
    text: str
    old: int | None = None
    new: int | None = None


@dataclass(frozen=True)
class File:
    name: str
    lines: list[Line] = field(default_factory=list)


@dataclass(frozen=True)
class Part:
    files: list[File]
    # How many lines to skip to reach the next part, if there is one.
    following: int | None


def as_shown(diff: str, attempt: Attempt) -> str:
    # An accepted change has passed the gate. Redacting it could hide code from whoever approves it.
    return visible(diff if attempt.cause is Cause.ACCEPTED else redact(diff))


def part(diff: str, skipped: int) -> Part:
    lines = list(islice(_lines(diff), skipped, skipped + PAGE_LINES + 1))
    files: list[File] = []
    for name, line in lines[:PAGE_LINES]:
        if not files or files[-1].name != name:
            files.append(File(name))
        files[-1].lines.append(line)
    return Part(files, skipped + PAGE_LINES if len(lines) > PAGE_LINES else None)


def _lines(diff: str) -> Iterator[tuple[str, Line]]:
    name, is_in_hunk, old, new = "", False, 0, 0
    for text in diff.removesuffix("\n").split("\n") if diff else ():
        if text.startswith(_FILE):
            name, is_in_hunk = _name(text.removeprefix(_FILE)), False
        elif hunk := _HUNK.match(text):
            is_in_hunk, old, new = True, int(hunk[1]), int(hunk[2])
            yield name, Line("note", text)
        elif is_in_hunk and (kind := _KINDS.get(text[:1])):
            is_old, is_new = kind != "added", kind != "removed"
            yield name, Line(kind, text, old if is_old else None, new if is_new else None)
            old, new = old + is_old, new + is_new
        elif is_in_hunk or not text.startswith(_NOISE):
            yield name, Line("note", text)


def _name(pair: str) -> str:
    """The path in `a/PATH b/PATH`. Anything else, such as a rename, is shown as git put it."""
    path = pair[2 : len(pair) // 2]
    return path if pair == f"a/{path} b/{path}" else pair
