"""How the pages put times, money, states and other people's text."""

import json
from collections.abc import Callable
from datetime import UTC, datetime

from markdown_it import MarkdownIt
from markupsafe import Markup

from bot.domain.audit.maps import moment
from bot.domain.foreign_text import one_line, visible
from bot.domain.lifecycles import AttemptState, EffectState, Reason, Verdict, WorkState
from bot.domain.observations import Outcome
from bot.domain.records import NO_AGENT
from bot.domain.wording import stages
from bot.domain.wording.amounts import dollars, duration
from bot.domain.wording.reasons import WORDING, wording_for

# Only what the card's sentences use: no HTML, link or image can come of them.
_MARKDOWN = MarkdownIt("zero").enable(["backticks", "emphasis", "escape", "fence", "list"])
_JOINER = "\N{WORD JOINER}"
_NOT_PEOPLE = ("Jobcard", "CI", "Nobody")
_TONES: dict[str, str] = {
    state: tone
    for tone, states in {
        "good": (
            *(WorkState.COMPLETED, AttemptState.SUCCESS),
            *(EffectState.COMMITTED, Verdict.PASS, Outcome.PASSED),
        ),
        "bad": (WorkState.FAILED, AttemptState.FLAWED, Verdict.FAIL, Outcome.FAILED),
        "warn": (
            *(WorkState.BLOCKED, AttemptState.LOST, AttemptState.MANUAL),
            *(EffectState.REFUSED, EffectState.UNKNOWN, Verdict.INDETERMINATE, Outcome.FLAKY),
        ),
        "busy": (WorkState.OWNED, EffectState.SENDING, *(s for s in AttemptState if s.is_live)),
    }.items()
    for state in states
}


def needs_a_person(reason: Reason) -> bool:
    is_theirs = WORDING[reason].owner not in _NOT_PEOPLE or reason.is_resolvable
    return is_theirs and not reason.state.is_terminal


def tone(state: str) -> str:
    """The stylesheet's class for a reason, a state or a verdict."""
    if not isinstance(state, Reason):
        return _TONES.get(state, "plain")
    if state is Reason.REVIEW:
        return "good"
    return "warn" if needs_a_person(state) else tone(state.state)


def _markdown(text: str) -> Markup:
    # The joiners that disarm text on GitHub are not the author's, so they are not spelt out.
    shown = _JOINER.join(map(visible, text.split(_JOINER)))
    return Markup(_MARKDOWN.render(shown).replace(_JOINER, ""))


FILTERS: dict[str, Callable[..., object]] = {
    "agent": lambda name: "no agent" if name == NO_AGENT else one_line(name, 300),
    "clock": lambda at: f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M:%S}",
    "dollars": dollars,
    "duration": duration,
    "json": lambda data: json.dumps(data, indent=2, ensure_ascii=False),
    "line": lambda text, limit=300: one_line(text, limit),
    "markdown": _markdown,
    "moment": moment,
    "results": lambda attempt: "\n\n".join(stages.results([attempt])),
    "spaced": lambda name: str(name).replace("_", " "),
    "tone": tone,
    "visible": visible,
    "wording": lambda work: wording_for(work.reason, work.kind),
}
