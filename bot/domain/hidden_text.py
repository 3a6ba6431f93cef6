"""Takes out of a task what GitHub did not show the maintainer who asked for it."""

import re
import unicodedata
from functools import lru_cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

_MARKDOWN = MarkdownIt("commonmark")
# A browser also takes <?...>, <!...> and CDATA for comments.
_COMMENT = re.compile(
    r"<!--.*?(?:-->|\Z)|<\?.*?(?:\?>|\Z)|<!\[CDATA\[.*?(?:\]\]>|\Z)|<![^>]*>?", re.S
)
# Blank letters and variation selectors, which no category sets apart.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u3164\ufe00-\ufe0f\uffa0\U000e0000-\U000e0fff]"
)
_NOT_ASCII = re.compile(r"[^\t\n\x20-\x7e]")


def without_invisible(text: str) -> str:
    def keep(match: re.Match[str]) -> str:
        return "" if unicodedata.category(match[0]) in ("Cc", "Cf", "Cs", "Co") else match[0]

    return _NOT_ASCII.sub(keep, _BLANK.sub("", text))


# One look at an issue decides several times over.
@lru_cache(maxsize=128)
def as_shown(markdown: str) -> str:
    """Comments in code are on show, so they stay."""
    lines = [f"{line}\n" for line in re.split(r"\r\n?|\n", markdown)]
    found: dict[str, Any] = {}
    for token in _MARKDOWN.parse(markdown, found):
        if token.map and _holds_html(token):
            _replace(lines, token.map, _COMMENT.sub("", "".join(lines[slice(*token.map)])))
    # A link's definition is never shown, and `[//]: # (like this)` is a common way to hide words.
    definitions = [*found.get("references", {}).items()]
    definitions += [(each["label"], each) for each in found.get("duplicate_refs", ())]
    for _, definition in definitions:
        _replace(lines, definition["map"], "")
    used = set(re.findall(r"\[([^\[\]]{1,999})\]", "".join(lines).upper()))
    links = [
        f"[{n}]: {each['href']}\n" for n, each in found.get("references", {}).items() if n in used
    ]
    return without_invisible("".join(lines + links)).strip()


def _holds_html(token: Token) -> bool:
    return token.type in ("html_block", "html_inline") or any(
        map(_holds_html, token.children or ())
    )


def _replace(lines: list[str], span: list[int], text: str) -> None:
    """Keeps every other line at its number."""
    start, end = span
    lines[start:end] = [text, *[""] * (end - start - 1)]
