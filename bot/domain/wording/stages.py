"""What people are shown of the stages that read, reproduce and review."""

from collections.abc import Mapping, Sequence
from typing import Any

from bot.domain.foreign_text import block, defuse, head, prose, span
from bot.domain.lifecycles import Cause
from bot.domain.records import Attempt, Work

_SHOWN_CHARACTERS = 6_000
_LISTED_TESTS = 10


def result(attempt: Attempt) -> str:
    answer = attempt.answer
    if attempt.cause is Cause.REPRODUCED:
        tests = ", ".join(defuse(span(path)) for path in answer["tests"][:_LISTED_TESTS])
        return f"**Reproduced.** Jobcard saw {tests} fail on the base."
    if "risk" in answer:
        return f"**Review:** {answer['risk']} risk. Findings: {len(answer['findings'])}."
    heading = f"**{attempt.stage.capitalize()}**" + (
        f": {answer['category']}" if "category" in answer else ""
    )
    parts = [heading, prose(answer["summary"])]
    if duplicates := answer.get("duplicates"):
        parts.append("It may be a duplicate of " + ", ".join(f"#{n}" for n in duplicates) + ".")
    return "\n\n".join(parts)


def results(attempts: Sequence[Attempt]) -> list[str]:
    causes = (Cause.ANSWERED, Cause.REPRODUCED, Cause.NEEDS_INFORMATION)
    latest = {each.stage: each for each in attempts if each.cause in causes}
    room = 2 * _SHOWN_CHARACTERS // max(len(latest), 2)
    return [head(result(each), room) for each in latest.values()]


def review(answer: Mapping[str, Any], commit: str) -> str:
    findings = [
        f"- {_place(each)}{prose(' '.join(each['text'].split()))}" for each in answer["findings"]
    ]
    parts = [
        f"**Risk: {answer['risk']}**",
        prose(answer["summary"]),
        "\n".join(findings),
        f"<sub>An agent's reading of `{commit[:7]}`. It is not a check, and not an approval.</sub>",
    ]
    return "\n\n".join(filter(None, parts))


def _place(finding: Mapping[str, Any]) -> str:
    line = f":{finding['line']}" if finding["line"] else ""
    return f"{defuse(span(finding['path'] + line))}: " if finding["path"] else ""


def last_review(attempts: Sequence[Attempt]) -> str:
    """For the pull request's body."""
    commit, text = "", ""
    for attempt in attempts:
        if attempt.cause is Cause.ACCEPTED:
            commit = attempt.artifact_version or ""
        elif attempt.cause is Cause.ANSWERED and "risk" in attempt.answer:
            is_open = attempt.answer["send_back"]
            heading = "A second agent's review" + (
                ", which it still wants addressed" if is_open else ""
            )
            text = f"## {heading}\n\n{review(attempt.answer, commit)}"
    return text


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
