"""An audit as plain text for a terminal of 80 columns."""

import re
import textwrap
from collections.abc import Iterable, Iterator

from bot.domain.audit.maps import Facts, Line
from bot.domain.audit.report import Report
from bot.domain.foreign_text import one_line
from bot.domain.invariants import CHECKS
from bot.domain.lifecycles import EffectState

_COLUMNS = 80
_ENTRY_CHARACTERS = 600
# An id or a commit. Its start is enough to follow it through the report.
_HASH = re.compile(r"\b([0-9a-f]{10})[0-9a-f]{22,54}\b")


def as_text(report: Report) -> str:
    sections = {
        "Timeline (UTC)": _history(report),
        "Identity map": _identities(report),
        "Authority map": _authorities(report),
        "Effect contract": _effects(report),
        "Fault injection, on a scratch copy": _trials(report),
        "What the records cannot answer": _unknowns(report),
        "Contracts I1-I11": _violations(report),
    }
    parts = ["\n".join([title, *entries]) for title, entries in sections.items()]
    heading = _entry(f"Audit of {report.issue} ({report.kind}) at {report.audited_at}", 0)
    return "\n\n".join([heading, *parts])


def _entry(text: str, depth: int = 1, label: str = "") -> str:
    """Every word of the report passes through here, so none reaches the terminal as a code."""
    line = one_line(_HASH.sub(r"\1", text), _ENTRY_CHARACTERS)
    first = "  " * depth + label
    rest = " " * len(first) if label else first + "  "
    return textwrap.fill(
        line, _COLUMNS, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    )


def _pairs(facts: Facts, *left_out: str) -> str:
    return ", ".join(
        f"{name}={value}"
        for name, value in facts.items()
        if name not in left_out and value not in (None, "") and value is not False
    )


def _timeline(lines: Iterable[Line], depth: int = 1) -> Iterator[str]:
    day = ""
    for line in lines:
        date, _, time = line.at.removesuffix("Z").partition("T")
        if date != day:
            yield _entry(day := date, depth)
        subject = line.effect_id or (line.attempt_id if line.kind in ("attempt", "refusal") else "")
        detail = f" ({line.detail})" if line.detail else ""
        epoch = f", epoch {line.epoch}" if line.epoch else ""
        text = f"{line.kind} {subject or ''} {line.state}{detail} by {line.actor}{epoch}"
        yield _entry(text, depth, f"{time}  ")


def _history(report: Report) -> Iterator[str]:
    """Nearly every move edits the card. Those edits would bury the rest, unless one went wrong."""
    edits = {
        facts["effect_id"]
        for facts in report.effect_contract["comment_edit"].effects
        if not facts["doubts"] and facts["state"] != EffectState.REFUSED
    }
    shown = [
        line for line in report.timeline if line.kind != "effect" or line.effect_id not in edits
    ]
    yield from _timeline(shown)
    if hidden := len(report.timeline) - len(shown):
        yield _entry(f"Lines on routine edits of the card, which --json shows: {hidden}.")


def _identities(report: Report) -> Iterator[str]:
    for name, records in report.identity_map.items():
        yield _entry(name if records else f"{name}: none")
        for facts in records:
            yield _entry(f"{facts['value']}: {_pairs(facts, 'value')}", 2)


def _authorities(report: Report) -> Iterator[str]:
    found = report.authority_map
    for fact, owner in found.facts.items():
        yield _entry(owner.recorded or "-", label=f"{fact:<20}{owner.authority:<8}")
        for ruling in owner.rulings:
            yield _entry(f"ruled {ruling}", 2)
    holder = f"Only attempt {found.may_write}" if found.may_write else "No attempt"
    yield _entry(f"{holder} may write now. Writes refused so far: {len(found.refused_writes)}.")
    yield from _timeline(found.refused_writes, 2)


def _effects(report: Report) -> Iterator[str]:
    used = {name: kind for name, kind in report.effect_contract.items() if kind.effects}
    for name, kind in used.items():
        yield _entry(f"{name}: {kind.perform}")
        yield _entry(kind.look_up, 2, "look up  ")
        yield _entry(f"{kind.resend}, up to {kind.max_failures} failures", 2, "resend   ")
        for facts in kind.effects:
            yield _entry(f"{facts['effect_id']}: {_pairs(facts, 'effect_id')}", 2)
    if not used:
        yield _entry("No write to GitHub has been intended.")


def _trials(report: Report) -> Iterator[str]:
    for trial in report.fault_injection.trials:
        verdict = "held" if trial.held else "DID NOT HOLD"
        yield _entry(f"{trial.fault}: {', '.join(trial.contracts)} {verdict}")
        for number, step in enumerate(trial.steps, 1):
            yield _entry(step, 2, f"{number}. ")
        yield from _timeline(trial.events, 2)
        yield _entry(_pairs(trial.resulting_state), 2, "result: ")
        for breach in trial.breaches:
            yield _entry(breach, 2, "breach: ")


def _unknowns(report: Report) -> Iterator[str]:
    for unknown in report.unobservable_assumptions:
        yield _entry(f"{unknown.question} {unknown.because}", label="- ")


def _violations(report: Report) -> Iterator[str]:
    for violation in report.violations:
        yield _entry(str(violation))
    if not report.violations:
        yield _entry(f"All {len(CHECKS)} checks pass on these records.")
