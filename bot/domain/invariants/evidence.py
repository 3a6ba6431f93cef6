"""Checks that only verified artifacts ship, and that only real failures count against one."""

from collections.abc import Iterator

from bot.domain.dossier import Dossier
from bot.domain.effects import MarkReady, PostCheck, Push
from bot.domain.evidence import POLICY, PROOF, REPRODUCE, VERIFY
from bot.domain.inputs import Manifest
from bot.domain.invariants.effects import publications
from bot.domain.lifecycles import AttemptState, Cause, EffectState, Reason, Verdict
from bot.domain.records import Attempt, Verification


def _subject(record: Attempt | Verification) -> tuple[str | None, str]:
    return record.artifact_version, record.input_state_id


def verdicts_name_what_their_attempt_made(dossier: Dossier) -> Iterator[str]:
    for attempt in dossier.attempts:
        for each in dossier.verdicts_of(attempt):
            if _subject(each) != _subject(attempt):
                yield f"verification {each.verification_id} is not of what its attempt made"


def artifacts_have_the_parents_that_their_inputs_name(dossier: Dossier) -> Iterator[str]:
    for attempt in dossier.attempts:
        manifest = dossier.manifests[attempt.input_state_id]
        artifact = dossier.artifact(attempt.work_id, attempt.artifact_version or "")
        if artifact is None or manifest.adopts:
            continue
        parents, named = (artifact.base, artifact.merged), (manifest.commit, manifest.merges)
        if parents != named:
            yield f"{artifact.commit} is built on {_both(parents)}, and not on {_both(named)}"


def _both(parents: tuple[str, str | None]) -> str:
    return " and ".join(filter(None, parents))


def _must_pass(cause: Cause | None, manifest: Manifest) -> list[str]:
    if cause is Cause.REPRODUCED:
        return [POLICY, REPRODUCE]
    config = manifest.config
    needs = {POLICY: not manifest.adopts, VERIFY: config.verify, PROOF: config.proof.required}
    return [name for name, is_needed in needs.items() if is_needed and cause is Cause.ACCEPTED]


def success_rests_on_passing_verdicts(dossier: Dossier) -> Iterator[str]:
    # An attempt that resumes a candidate inherits the gate's verdict on it.
    latest: dict[tuple[str, str | None, str], Verdict] = {}
    for attempt in dossier.attempts:
        latest |= {(e.verifier, *_subject(e)): e.verdict for e in dossier.verdicts_of(attempt)}
        for verifier in _must_pass(attempt.cause, dossier.manifests[attempt.input_state_id]):
            if latest.get((verifier, *_subject(attempt))) is not Verdict.PASS:
                yield f"attempt {attempt.attempt_id} succeeded with no pass from {verifier}"


def only_accepted_artifacts_are_published(dossier: Dossier) -> Iterator[str]:
    commits: dict[str | None, str | None] = {
        attempt.attempt_id: attempt.artifact_version for attempt in dossier.attempts
    }
    accepted: dict[tuple[str | None, str | None], str | None] = {}
    inputs: dict[str | None, str | None] = {}
    for event, effect in publications(dossier, "attempt", "work"):
        # A send is logged with its intent's input state, which the work may have left since.
        if event.state != EffectState.SENDING:
            inputs[event.work_id] = event.input_state_id
        if effect is None:
            if (event.kind, event.detail) == ("attempt", Cause.ACCEPTED):
                accepted[event.work_id, event.input_state_id] = commits.get(event.attempt_id)
            continue
        commit, request = accepted.get((effect.work_id, inputs.get(effect.work_id))), effect.request
        is_other = isinstance(request, Push | PostCheck | MarkReady) and request.commit != commit
        if commit is None or is_other:
            yield f"{effect.kind} {effect.effect_id} became {event.state} for nothing accepted"


def pushes_have_their_approval(dossier: Dossier) -> Iterator[str]:
    approved = set()
    for event, effect in publications(dossier, "approval"):
        if effect is None:
            approved.add((event.work_id, event.detail))
        elif isinstance(push := effect.request, Push):
            manifest = dossier.manifests.get(event.input_state_id or "")
            is_approved = (effect.work_id, push.commit) in approved
            if manifest and manifest.needs_approval and not is_approved:
                yield f"the push of {push.commit} became {event.state} with no approval"


def only_a_failing_verdict_blames_the_code(dossier: Dossier) -> Iterator[str]:
    for attempt in dossier.attempts:
        # A proof that is not required only informs, whichever way it goes.
        needs_proof = dossier.manifests[attempt.input_state_id].config.proof.required
        verdicts = {
            each.verdict
            for each in dossier.verdicts_of(attempt)
            if needs_proof or each.verifier != PROOF
        }
        if attempt.state is AttemptState.FLAWED and Verdict.INDETERMINATE in verdicts:
            yield f"attempt {attempt.attempt_id} is flawed on an indeterminate verdict"
        elif (
            attempt.cause in (Cause.VERIFY_FAILED, Cause.OUTDATED) and Verdict.FAIL not in verdicts
        ):
            yield f"attempt {attempt.attempt_id} failed verification with no failing verdict"


def only_rejections_exhaust_the_budget(dossier: Dossier) -> Iterator[str]:
    for work in dossier.works:
        # A round that was recalled from its card has no attempts on record.
        for last in dossier.attempts_at(work)[-1:]:
            is_exhausted = work.reason in (Reason.ATTEMPTS_EXHAUSTED, Reason.NO_ANSWER)
            if is_exhausted and last.state is not AttemptState.FLAWED:
                yield f"round {work.round} ran out of attempts on one that is {last.state}"


def candidates_are_stored(dossier: Dossier) -> Iterator[str]:
    for attempt in dossier.attempts:
        commit = attempt.artifact_version
        if commit and dossier.artifact(attempt.work_id, commit) is None:
            yield f"attempt {attempt.attempt_id} made {commit}, which the ledger does not hold"


def a_stored_candidate_is_not_paid_for_twice(dossier: Dossier) -> Iterator[str]:
    executed = {e.attempt_id for e in dossier.events("attempt") if e.state == "executing"}
    for work in dossier.works:
        unjudged: Attempt | None = None
        for attempt in dossier.attempts_at(work):
            if unjudged and unjudged.input_state_id != attempt.input_state_id:
                unjudged = None
            if unjudged and attempt.attempt_id in executed:
                yield f"attempt {attempt.attempt_id} ran while {unjudged.artifact_version} waited"
            if not _was_interrupted(attempt):
                unjudged = None
            elif attempt.artifact_version:
                unjudged = attempt


def _was_interrupted(attempt: Attempt) -> bool:
    is_replaced = attempt.state in (AttemptState.LOST, AttemptState.SUPERSEDED)
    return is_replaced or attempt.cause in (Cause.INFRASTRUCTURE, Cause.THROTTLED)
