"""Removes the second copy of a write that was given up for lost, and landed after its resend."""

from bot.domain.effects import CloseDuplicate, DeleteDuplicate
from bot.domain.policy.plan import Plan
from bot.domain.policy.scene import Scene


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


def _is_this_works(plan: Plan, scene: Scene, effect_id: str) -> bool:
    """Other kinds of work see to their own. A ledger that was lost has no record of a reply."""
    slots = [
        (f"{prefix}{act.key}", "comment")
        for act in scene.acts
        for prefix in ("", "answer-", "stuck-", "questions-")
    ]
    slots += [(f"answer-{act.key}", "review_reply") for act in scene.review_comments]
    return effect_id in plan.effects or any(scene.comment_effect_id(*s) == effect_id for s in slots)


def delete_duplicates(plan: Plan, scene: Scene) -> None:
    for effect_id, (_first, *later) in scene.own_comments.items():
        for act in later if later and _is_this_works(plan, scene, effect_id) else ():
            removal = DeleteDuplicate(act.act_id, is_inline=act.kind == "annotated")
            plan.want(removal, act.key, owner=scene.thread_owner)
