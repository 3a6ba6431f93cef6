"""Reasons not to open a pull request just now, though one could."""

from bot.domain.config import BrokenConfig
from bot.domain.effects import Effect, Receipt
from bot.domain.lifecycles import EffectState, Reason
from bot.domain.policy.plan import Plan
from bot.domain.policy.scene import Scene

# Marks, with the work's id, that a maintainer wants it done although someone else has a fix.
GO_AHEAD = "go-ahead-"


def may_go_ahead(plan: Plan, scene: Scene) -> bool:
    if plan.work.pull_request:
        return True
    if not _no_earlier_pull_request_is_open(plan, scene):
        return False
    if plan.work.head or plan.is_pushing:
        return True
    return _nobody_else_has_a_fix(plan, scene) and _has_place(plan, scene)


def _no_earlier_pull_request_is_open(plan: Plan, scene: Scene) -> bool:
    for round_ in range(1, plan.work.round):
        opening = plan.effect("pull_request", owner=scene.work_id(round_))
        earlier = scene.pull_request(round_) if scene.branch_head(round_) or opening else None
        if opening and not earlier and _may_yet_show(plan, opening):
            plan.move(Reason.IN_DOUBT, opening.kind)
            return False
        if earlier and earlier.state == "open":
            plan.confirm(opening, Receipt(f"pull request {earlier.number}", earlier.number))
            plan.move(Reason.EARLIER_PULL_REQUEST, str(earlier.number))
            return False
    return True


def _may_yet_show(plan: Plan, effect: Effect) -> bool:
    is_committed = effect.state is EffectState.COMMITTED
    return effect.is_in_flight or (is_committed and plan.is_within_lag(effect.since))


def _nobody_else_has_a_fix(plan: Plan, scene: Scene) -> bool:
    attempt = plan.attempt
    # A run that is under way may finish: its change is kept, in case theirs is closed.
    if attempt and attempt.state.is_live:
        return True
    if plan.is_handled(GO_AHEAD + plan.work.work_id):
        return True
    if not any(act.kind == "mentioned" for act in scene.timeline):
        return True
    if theirs := scene.seen.closing_pull_requests(scene.issue.node_id):
        plan.update(has_place=False)
        plan.move(Reason.STOOD_DOWN, str(theirs[0]))
    return not theirs


def _has_place(plan: Plan, scene: Scene) -> bool:
    if plan.work.has_place or isinstance(config := scene.config, BrokenConfig):
        return True
    if plan.snapshot.places_taken >= config.max_open_pull_requests:
        plan.move(Reason.PULL_REQUEST_CAP, str(config.max_open_pull_requests))
        return False
    plan.decision.places = config.max_open_pull_requests
    plan.update(has_place=True)
    return True
