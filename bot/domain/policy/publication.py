"""From an accepted artifact to a pull request that is ready for review."""

from bot.domain.checks import CiVerdict, judge_checks
from bot.domain.effects import (
    CHECK_NAME,
    CloseDuplicate,
    Effect,
    MarkReady,
    OpenPullRequest,
    Push,
    Receipt,
)
from bot.domain.evidence import evidence_for
from bot.domain.identities import effect_id
from bot.domain.inputs import Manifest
from bot.domain.lifecycles import EffectState, Reason
from bot.domain.observations import PullRequest, RequiredCheck
from bot.domain.policy.plan import Plan
from bot.domain.policy.scene import Scene
from bot.domain.records import Attempt
from bot.domain.wording import pull_requests

_POLL_SECONDS = 1


def publish(plan: Plan, scene: Scene, attempt: Attempt) -> None:
    manifest, commit, work = plan.manifest, attempt.artifact_version, plan.work
    assert manifest
    assert commit
    evidence = evidence_for(commit, manifest, plan.snapshot.verifications)
    assert evidence.is_sufficient, "only a verdict on this artifact and input state publishes it"
    if work.head != commit:
        if manifest.needs_approval and work.approved_commit != commit:
            plan.move(Reason.APPROVAL, commit)
        else:
            _await(plan, plan.want(Push(work.branch, commit, work.head), commit))
        return
    pull_request = scene.pull_request(work.round)
    if pull_request is None:
        title = pull_requests.title(attempt.title or manifest.task.title)
        body = pull_requests.body(plan.number, attempt, evidence)
        base = scene.repository.default_branch
        _await(plan, plan.want(OpenPullRequest(work.branch, base, title, body)))
        return
    opening = plan.effect("pull_request")
    plan.confirm(opening, Receipt(f"pull request {pull_request.number}", pull_request.number))
    if _evidence_is_posted(plan, scene, commit):
        _follow_checks(plan, scene, manifest, pull_request, commit)
    else:
        _await(plan, plan.want(pull_requests.check_run(attempt, evidence), commit))


def _await(plan: Plan, effect: Effect) -> None:
    if effect.state is EffectState.UNKNOWN or plan.is_spent(effect):
        plan.move(Reason.IN_DOUBT, effect.kind)
    elif effect.state is EffectState.REFUSED and not effect.is_retryable:
        plan.move(Reason.REFUSED_BY_GITHUB, effect.reply)
    elif effect.state is not EffectState.COMMITTED:
        plan.move(Reason.PUBLISHING)
    elif plan.is_within_lag(effect.since):
        plan.move(Reason.PUBLISHING)
        plan.look_again(plan.now + _POLL_SECONDS)
    else:
        # GitHub took it, and still does not show it.
        plan.move(Reason.IN_DOUBT, effect.kind)


def _evidence_is_posted(plan: Plan, scene: Scene, commit: str) -> bool:
    posting = plan.effect("check_run", commit)
    ours = effect_id(plan.work.work_id, "check_run", commit)
    if any(check.is_ours and check.external_id == ours for check in scene.seen.checks(commit)):
        plan.confirm(posting, Receipt("the check run is on the commit"))
        return True
    return posting is not None and posting.state is EffectState.COMMITTED


