"""Makes words from issues, agents and logs safe to show."""

import re
import unicodedata

from bot.domain.secrets import redact

_JOINER = "\u2060"
_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
NOT_PLAIN_ASCII = re.compile(r"[^\t\n\x20-\x7e]")
_MARKUP = re.compile(r"[\\`*_\[\]<>&#|~$=]|^-(?! )")
# What GitHub acts on even in a commit message, where code spans protect nothing.
_TRIGGER = re.compile(
    r"@(?=\w)|#(?=\d)|gh-(?=\d)|/(?=(?:issues|pull)/\d)|/(?=jobcard\b)"
    r"|\[(?=(?:skip|no|ci|actions) )|\bskip-(?=checks)",
    re.IGNORECASE,
)


def visible(text: str) -> str:
    """Spell out control and direction characters, so that text shows as what it is."""

    def spell(match: re.Match[str]) -> str:
        is_hidden = unicodedata.category(match[0]) in ("Cc", "Cf", "Cs", "Zl", "Zp")
        return match[0].encode("unicode_escape").decode() if is_hidden else match[0]

    return NOT_PLAIN_ASCII.sub(spell, text.replace("\r\n", "\n"))


def clean_log(text: str, limit: int) -> str:
    """The end of a program's output, without colours or secrets."""
    return tail(visible(redact(_TERMINAL_CODE.sub("", text))).strip(), limit)


def head(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def tail(text: str, limit: int) -> str:
    return text if len(text) <= limit else "…" + text[1 - limit :]


def defuse(text: str) -> str:
    """Break mentions, issue references and CI directives with an invisible character."""
    return _TRIGGER.sub(lambda match: match[0] + _JOINER, text)


def one_line(text: str, limit: int) -> str:
    return head(visible(" ".join(redact(text).split())), limit)


def span(text: str, limit: int = 200) -> str:
    """Markdown that shows one line literally."""
    line = _without_markers(one_line(text, limit)) or " "
    ticks = "`" * (_longest_ticks(line) + 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line}`"


def cell(markdown: str) -> str:
    """Keeps one line inside a table's cell. A backslash before a bar could undo its escape."""
    return markdown.replace("\\|", f"\\{_JOINER}|").replace("|", "\\|")


def prose(text: str) -> str:
    """Markdown that shows paragraphs as they were written, with nothing in them taking effect."""
    lines = _without_markers(defuse(visible(redact(text)))).split("\n")
    return "\n".join(_MARKUP.sub(r"\\\g<0>", line.strip()) for line in lines)


def block(text: str, language: str = "text") -> str:
    """Markdown that shows any text literally. `text` has been through `visible`."""
    # GitHub ends any fence at 255 backticks, so a longer run could not be fenced in.
    text = re.sub("`{40}", lambda match: match[0] + _JOINER, _without_markers(text))
    fence = "`" * max(3, _longest_ticks(text) + 1)
    return f"{fence}{language}\n{text}\n{fence}"


def _without_markers(text: str) -> str:
    return re.sub(r"<!--(?=\s*jobcard)|/(?=jobcard\s)", lambda match: match[0] + _JOINER, text)


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
