"""Takes comments and invisible characters out of a task: the maintainer never saw them."""

import re
import unicodedata
from functools import lru_cache
from typing import Any

from markdown_it import MarkdownIt

from bot.domain.foreign_text import NOT_PLAIN_ASCII

# Blocks only: the inline rules take seconds on text that is made to be slow.
_MARKDOWN = MarkdownIt("commonmark").disable("inline")
# A browser also takes <?...>, <!...> and CDATA for comments.
_COMMENT = r"<!--.*?(?:(?P<end>-->)|\Z)|<\?.*?(?:\?>|\Z)|<!\[CDATA\[.*?(?:\]\]>|\Z)|<![^>]*>?"
_IN_HTML = re.compile(_COMMENT, re.DOTALL)
# An escape, a tag or a span of code is on show, with any comment or backtick inside it.
_IN_TEXT = re.compile(
    r"(?P<shown>\\.|<[A-Za-z][^<>]*>|(?<!`)(?P<ticks>`++).+?(?<!`)(?P=ticks)(?!`))|" + _COMMENT,
    re.DOTALL,
)
# Blank letters and variation selectors, which no category sets apart.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u3164\ufe00-\ufe0f\uffa0\U000e0000-\U000e0fff]"
)


def without_invisible(text: str) -> str:
    def keep(match: re.Match[str]) -> str:
        return "" if unicodedata.category(match[0]) in ("Cc", "Cf", "Cs", "Co") else match[0]

    return NOT_PLAIN_ASCII.sub(keep, _BLANK.sub("", text))


# One look at an issue decides several times over.
@lru_cache(maxsize=128)
def as_shown(markdown: str) -> str:
    """Comments in code are on show, so they stay."""
    lines = [f"{line}\n" for line in re.split(r"\r\n?|\n", markdown)]
    found: dict[str, Any] = {}
    for token in _MARKDOWN.parse(markdown, found):
        if not token.map or token.type not in ("html_block", "inline"):
            continue
        start, end = token.map
        text = "".join(lines[start:end])
        if token.type == "inline":
            _replace(lines, token.map, _IN_TEXT.sub(_if_shown, text))
            continue
        _replace(lines, token.map, _IN_HTML.sub("", text))
        if any(each[0].startswith("<!--") and not each["end"] for each in _IN_HTML.finditer(text)):
            # A comment left open in raw HTML hides the blocks after it too.
            lines[end:] = [""] * (len(lines) - end)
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


def _if_shown(match: re.Match[str]) -> str:
    is_only_text = not match[0].endswith(">")
    return match[0] if match["shown"] or is_only_text else ""


def _replace(lines: list[str], span: list[int], text: str) -> None:
    """Keeps every other line at its number."""
    start, end = span
    lines[start:end] = [text, *[""] * (end - start - 1)]
