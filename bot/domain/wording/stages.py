"""What people are shown of the stages that read, reproduce and review."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from bot.domain import kinds
from bot.domain.foreign_text import block, defuse, head, prose, span
from bot.domain.inputs import Manifest
from bot.domain.lifecycles import Cause
from bot.domain.records import Attempt, Work

# For all stages together. GitHub takes 65,536, and a card may hold a diff too.
_SHOWN_CHARACTERS = 16_000
_SUMMARY_CHARACTERS = 3_000
_LISTED_TESTS = 5
_RESULTS = (Cause.ANSWERED, Cause.REPRODUCED, Cause.NEEDS_INFORMATION)
_PLAIN_COMMAND = re.compile(r"(?<=`/jobcard )(retry|resolve|stop)(?=`)")


def addressed(text: str, kind: str) -> str:
    """With no name, a command may go to other work on the same thread."""
    if kind == kinds.FIX:
        return text
    return _PLAIN_COMMAND.sub(lambda command: f"{command[0]} {kinds.name_of(kind)}", text)


def results(attempts: Sequence[Attempt], manifest: Manifest | None = None) -> list[str]:
    """For the card."""
    if manifest is None or manifest.reviews is None:
        return _sharing_room(_result, _latest(attempts))
    # The review of a person's pull request is posted on the same page.
    return [
        f"**Review** of `{manifest.reviews[:7]}`: {each.answer['risk']} risk."
        for each in attempts
        if each.cause is Cause.ANSWERED and each.input_state_id == manifest.input_state_id
    ][-1:]


def last_review(attempts: Sequence[Attempt]) -> str:
    """For the pull request's body: the last of each stage that reviews."""
    reviews = [each for each in _latest(attempts) if "risk" in each[0].answer]
    return "\n\n".join(_sharing_room(_review_section, reviews))


def _latest(attempts: Sequence[Attempt]) -> list[tuple[Attempt, str]]:
    """Each stage's last result, and the commit that there was by then."""
    commit, latest = "", {}
    for attempt in attempts:
        if attempt.cause is Cause.ACCEPTED:
            commit = attempt.artifact_version or ""
        elif attempt.cause in _RESULTS:
            latest[attempt.stage] = attempt, commit
    return list(latest.values())


def _sharing_room(
    show: Callable[[Attempt, str, int], str], shown: Sequence[tuple[Attempt, str]]
) -> list[str]:
    return [show(*each, _SHOWN_CHARACTERS // len(shown)) for each in shown]


def _result(attempt: Attempt, commit: str, room: int) -> str:
    answer, heading = attempt.answer, f"**{attempt.stage.capitalize()}**"
    if attempt.cause is Cause.REPRODUCED:
        tests = ", ".join(defuse(span(path)) for path in answer["tests"][:_LISTED_TESTS])
        more = " and more" * (len(answer["tests"]) > _LISTED_TESTS)
        return f"**Reproduced.** Jobcard saw {tests}{more} fail on the base."
    if "risk" in answer:
        of = f" of `{commit[:7]}`" if commit else ""
        verdict = f"{heading}{of}: {answer['risk']} risk"
        return "\n\n".join((verdict, *_reading(answer, room)))
    parts = [f"{heading}: {answer['category']}" if "category" in answer else heading]
    parts += _reading(answer, room)
    if duplicates := answer.get("duplicates"):
        parts.append("It may be a duplicate of " + ", ".join(f"#{n}" for n in duplicates) + ".")
    return "\n\n".join(parts)


def _review_section(attempt: Attempt, commit: str, room: int) -> str:
    stage = "" if attempt.stage == kinds.REVIEW else f" ({span(attempt.stage)})"
    is_open = ", which it still wants addressed" * attempt.answer["send_back"]
    return f"## A second agent's review{stage}{is_open}\n\n{review(attempt.answer, commit, room)}"


def review(answer: Mapping[str, Any], commit: str, room: int = 2 * _SHOWN_CHARACTERS) -> str:
    parts = [
        f"**Risk: {answer['risk']}**",
        *_reading(answer, room),
        f"<sub>An agent's reading of `{commit[:7]}`. It is not a check, and not an approval.</sub>",
    ]
    return "\n\n".join(parts)


def _reading(answer: Mapping[str, Any], room: int) -> Iterator[str]:
    """Words are cut before they are escaped, as half a code span would protect nothing."""
    summary = prose(head(answer["summary"], min(room // 3, _SUMMARY_CHARACTERS)))
    yield summary
    room -= len(summary)
    lines = []
    for place, finding in enumerate(findings := answer.get("findings", ())):
        line = f"- {_place(finding)}{prose(' '.join(finding['text'].split()))}"
        if (room := room - len(line)) < 0:
            lines.append(f"- And {len(findings) - place} more.")
            break
        lines.append(line)
    if lines:
        yield "\n".join(lines)


def _place(finding: Mapping[str, Any]) -> str:
    line = f":{finding['line']}" if finding["line"] else ""
    return f"{defuse(span(finding['path'] + line))}: " if finding["path"] else ""


def questions(reporter: str, asked: str) -> str:
    return (
        f"@{reporter}, to go on with this, Jobcard's agent asks:\n\n{block(defuse(asked))}\n\n"
        "Answer in a comment here."
    )


def please_confirm(reporter: str, work: Work) -> str:
    return (
        f"@{reporter}, pull request #{work.pull_request} may fix this. "
        f"If it works for you, comment `/jobcard confirm {work.detail}`."
    )