def _follow_checks(
    plan: Plan, scene: Scene, manifest: Manifest, pull_request: PullRequest, commit: str
) -> None:
    required = _required_checks(scene, manifest, pull_request.base)
    verdict = judge_checks(commit, scene.seen.checks(commit), required)
    if required is None and verdict.outcome == "silent" and _has_ci(scene, manifest):
        verdict = CiVerdict("missing")
    names = "\n".join(verdict.names)
    if verdict.outcome == "failed":
        plan.move(Reason.CHECKS_FAILED, names)
    elif verdict.outcome == "inconclusive":
        plan.move(Reason.CHECKS_INCONCLUSIVE, names)
    elif _has_conflict(plan, pull_request):
        # Workflows do not start on a conflict, so the checks that did pass may not be all.
        plan.move(Reason.CONFLICT)
    elif verdict.outcome == "pending":
        plan.move(Reason.CHECKS, names)
    elif verdict.outcome == "missing":
        is_early = _is_before(plan, plan.rules.checks_start_seconds)
        plan.move(Reason.CHECKS if is_early else Reason.CHECKS_MISSING, names)
    elif verdict.outcome == "silent" and not manifest.config.verify:
        plan.move(Reason.UNVERIFIED)
    elif required is None and _more_checks_may_come(plan, pull_request):
        plan.move(Reason.CHECKS)
    elif _awaits_mergeability(plan, pull_request, commit):
        plan.move(Reason.MERGEABILITY)
        plan.look_again(plan.now + _POLL_SECONDS)
    else:
        _make_ready(plan, pull_request, commit, names)


def _required_checks(scene: Scene, manifest: Manifest, base: str) -> list[RequiredCheck] | None:
    if (named := manifest.config.checks.required) is not None:
        return [RequiredCheck(name) for name in named if name != CHECK_NAME]
    return [need for need in scene.seen.required_checks(base) if need.name != CHECK_NAME] or None


def _has_ci(scene: Scene, manifest: Manifest) -> bool:
    if scene.seen.has_workflows(manifest.commit):
        return True
    return any(not check.is_ours for check in scene.seen.checks(manifest.commit))


def _more_checks_may_come(plan: Plan, pull_request: PullRequest) -> bool:
    return pull_request.is_draft and _is_before(plan, plan.rules.checks_grace_seconds)


def _has_conflict(plan: Plan, pull_request: PullRequest) -> bool:
    # GitHub forgets the answer whenever the base moves.
    if pull_request.is_mergeable is None:
        return plan.work.reason is Reason.CONFLICT
    return not pull_request.is_mergeable


def _awaits_mergeability(plan: Plan, pull_request: PullRequest, commit: str) -> bool:
    is_known = pull_request.is_mergeable is not None
    if is_known or plan.work.has_left_draft or plan.effect("ready", commit):
        return False
    return plan.work.reason is not Reason.MERGEABILITY or plan.is_within_lag(plan.work.since)


def _is_before(plan: Plan, seconds: float) -> bool:
    """Whether CI has had less than this long to see the commit in a pull request."""
    opening = plan.effect("pull_request")
    return plan.is_before(max(plan.work.head_since, opening.since if opening else 0) + seconds)


def _make_ready(plan: Plan, pull_request: PullRequest, commit: str, passed: str) -> None:
    marking = plan.effect("ready", commit)
    if not pull_request.is_draft:
        plan.confirm(marking, Receipt("the pull request is not a draft"))
        plan.move(Reason.REVIEW, passed)
    elif marking and marking.state is EffectState.COMMITTED and plan.is_within_lag(marking.since):
        plan.move(Reason.REVIEW, passed)
    elif not plan.work.has_left_draft and not (marking and marking.state is EffectState.COMMITTED):
        request = MarkReady(pull_request.number, pull_request.node_id, plan.work.branch, commit)
        _await(plan, plan.want(request, commit))
    else:
        plan.defer_to_authority("returned_to_draft")


def close_duplicates(plan: Plan, scene: Scene) -> None:
    """A create that was given up for lost may still land after its replacement."""
    for round_ in range(1, plan.work.round + 1):
        opening = plan.effect("pull_request", owner=scene.work_id(round_))
        if opening is None or not opening.failures:
            continue
        found = scene.seen.pull_requests(scene.branch(round_))
        is_present = round_ == plan.work.round
        if is_present and len(found) > 1:
            plan.update(pull_request=found[0].number)
        # One that landed only after a later round had opened its own is a duplicate too.
        is_overtaken = (
            not is_present and opening.is_retryable and scene.pull_request(plan.work.round)
        )
        for duplicate in found if is_overtaken else found[1:]:
            if duplicate.is_ours and duplicate.state == "open":
                plan.want(CloseDuplicate(duplicate.number), str(duplicate.number))
