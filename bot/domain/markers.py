"""The hidden first line by which Jobcard knows its own comments. It is stored data."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from bot.domain.commands import MIN_SHA_LENGTH
from bot.domain.identities import digest
from bot.domain.lifecycles import REASONS, Reason

_LISTED_COMMITS = 10
_MARKER = re.compile(
    r"<!-- jobcard (?P<effect>[0-9a-f]{32})"
    r"(?: round=(?P<round>\d{1,6}) ask=(?P<ask>[\w-]+) reason=(?P<reason>\w+)"
    r"(?: accepted=(?P<accepted>[0-9a-f,]+))? text=\w+)? -->"
)
_EVIDENCE = re.compile(r"(<!-- jobcard evidence \w+ -->).*?<!-- jobcard end -->", re.DOTALL)


@dataclass(frozen=True)
class Checkpoint:
    """What a card tells a ledger that has forgotten the issue."""

    round: int
    ask: str
    reason: Reason


def marked(
    effect_id: str, text: str, checkpoint: Checkpoint | None = None, accepted: Sequence[str] = ()
) -> str:
    """`accepted`: the commits of a card's work that a maintainer might approve, oldest first."""
    state = ""
    if checkpoint:
        commits = ",".join(commit[:MIN_SHA_LENGTH] for commit in accepted[-_LISTED_COMMITS:])
        # The digest tells an old card from the present one without comparing what people edited.
        state = (
            f" round={checkpoint.round} ask={checkpoint.ask} reason={checkpoint.reason}"
            f"{commits and f' accepted={commits}'} text={digest(text)[:8]}"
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


def lists_commit(body: str, typed: str) -> bool:
    match = _MARKER.match(body)
    commits = match["accepted"].split(",") if match and match["accepted"] else []
    return typed[:MIN_SHA_LENGTH].lower() in commits


def as_evidence(text: str) -> str:
    """The part of a pull request's body that Jobcard keeps up to date."""
    return f"<!-- jobcard evidence {digest(text)[:8]} -->\n\n{text}\n\n<!-- jobcard end -->"


def evidence_marker(body: str) -> str | None:
    match = _EVIDENCE.search(body)
    return match[1] if match else None


def with_evidence(body: str, section: str) -> str:
    return _EVIDENCE.sub(lambda _: section, body, count=1)
