"""Joining the queue, which is bounded."""

from bot.domain.admission import head_start
from bot.domain.lifecycles import Reason, WorkState
from bot.domain.policy.plan import Plan
from bot.domain.policy.scene import Scene


def has_room_in_line(plan: Plan) -> bool:
    """Work that has begun is never turned away."""
    crowd, limits = plan.snapshot.crowd, plan.rules.limits
    is_full = crowd.queued >= limits.queue or crowd.queued_here >= limits.repository_queue
    if not is_full or plan.manifest or plan.attempts or plan.work.head:
        return True
    plan.move(Reason.QUEUE_FULL)
    return False


def take_place_in_line(plan: Plan, scene: Scene) -> None:
    if plan.manifest and plan.work.state is WorkState.ELIGIBLE:
        ahead_by = head_start(scene.issue.labels, plan.manifest.config.priority)
        if plan.work.rank != plan.work.since - ahead_by:
            plan.update(rank=plan.work.since - ahead_by)
            plan.look_again(plan.now)  # The place on the card was counted by the old rank.
