"""From a pull request with a verified head to one that is ready for review, and stays so."""

from bot.domain.checks import overall
from bot.domain.effects import MarkReady, Receipt
from bot.domain.lifecycles import EffectState, Reason
from bot.domain.observations import Outcome, PullRequest
from bot.domain.policy.awaiting import POLL_SECONDS, await_effect
from bot.domain.policy.ci import log_verdict, mend, names_with
from bot.domain.policy.ci_results import read_results, required_checks
from bot.domain.policy.evidence_section import keep_evidence
from bot.domain.policy.moving_base import refresh
from bot.domain.policy.plan import Plan
from bot.domain.policy.reporter import awaits_the_reporter
from bot.domain.policy.scene import Scene


def follow_pull_request(plan: Plan, scene: Scene, pull_request: PullRequest, commit: str) -> None:
    manifest = plan.manifest
    assert manifest
    results = read_results(scene, manifest, commit)
    is_open_ended = required_checks(scene, manifest) is None
    verdict = overall(results)
    if verdict is Outcome.SKIPPED and is_open_ended and _has_ci(scene, manifest.base):
        verdict = Outcome.NEVER_STARTED
    is_early = verdict is Outcome.NEVER_STARTED and _is_before(
        plan, plan.rules.checks_start_seconds
    )
    is_settled = verdict is not Outcome.PENDING and not is_early
    if is_settled:
        log_verdict(plan, commit, verdict)
    if is_settled or commit not in pull_request.body:
        keep_evidence(plan, pull_request, commit, results if is_settled else ())
    # Workflows do not start on a conflict, so the checks that did pass may not be all.
    if pull_request.is_mergeable is False:
        if not refresh(plan, scene, has_conflict=True):
            _await_mergeability(plan)
    elif verdict is Outcome.NEVER_STARTED:
        plan.move(
            Reason.CHECKS if is_early else Reason.CHECKS_MISSING, names_with(results, verdict)
        )
    elif verdict is Outcome.SKIPPED and not manifest.config.verify:
        plan.move(Reason.UNVERIFIED)
    elif not verdict.is_green and verdict is not Outcome.SKIPPED:
        mend(plan, scene, commit, results)
    elif (
        is_open_ended
        and pull_request.is_draft
        and _is_before(plan, plan.rules.checks_grace_seconds)
    ):
        plan.move(Reason.CHECKS)
    else:
        _offer(
            plan, scene, pull_request, commit, names_with(results, Outcome.PASSED, Outcome.FLAKY)
        )


def _offer(plan: Plan, scene: Scene, pull_request: PullRequest, commit: str, passed: str) -> None:
    if _is_mergeability_unknown(plan, pull_request, commit):
        _await_mergeability(plan)
    elif awaits_the_reporter(plan, scene, pull_request, commit):
        plan.move(Reason.CONFIRMATION, commit)
    elif not (pull_request.is_behind and refresh(plan, scene)):
        _make_ready(plan, pull_request, commit, passed)


def _has_ci(scene: Scene, base: str) -> bool:
    return scene.seen.has_workflows(base) or any(not c.is_ours for c in scene.seen.checks(base))


def _is_mergeability_unknown(plan: Plan, pull_request: PullRequest, commit: str) -> bool:
    is_known = pull_request.is_mergeable is not None
    if is_known or plan.work.has_left_draft or plan.effect("ready", commit):
        return False
    return plan.work.reason is not Reason.MERGEABILITY or plan.is_within_lag(plan.work.since)


def _await_mergeability(plan: Plan) -> None:
    plan.move(Reason.MERGEABILITY)
    if plan.is_within_lag(plan.work.since):
        plan.look_again(plan.now + POLL_SECONDS)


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
        await_effect(plan, plan.want(request, commit))
    else:
        plan.defer_to_authority("returned_to_draft")
