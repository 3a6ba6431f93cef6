"""A mistake in the stages is refused with its line, and an agent's answer is checked."""

import re
from types import SimpleNamespace

import pytest

from bot.domain.answers import MalformedAnswerError, checked
from bot.domain.config_reading import parse_config
from bot.domain.lifecycles import Cause
from bot.domain.wording import stages


@pytest.mark.parametrize(
    ("mistake", "problem"),
    [
        ("pipelines:\n  go: [triage, fx]", "pipelines.go: unknown stage 'fx'; the stages are"),
        ("pipelines:\n  go: [fix, triage]", "pipelines.go: the order must be"),
        ("pipelines:\n  go: [fix, fix]", "pipelines.go: it has a stage twice"),
        ("pipelines:\n  go: []", "pipelines.go: it needs from 1 to 10 stages"),
        ("pipelines:\n  go: review", "pipelines.go: a review needs a change before it"),
        (
            "pipelines:\n  go: [reproduce, fix]",
            "pipelines.go: to reproduce, Jobcard needs 'verify'",
        ),
        ("pipelines:\n  jobcard:review: fix", "pipelines.jobcard:review: that label is for pull"),
        ("stages:\n  plan: {does: comment}", "stages.plan: a new stage needs 'does' and"),
        ("stages:\n  plan: {does: merge}", "stages.plan.does: Input should be 'triage'"),
        ("stages:\n  fix: {does: review}", "stages.fix: what a built-in stage does cannot change"),
        (
            "stages:\n  fix: {instruction: Go.}",
            "unknown key 'stages.fix.instruction'; did you mean",
        ),
        ("stages:\n  fix: {send_backs: 2}", "stages.fix: only a review has 'send_backs'"),
        ("stages:\n  triage: {may_write: docs}", "stages.triage: it writes nothing"),
        ("stages:\n  review: {send_backs: 6}", "stages.review.send_backs: Input should be less"),
        ("stages:\n  My Plan: {does: comment}", "stages.My Plan: String should match"),
        ("triage:\n  labels: [bug, JobCard]", "triage.labels: 'JobCard' starts work"),
        ("triage:\n  labels: jobcard:backport:1.x", "triage.labels: 'jobcard:backport:1.x' starts"),
    ],
)
def test_a_mistake_gets_its_line(mistake, problem):
    broken = parse_config(f"approval: always\n{mistake}\n".encode())

    assert broken.problem.startswith(f"line 3: {problem}")


def test_by_default_the_label_runs_the_fix_alone():
    assert [stage.name for stage in parse_config(b"").pipeline("jobcard")] == ["fix"]


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        ("Looks good.", "answer: "),
        ({"risk": "none", "summary": "Fine."}, "answer.risk: "),
        ({"risk": "low", "summary": " "}, "answer.summary: "),
        ({"risk": "low", "summary": "Fine.", "approve": True}, "answer.approve: "),
        ({"risk": "low", "summary": "Fine.", "send_back": "no"}, "answer.send_back: "),
        ({"risk": "low", "summary": "Fine.", "findings": [{"text": "x"}] * 16}, "answer.findings"),
    ],
)
def test_a_malformed_review_is_refused_with_the_field_at_fault(answer, fault):
    with pytest.raises(MalformedAnswerError, match=fault):
        checked("review", answer, (), ())


def test_the_longest_reviews_fit_a_card_and_are_never_cut_inside_a_code_span():
    finding = {"path": "<img src=x>" * 30, "line": 1, "text": "*" * 900}
    answer = {"risk": "high", "summary": "*" * 9_000, "findings": [finding] * 15}
    attempts = [
        SimpleNamespace(
            stage=f"r{n}", cause=Cause.ANSWERED, answer=checked("review", answer, (), ())
        )
        for n in range(9)
    ]

    for count in (1, 2, 9):
        on_card = "\n".join(stages.results(attempts[:count]))
        for text in (on_card, stages.last_review(attempts[:count])):
            assert len(text) < 20_000
            assert text.count(" more.") == count
            assert "<img" not in re.sub("`[^`\n]*`", "", text)
