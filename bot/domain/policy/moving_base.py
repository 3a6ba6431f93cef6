"""Keeps a change on top of a base, or a branch, that others keep adding to."""

from bot.domain.effects import Effect
from bot.domain.inputs import Carry, Purpose
from bot.domain.lifecycles import EffectState, Reason
from bot.domain.policy.follow_ups import carry, follow_up
from bot.domain.policy.plan import Plan
from bot.domain.policy.scene import Scene

# Past these, a busy repository gets the change on the base that it was last verified on.
MAX_REPLAYS = 2
MAX_REFRESHES = 5


def is_carried_further(plan: Plan, scene: Scene, commit: str) -> bool:
    """For an accepted commit: whether it must be moved before, or instead of, being pushed."""
    assert plan.manifest
    manifest, head = plan.manifest, plan.work.head
    change = manifest.carries if manifest.merges else Carry(commit, manifest.commit)
    push = plan.effect("push", commit)
    if head == commit:
        if is_owed := manifest.carries_after_merging:
            carry(plan, scene, change)
        return is_owed
    if push and push.is_in_flight:
        return False
    if head and head != manifest.commit:
        # Whoever moved the branch may have made the merge that the change was waiting for.
        is_merged = change and manifest.merges and scene.seen.contains(head, manifest.merges)
        carry(plan, scene, change, None if is_merged else manifest.merges)
    elif _is_refused_over_workflows(push) and _lacks_the_base(plan, scene):
        carry(plan, scene, change, scene.base_head if head else None)
    elif head is None and push is None and _may_replay(plan, scene, commit):
        carry(plan, scene, change)
    else:
        return False
    return True


def _may_replay(plan: Plan, scene: Scene, commit: str) -> bool:
    assert plan.manifest
    # A maintainer who is reading one commit would have to start again on another.
    is_shown = plan.work.reason is Reason.APPROVAL or plan.work.approved_commit == commit
    has_turns = plan.manifest.replays < MAX_REPLAYS
    return has_turns and not is_shown and _lacks_the_base(plan, scene)


def _is_refused_over_workflows(push: Effect | None) -> bool:
    """The gate lets no change to a workflow through, so this is about the base's."""
    return bool(push and push.state is EffectState.REFUSED and "`workflows`" in push.reply)


def _lacks_the_base(plan: Plan, scene: Scene) -> bool:
    assert plan.manifest
    base, manifest = scene.base_head, plan.manifest
    return base is not None and not scene.seen.contains(manifest.merges or manifest.commit, base)


def conflict_is_gone(plan: Plan, scene: Scene) -> bool:
    """The base has moved on from the commit that could not be merged, and none is needed now."""
    manifest, pull_request = plan.manifest, scene.pull_request(plan.work.round)
    if plan.work.reason is not Reason.CONFLICT or not manifest or not pull_request:
        return False
    is_clean = pull_request.is_mergeable is True and not pull_request.is_behind
    return is_clean and manifest.merges != scene.base_head


def refresh(plan: Plan, scene: Scene, *, has_conflict: bool = False) -> bool:
    """Merge the base into the branch. False when that is done already, or was too often."""
    work, base = plan.work, scene.base_head
    assert work.head
    is_allowed = has_conflict or work.refreshes < MAX_REFRESHES
    if base is None or not is_allowed or scene.seen.contains(work.head, base):
        return False
    if follow_up(plan, scene, Purpose.REFRESH, merges=base) and not has_conflict:
        plan.update(refreshes=work.refreshes + 1)
    return True
