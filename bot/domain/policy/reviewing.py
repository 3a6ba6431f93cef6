"""Jobcard's review of a person's pull request: one for each head, and never an approval."""

from bot.domain import kinds
from bot.domain.effects import PostReview, Receipt
from bot.domain.lifecycles import EffectState, Reason
from bot.domain.markers import effect_of, marked
from bot.domain.policy.awaiting import await_effect
from bot.domain.policy.plan import Plan
from bot.domain.policy.rounds import start_round
from bot.domain.policy.scene import Scene
from bot.domain.records import Attempt
from bot.domain.wording import stages

# Whoever can push to the pull request can start a round, so there is an end to them.
MAX_ROUNDS = 20
_STOPPED = "stopped-after-"


def _head(plan: Plan, scene: Scene) -> str | None:
    pull_request = scene.seen.pull_request(plan.number)
    return pull_request.head if pull_request and pull_request.state == "open" else None


def _is_reviewed(plan: Plan, scene: Scene, commit: str) -> bool:
    posting = plan.effect("review", commit, scene.thread_owner)
    ours = scene.comment_effect_id(commit, "review")
    if any(act.is_ours and effect_of(act.text) == ours for act in scene.seen.reviews(plan.number)):
        plan.confirm(posting, Receipt("the review is on the pull request"))
        return True
    return posting is not None and posting.state is EffectState.COMMITTED


def _is_still_asked_for(scene: Scene) -> bool:
    """A triager can put the label back, but cannot have the agent paid."""
    if kinds.REVIEW_LABEL not in scene.issue.labels:
        return False
    labellings = [act for act in scene.timeline if act.names_label(kinds.REVIEW_LABEL)]
    return any(act.kind == "labeled" and scene.is_by_writer(act) for act in labellings[-1:])


def stop_between_heads(plan: Plan, scene: Scene) -> bool:
    """Nothing is running, but the next push would start a review."""
    if scene.kind != kinds.REVIEW or not plan.latest or plan.work.reason is not Reason.DONE:
        return False
    plan.decision.handled[_STOPPED + plan.work.work_id] = "obeyed"
    return True


def review_a_new_head(plan: Plan, scene: Scene) -> None:
    work = plan.work
    if work.reason is not Reason.DONE or work.round >= MAX_ROUNDS:
        return
    if plan.is_handled(_STOPPED + work.work_id):
        return
    head = _head(plan, scene) if _is_still_asked_for(scene) else None
    if head and not _is_reviewed(plan, scene, head):
        start_round(plan, scene, f"head-{work.round}-{head[:12]}", work.asked_by)


def still_needs_review(plan: Plan, scene: Scene) -> bool:
    head = _head(plan, scene)
    if any(each.kind == "review" and each.is_in_flight for each in plan.effects.values()):
        return True
    if head and _is_reviewed(plan, scene, head):
        plan.move(Reason.DONE)
        return False
    if head and plan.manifest and plan.manifest.reviews != head:
        plan.thaw()
    return True


def post_review(plan: Plan, scene: Scene, attempt: Attempt) -> None:
    commit = plan.manifest.reviews if plan.manifest else None
    assert commit
    if _is_reviewed(plan, scene, commit):
        plan.move(Reason.DONE)
        return
    body = marked(scene.comment_effect_id(commit, "review"), stages.review(attempt.answer, commit))
    review = PostReview(plan.number, commit, body, plan.rules.lag_seconds)
    posting = plan.want(review, commit, owner=scene.thread_owner)
    await_effect(plan, posting)
