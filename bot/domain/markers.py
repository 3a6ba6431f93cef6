"""The hidden first line by which Jobcard knows its own comments. It is stored data."""

import re
from dataclasses import dataclass

from bot.domain.identities import digest
from bot.domain.lifecycles import REASONS, Reason

_MARKER = re.compile(
    r"<!-- jobcard (?P<effect>[0-9a-f]{32})"
    r"(?: round=(?P<round>\d{1,6}) ask=(?P<ask>[\w-]+) reason=(?P<reason>\w+) text=\w+)? -->"
)
_EVIDENCE = re.compile(r"(<!-- jobcard evidence \w+ -->).*?<!-- jobcard end -->", re.DOTALL)


@dataclass(frozen=True)
class Checkpoint:
    """What a card tells a ledger that has forgotten the issue."""

    round: int
    ask: str
    reason: Reason


def marked(effect_id: str, text: str, checkpoint: Checkpoint | None = None) -> str:
    state = ""
    if checkpoint:
        # The digest tells an old card from the present one without comparing what people edited.
        state = (
            f" round={checkpoint.round} ask={checkpoint.ask}"
            f" reason={checkpoint.reason} text={digest(text)[:8]}"
        )
    return f"<!-- jobcard {effect_id}{state} -->\n{text}"


def marker_of(body: str) -> str | None:
    match = _MARKER.match(body)
    return match[0] if match else None


def effect_of(body: str) -> str | None:
    match = _MARKER.match(body)
    return match["effect"] if match else None


def checkpoint_of(body: str) -> Checkpoint | None:
    match = _MARKER.match(body)
    if not match or match["reason"] not in REASONS:
        return None
    return Checkpoint(int(match["round"]), match["ask"], REASONS[match["reason"]])


def as_evidence(text: str) -> str:
    """The part of a pull request's body that Jobcard keeps up to date."""
    return f"<!-- jobcard evidence {digest(text)[:8]} -->\n\n{text}\n\n<!-- jobcard end -->"


def evidence_marker(body: str) -> str | None:
    match = _EVIDENCE.search(body)
    return match[1] if match else None


def with_evidence(body: str, section: str) -> str:
    return _EVIDENCE.sub(lambda _: section, body, count=1)
