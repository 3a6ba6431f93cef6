"""Deletes Jobcard's branch once its pull request is merged."""

from bot.domain.effects import DeleteBranch
from bot.domain.lifecycles import EffectState, Reason
from bot.domain.policy.plan import Plan
from bot.domain.policy.scene import Scene


def delete_branch(
    plan: Plan, scene: Scene, request: DeleteBranch, owner: str | None = None, slot: str = ""
) -> None:
    """Not if it has unmerged commits, a person restored it, or a pull request would close."""
    seen, branch = scene.seen, request.branch
    if seen.head(branch) != request.expected or seen.pull_requests_onto(branch):
        return
    acts = (act for each in seen.pull_requests(branch) for act in seen.timeline(each.number))
    if not any(act.kind == "head_ref_restored" and not act.is_ours for act in acts):
        plan.want(request, slot, owner=owner)


def keep_deleting(plan: Plan, scene: Scene) -> None:
    """Work ends once, so the deletion of its branch must be kept on its way from here."""
    for effect in list(plan.effects.values()):
        if isinstance(effect.request, DeleteBranch) and effect.is_retryable:
            delete_branch(plan, scene, effect.request, effect.work_id, effect.slot)
    if plan.latest and plan.work.reason is Reason.MERGED:
        _delete_what_is_left(plan, scene)


def _delete_what_is_left(plan: Plan, scene: Scene) -> None:
    work, deletion = plan.work, plan.effect("branch_deletion")
    # A push that was given up for lost may land after the deletion, and bring the branch back.
    had_doubt = any(each.kind == "push" and each.failures for each in plan.effects.values())
    if deletion and not (had_doubt and deletion.state is EffectState.COMMITTED):
        return
    # A pull request that was merged just after a push can still show its old head.
    merged = scene.pull_request(work.round) if scene.seen.head(work.branch) else None
    if merged and not plan.is_within_lag(merged.closed_at or 0):
        slot = "again" if deletion else ""
        delete_branch(plan, scene, DeleteBranch(work.branch, merged.head), slot=slot)
