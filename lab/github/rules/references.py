"""Finds the issues that a text mentions or closes."""

import re

from lab.github.model import Issue
from lab.github.scene import Scene

_REFERENCE = re.compile(
    r"(?P<keyword>\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+)?(?<![\w&/])"
    r"(?:https?://[^/\s]+/(?P<linked>[\w.-]+/[\w.-]+)/(?:issues|pull)/"
    r"|(?P<named>[\w.-]+/[\w.-]+)?#|GH-)(?P<number>[0-9]{1,9})\b",
    re.IGNORECASE,
)
_NOT_PROSE = re.compile(
    r"^ {0,3}(?P<fence>(?P<mark>[`~])(?P=mark){2,}+)[^`\n]*\n"
    r".*?(?:^ {0,3}(?P=fence)(?P=mark)*[ \t\r]*$|\Z)"
    r"|(?<!`)(?P<ticks>`++)(?:(?!\n\n).)+?(?<!`)(?P=ticks)(?!`)"
    r"|<!--.*?-->",
    re.DOTALL | re.MULTILINE,
)


def prose(markdown: str | None) -> str:
    """Without code and HTML comments, in which GitHub links nothing."""
    return _NOT_PROSE.sub("\0", markdown or "")


def referenced(scene: Scene, text: str, *, closing: bool = False) -> list[Issue]:
    found = []
    for match in _REFERENCE.finditer(text):
        name = match["linked"] or match["named"]
        repository = scene.world.find_repository(name) if name else scene.repository
        issue = repository.issues.get(int(match["number"])) if repository else None
        if issue and not issue.fate and (match["keyword"] or not closing):
            found.append(issue)
    return found
