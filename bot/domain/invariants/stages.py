"""Checks that each stage ran once, and gave out only what its kind of stage may."""

from collections import Counter
from collections.abc import Iterator

from bot.domain.dossier import Dossier
from bot.domain.effects import AddLabels, PostReview
from bot.domain.invariants.effects import publications
from bot.domain.lifecycles import AttemptState, Cause, EffectState
from bot.domain.records import Attempt
from bot.domain.stages import Stage

_SUCCEEDS_AS = {"change": Cause.ACCEPTED, "reproduce": Cause.REPRODUCED}


def _stage_of(dossier: Dossier, attempt: Attempt) -> Stage | None:
    stages = dossier.manifests[attempt.input_state_id].stages
    return next((each for each in stages if each.name == attempt.stage), None)


def each_stage_gives_only_its_own_result(dossier: Dossier) -> Iterator[str]:
    for attempt in dossier.attempts:
        stage, name = _stage_of(dossier, attempt), f"attempt {attempt.attempt_id}"
        if stage is None:
            yield f"{name} is at the stage {attempt.stage}, which its input state lacks"
        elif stage.is_read_only and attempt.artifact_version:
            yield f"{name} is read-only, and stored {attempt.artifact_version}"
        elif attempt.state is AttemptState.SUCCESS and attempt.cause is not _SUCCEEDS_AS.get(
            stage.does, Cause.ANSWERED
        ):
            yield f"{name} finished the stage {stage.name} as {attempt.cause}"
    for work in dossier.works:
        if not work.branch and any(each.work_id == work.work_id for each in dossier.artifacts):
            yield f"round {work.round} has no branch, and stored an artifact"


def finished_stages_are_not_repeated(dossier: Dossier) -> Iterator[str]:
    for work in dossier.works:
        # A change and its review hold for one ask and input state. Other stages, for the round.
        finished: dict[object, set[str]] = {}
        send_backs: Counter[object] = Counter()
        for attempt in dossier.attempts_at(work):
            if (stage := _stage_of(dossier, attempt)) is None:
                continue
            scope: object = dossier.manifests[attempt.input_state_id].stages
            if stage.does in ("change", "review"):
                scope = attempt.ask, attempt.input_state_id
            done = finished.setdefault(scope, set())
            if stage.name in done:
                yield f"attempt {attempt.attempt_id} repeats the finished stage {stage.name}"
            if attempt.state is not AttemptState.SUCCESS:
                continue
            done.add(stage.name)
            is_sent_back = stage.does == "review" and attempt.answer.get("send_back")
            if is_sent_back and send_backs[scope, stage] < stage.send_backs:
                send_backs[scope, stage] += 1
                done.clear()


def no_stage_is_skipped_on_the_way_to_a_push(dossier: Dossier) -> Iterator[str]:
    stages: dict[str | None, str] = {each.attempt_id: each.stage for each in dossier.attempts}
    finished: dict[str | None, set[str | None]] = {}
    for event, effect in publications(dossier, "attempt"):
        done = finished.setdefault(event.work_id, set())
        if event.state == AttemptState.SUCCESS:
            done.add(stages.get(event.attempt_id))
        elif effect and effect.kind == "push" and event.state == EffectState.INTENDED:
            manifest = dossier.manifests.get(event.input_state_id or "")
            for stage in manifest.stages if manifest else ():
                if stage.name not in done:
                    yield f"push {effect.effect_id} was intended before {stage.name} had finished"


def reviews_and_labels_rest_on_an_answer(dossier: Dossier) -> Iterator[str]:
    reviewed, chosen = set(), set()
    for attempt in dossier.attempts:
        manifest = dossier.manifests[attempt.input_state_id]
        if attempt.cause is Cause.ANSWERED:
            reviewed.add(manifest.reviews)
        if attempt.cause in (Cause.ANSWERED, Cause.NEEDS_INFORMATION):
            chosen |= {*attempt.answer.get("labels", ())} & {*manifest.config.triage.labels}
    for effect in dossier.effects:
        if isinstance(request := effect.request, PostReview) and request.commit not in reviewed:
            yield f"review {effect.effect_id} is of {request.commit}, which no agent read"
        elif isinstance(request, AddLabels) and not chosen.issuperset(request.labels):
            yield f"labels {effect.effect_id} holds one that triage did not choose from its list"
