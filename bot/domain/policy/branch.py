"""Keeps the ledger's idea of the branch in step with GitHub's."""

from bot.domain.effects import Receipt
from bot.domain.inputs import Purpose
from bot.domain.lifecycles import EffectState, Reason, WorkState
from bot.domain.policy.freezing import inputs_are_frozen
from bot.domain.policy.plan import Plan
from bot.domain.policy.requests import answer_requests
from bot.domain.policy.scene import Scene


def branch_is_as_expected(plan: Plan, scene: Scene) -> bool:
    observed = scene.branch_head(plan.work.round)
    _notice_our_push(plan, scene, observed)
    answer_requests(plan, scene)
    work = plan.work
    if observed == work.head:
        return True
    if work.head is None:
        return _adopt(plan, scene, observed, "branch_found")
    is_older = observed is None or scene.seen.contains(work.head, observed)
    if is_older and plan.is_within_lag(work.head_since):
        return True
    pull_request = scene.pull_request(work.round)
    if observed is None and pull_request:
        # The pull request is about to show as merged or as closed, and that decides.
        plan.look_again(until := plan.now + plan.rules.lag_seconds)
        plan.hold_back_the_agent(until)
    elif observed is None:
        plan.defer_to_authority("branch_deleted")
    elif pull_request and scene.seen.contains(observed, work.head):
        return _build_on(plan, scene, observed)
    elif pull_request and not pull_request.is_draft:
        plan.defer_to_authority("branch_moved_in_review", observed)
    else:
        plan.defer_to_authority("branch_moved", observed)
    return False


def _notice_our_push(plan: Plan, scene: Scene, observed: str | None) -> None:
    commit = plan.attempt.artifact_version if plan.attempt else None
    if not commit or commit == plan.work.head or not (push := plan.effect("push", commit)):
        return
    has_moved = observed is not None and observed != plan.work.head
    is_there = bool(observed and has_moved and scene.seen.contains(observed, commit))
    if is_there:
        plan.confirm(push, Receipt("the branch has the commit"))
    if is_there or push.state is EffectState.COMMITTED:
        plan.update(head=commit, head_since=plan.now)


def _build_on(plan: Plan, scene: Scene, theirs: str) -> bool:
    if not _has_change_to_deliver(plan):
        return _adopt(plan, scene, theirs, "branch_extended")
    # The change is carried onto their commit once it is accepted.
    plan.update(head=theirs, head_since=plan.now)
    plan.defer_to_authority("branch_extended")
    return True


def _has_change_to_deliver(plan: Plan) -> bool:
    """One that a person asked for. Whether a repair or a merge is still needed is seen afresh."""
    manifest, work = plan.manifest, plan.work
    if manifest is None:
        return work.reason is Reason.ASKED
    if manifest.carries_after_merging:
        return True
    is_asked_for = manifest.purpose in (Purpose.TASK, Purpose.REVIEW, Purpose.BACKPORT)
    return is_asked_for and not plan.is_published and work.state is not WorkState.BLOCKED


def _adopt(plan: Plan, scene: Scene, commit: str | None, conflict: str) -> bool:
    plan.thaw()
    plan.update(head=commit, head_since=plan.now, has_place=True)
    plan.defer_to_authority(conflict)
    return inputs_are_frozen(plan, scene, adopts=commit)
