"""Finds a `/jobcard` command in a comment."""

import re
from dataclasses import dataclass, field

PREFIX = "/jobcard"
# An order that no comment can give: a command's name has no space in it.
RECHECK = "verify again"
MIN_SHA_LENGTH = 7

_COMMAND = re.compile(rf" {{0,3}}{PREFIX}(?:\s+(\S+)(?:\s+(\S+))?|\s*$)", re.IGNORECASE)
_FENCE = re.compile(r" {0,3}(`{3,}(?!.*`)|~{3,})")
_HIDDEN = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)


@dataclass(frozen=True)
class Command:
    name: str
    argument: str = ""
    # More words follow on its line.
    is_a_sentence: bool = field(default=False, compare=False)


def parse_command(body: str) -> Command | None:
    """The first line that starts with the prefix. Quoted, fenced and hidden text is only text."""
    if PREFIX not in body.lower():
        return None
    fence = ""
    for line in _HIDDEN.sub("", body).split("\n"):
        marks = _FENCE.match(line)
        if fence:
            if marks and marks[1].startswith(fence) and line.strip() == marks[1]:
                fence = ""
        elif marks:
            fence = marks[1]
        elif match := _COMMAND.match(line):
            name, argument = (part.strip("`<>.,!") for part in match.groups(""))
            return Command(name.lower() or "help", argument, bool(line[match.end() :].strip()))
    return None


def names_commit(typed: str, commit: str | None) -> bool:
    return commit is not None and len(typed) >= MIN_SHA_LENGTH and commit.startswith(typed.lower())
