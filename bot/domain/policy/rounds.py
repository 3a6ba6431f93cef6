"""How a round of work begins and ends."""

from bot.domain.effects import DeleteBranch
from bot.domain.lifecycles import Reason
from bot.domain.policy.branch_deletion import delete_branch
from bot.domain.policy.plan import Plan
from bot.domain.policy.scene import Scene
from bot.domain.records import Work


def start_round(plan: Plan, scene: Scene, ask: str, asker: str, round_: int | None = None) -> None:
    named = (act.text for act in scene.acts if act.key == ask and act.kind == "labeled")
    round_ = round_ or (plan.work.round + 1 if plan.latest else 1)
    plan.begin(
        Work(
            work_id=scene.work_id(round_),
            kind=scene.kind,
            round=round_,
            branch=scene.branch(round_) if scene.has_branch else "",
            label=next(named, None) or scene.label,
            ask=ask,
            asked_by=asker,
            reason=Reason.ASKED,
            since=plan.now,
        )
    )


def end_with_pull_request(plan: Plan, scene: Scene, by: float | None = None) -> None:
    """End live work whose pull request was merged or closed, at `by` or before."""
    if not plan.is_live:
        return
    pull_request = scene.pull_request(plan.work.round)
    if pull_request is None:
        return
    has_left_draft = plan.work.has_left_draft or not pull_request.is_draft
    plan.update(pull_request=pull_request.number, has_left_draft=has_left_draft)
    if pull_request.state != "open" and (by is None or (pull_request.closed_at or 0) <= by):
        is_merged = pull_request.state == "merged"
        plan.defer_to_authority("pull_request_merged" if is_merged else "pull_request_closed")
        if is_merged:
            delete_branch(plan, scene, DeleteBranch(plan.work.branch, pull_request.head))
