"""How far a pipeline has come, worked out from its attempts alone."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.domain.inputs import Manifest
from bot.domain.lifecycles import AttemptState, Cause
from bot.domain.records import Attempt, Work
from bot.domain.stages import Stage


@dataclass(frozen=True)
class Course:
    # None once all have finished.
    stage: Stage | None
    # The attempt whose artifact the next stage starts from, and that is published in the end.
    latest: Attempt | None
    # Those that finished a stage, in order.
    finished: tuple[Attempt, ...]
    # The review whose findings are being worked on.
    sent_back: Attempt | None


def course_of(work: Work, manifest: Manifest, attempts: Sequence[Attempt]) -> Course:
    stages, place = manifest.stages, 0
    finished: list[Attempt] = []
    sent_back = None
    for attempt in attempts:
        if place == len(stages) or attempt.state is not AttemptState.SUCCESS:
            continue
        stage = stages[place]
        # A change is made anew when its inputs are. What came before it is not paid for twice.
        is_lasting = stage.does not in ("change", "review")
        is_current = (attempt.ask, attempt.input_state_id) == (work.ask, work.input_state_id)
        if attempt.stage != stage.name or not (is_current or is_lasting):
            continue
        turns = sum(each.stage == stage.name for each in finished)
        finished.append(attempt)
        place += 1
        if stage.does == "review" and manifest.change_stage:
            sent_back = (
                attempt if attempt.answer["send_back"] and turns < stage.send_backs else None
            )
            place = stages.index(manifest.change_stage) if sent_back else place
    latest = next((each for each in reversed(finished) if each.artifact_version), None)
    return Course(
        stages[place] if place < len(stages) else None, latest, tuple(finished), sent_back
    )


def inherited_tests(attempts: Sequence[Attempt]) -> list[str]:
    """The files that reproduce the issue. No later stage may alter them."""
    return [
        path for each in attempts if each.cause is Cause.REPRODUCED for path in each.answer["tests"]
    ]
