"""The card's text: three lines for everyone, and the detail folded away."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count

from bot.domain import kinds
from bot.domain.budget import Amount, Cap
from bot.domain.course import course_of
from bot.domain.evidence import Evidence
from bot.domain.foreign_text import block, defuse, head, span, tail, visible
from bot.domain.inputs import Manifest, Purpose
from bot.domain.lifecycles import AttemptState, Cause, Reason, WorkState
from bot.domain.records import NO_AGENT, Attempt, Preview, Work
from bot.domain.secrets import redact
from bot.domain.wording import stages
from bot.domain.wording.amounts import counted, dollars
from bot.domain.wording.pull_requests import evidence_table, folded
from bot.domain.wording.reasons import wording_for

# Together these keep the card under GitHub's 65,536 characters.
DIFF_CHARACTERS = 36_000
_OUTPUT_CHARACTERS = 3_000
_CLAIM_CHARACTERS = 1_500
_LISTED_ATTEMPTS = 10
_LISTED_PATHS = 40
_LISTED_CHECKS = 8
_EXACT_PLACES = 3
_UNCHANGED_OR_REMOVED = re.compile(r"(?:^[- ].*\n?)+", re.MULTILINE)

_OCCASIONS = {
    Purpose.REPAIR: "CI failed, so the change is being repaired. ",
    Purpose.REVIEW: "A reviewer asked for changes. ",
    Purpose.REFRESH: "The base is being merged into the branch. ",
    Purpose.ADOPT: "The branch is being verified as it stands, with no agent. ",
}
_OUTCOMES = {
    AttemptState.SUCCESS: "accepted",
    AttemptState.FLAWED: "rejected",
    AttemptState.MANUAL: "left to a person",
    AttemptState.BLOCKED: "no result",
    AttemptState.LOST: "interrupted",
    AttemptState.SUPERSEDED: "interrupted",
}


@dataclass(frozen=True)
class Facts:
    work: Work
    issue: str
    manifest: Manifest | None
    attempts: Sequence[Attempt]
    attempts_used: int
    attempts_allowed: int
    evidence: Evidence | None
    preview: Preview | None
    queue_place: int
    spent: Amount
    cap: Cap | None
    is_paused: bool = False


def summary(facts: Facts) -> str:
    work, fields = facts.work, _fields(facts)
    wording = wording_for(work.reason, work.kind)
    action = stages.addressed(wording.action.format_map(fields), work.kind)
    return (
        f"### {wording.icon} {_subject(facts.work)}{wording.headline}\n\n"
        f"{_occasion(facts)}{wording.why.format_map(fields)}\n\n"
        f"**Next:** {wording.owner} {action}"
    )


def card(facts: Facts) -> str:
    work = facts.work
    parts = [summary(facts), *stages.results(facts.attempts, facts.manifest)]
    if work.reason is Reason.APPROVAL and facts.preview:
        named = facts.issue if work.kind == kinds.FIX else f"{facts.issue} --kind {work.kind}"
        parts.append(_diff(facts.preview, named, DIFF_CHARACTERS - sum(map(len, parts[1:]))))
    ended = [each for each in facts.attempts if each.cause]
    if ended and ended[-1].refused_hosts:
        hosts = _listed([span(host, 80) for host in ended[-1].refused_hosts], _LISTED_CHECKS)
        parts.append(
            f"The sandbox was refused access to {hosts}. "
            "A maintainer can list public hosts under `hosts` in `.github/jobcard.yml`."
        )
    if facts.evidence and ended and ended[-1].cause in (Cause.ACCEPTED, Cause.ANSWERED):
        parts.append(folded("Evidence", evidence_table(_commit(facts), facts.evidence)))
    if history := _history(ended):
        parts.append(folded("Attempts", history))
    if notes := _notes(facts):
        parts.append(folded("Notes", notes))
    footer = [f"Since {_moment(work.since)}", f"work `{work.work_id[:12]}`", "`/jobcard help`"]
    if facts.spent.tokens:
        footer.insert(1, spend(facts))
    parts.append(f"<sub>{' · '.join(footer)}</sub>")
    return "\n\n".join(parts)


def _subject(work: Work) -> str:
    """Tells this card from those of other work beside it."""
    if target := kinds.backport_target(work.kind):
        return f"Backport to {span(target)}: "
    named = {kinds.FIX: "", kinds.TRIAGE: "Triage: ", kinds.REVIEW: "Review: "}
    return named.get(work.kind, f"{span(work.label)}: ")


def _commit(facts: Facts) -> str:
    current = (a for a in reversed(facts.attempts) if a.input_state_id == facts.work.input_state_id)
    latest = next(filter(None, (attempt.artifact_version for attempt in current)), None)
    reviewed = facts.manifest.reviews if facts.manifest else None
    return latest or facts.work.head or reviewed or ""


def _occasion(facts: Facts) -> str:
    """Why there is more work, when there is."""
    manifest, state = facts.manifest, facts.work.state
    if facts.is_paused and state is WorkState.ELIGIBLE:
        return "Jobcard is paused here, and starts nothing until it is resumed. "
    if manifest is None or state not in (WorkState.ELIGIBLE, WorkState.OWNED):
        return ""
    if manifest.replays:
        return "Newer commits came in, so the change is carried onto them. "
    if len(manifest.stages) > 1 and (
        stage := course_of(facts.work, manifest, facts.attempts).stage
    ):
        return f"Stage {manifest.stages.index(stage) + 1} of {len(manifest.stages)}, {stage.name}. "
    return _OCCASIONS.get(manifest.purpose, "")


def _fields(facts: Facts) -> dict[str, object]:
    work, manifest = facts.work, facts.manifest
    commit = _commit(facts)
    checks = _listed([span(name, 100) for name in work.detail.splitlines()], _LISTED_CHECKS)
    verified = "Jobcard's `verify` commands" if manifest and manifest.config.verify else ""
    attempt = f"attempt {facts.attempts_used + 1} of {facts.attempts_allowed}"
    is_always = manifest is not None and manifest.config.approval == "always"
    return {
        "attempt": attempt,
        "working": "It is being checked out."
        if manifest and manifest.adopts
        else f"The agent is on {attempt}, in a sandbox.",
        "branch": f"`{work.branch}`",
        "checks": checks or "CI",
        "commit": f"`{commit[:7]}`",
        "sha": commit,
        "detail": span(work.detail, 300),
        "left": f" Pull request #{work.pull_request} is left as it is."
        if work.pull_request
        else "",
        "lines": block(head(visible(redact(work.detail)), _OUTPUT_CHARACTERS)),
        "own_words": work.detail,
        "passed": " and ".join(filter(None, (verified, checks))),
        "quoted": block(defuse(head(work.detail, _OUTPUT_CHARACTERS))),
        "resumes": _moment(work.not_before),
        "spend": spend(facts),
        "place": _place(facts.queue_place),
        "pull_request": f"#{work.pull_request}",
        "why_approval": "this repository asks for approval every time"
        if is_always
        else "part of the task was written by someone without write access",
    }


def _place(place: int) -> str:
    """Far from the front it is rounded, so that the card is not edited for every move."""
    if place <= _EXACT_PLACES:
        return f"number {place}"
    steps = (digit * 10**power for power in count(1) for digit in (1, 2, 5))
    return f"among the first {next(step for step in steps if step >= place):,}"


def _moment(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%d %H:%M UTC")


def spend(facts: Facts) -> str:
    spent, cap = facts.spent, facts.cap
    tokens = f"{spent.tokens:,}" + (f" of {cap.tokens:,}" if cap and cap.tokens else "") + " tokens"
    if spent.tokens and not spent.micro_usd:
        return f"{tokens}, at no known price"
    # In code, because GitHub sets what stands between two dollar signs as mathematics.
    money = dollars(spent.micro_usd) + (f" of {dollars(cap.micro_usd)}" if cap else "")
    return f"`{money}` and {tokens}"


def _listed(items: Sequence[str], most: int) -> str:
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


def _diff(preview: Preview, issue: str, room: int) -> str:
    # Added lines have passed the gate. Redacting them could hide code from whoever approves it.
    diff = visible(_UNCHANGED_OR_REMOVED.sub(lambda lines: redact(lines[0]), preview.diff))
    files = _listed([span(path, 100) for path in preview.paths], _LISTED_PATHS)
    text = f"Files: {files}\n\n{block(head(diff.rstrip(), room), 'diff')}"
    title = f"Diff of {counted(len(preview.paths), 'file')}"
    parts = []
    if not preview.diff_is_whole or len(diff) > room:
        parts.append(
            "**The diff is too long to show in full.** "
            f"The operator can print it with `jobcard diff {issue}`."
        )
    if "\nBinary files " in diff:
        parts.append("**It changes binary files, whose contents the diff does not show.**")
    return "\n\n".join([*parts, folded(title, text)])


def _history(ended: Sequence[Attempt]) -> str:
    if not ended:
        return ""
    lines = []
    for attempt in ended[-_LISTED_ATTEMPTS:]:
        commit = f" `{attempt.artifact_version[:7]}`" if attempt.artifact_version else ""
        why = f": {span(defuse(attempt.summary))}" if attempt.summary else ""
        is_needless = attempt.cause is Cause.NO_CHANGE and attempt.agent == NO_AGENT
        outcome = "not needed" if is_needless else _OUTCOMES[attempt.state]
        lines.append(f"- Run {attempt.number}{commit}, {outcome}{why}")
    parts = ["\n".join(lines)]
    if noisy := next((each for each in reversed(ended) if each.output), None):
        output = block(tail(noisy.output, _OUTPUT_CHARACTERS))
        parts.append(f"Output of run {noisy.number}:\n\n{output}")
    if claim := ended[-1].claim:
        words = block(defuse(tail(claim, _CLAIM_CHARACTERS)))
        parts.append(f"The agent's last words, which are not evidence:\n\n{words}")
    return "\n\n".join(parts)


def _notes(facts: Facts) -> str:
    manifest = facts.manifest
    told = {note: None for each in facts.attempts[-_LISTED_ATTEMPTS:] for note in each.notes}
    notes = [f"- {span(note, 400)}" for note in list(told)[:_LISTED_CHECKS]]
    if manifest and manifest.task.is_partial:
        notes.append(
            "- The agent was not given all of this thread: it gets the latest comments only, "
            "and nothing that someone without write access wrote after the label was added."
            + " The reporter's answers to triage are the exception."
            * bool(manifest.task.answers)
        )
    return "\n".join(notes)
