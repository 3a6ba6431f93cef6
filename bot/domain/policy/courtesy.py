"""Reasons not to open a pull request just now, though one could."""

from bot.domain.config import BrokenConfig
from bot.domain.effects import Effect, Receipt
from bot.domain.lifecycles import EffectState, Reason
from bot.domain.policy.plan import Plan
from bot.domain.policy.scene import Scene


def may_go_ahead(plan: Plan, scene: Scene) -> bool:
    if plan.work.pull_request:
        return True
    if not _no_earlier_pull_request_is_open(plan, scene):
        return False
    if plan.work.head or plan.is_pushing:
        return True
    if scene.target:
        return _is_merged(plan, scene) and _has_place(plan, scene)
    is_wanted = _is_unblocked(plan, scene) and _nobody_else_has_a_fix(plan, scene)
    return is_wanted and _has_place(plan, scene)


def overrule(plan: Plan) -> None:
    """A maintainer wants it done, despite the reason that it waits for."""
    plan.decision.handled[_overruling(plan, plan.work.reason)] = "obeyed"


def _is_overruled(plan: Plan, reason: Reason) -> bool:
    return plan.is_handled(_overruling(plan, reason))


def _overruling(plan: Plan, reason: Reason) -> str:
    return f"go-ahead-{reason}-{plan.work.work_id}"


def _is_merged(plan: Plan, scene: Scene) -> bool:
    source = scene.seen.pull_request(plan.number)
    if plan.manifest or (source and source.state == "merged"):
        return True
    plan.move(Reason.AWAITING_MERGE)
    return False


def _is_unblocked(plan: Plan, scene: Scene) -> bool:
    if plan.attempts or not scene.issue.is_blocked or _is_overruled(plan, Reason.BLOCKED_BY):
        return True
    if blockers := scene.seen.blockers(plan.number):
        # The work starts from the code as the blocker leaves it.
        plan.thaw()
        plan.update(has_place=False)
        names = dict.fromkeys(f"#{n}" if n else "an issue elsewhere" for n in blockers)
        plan.move(Reason.BLOCKED_BY, ", ".join(list(names)[:10]))
    return not blockers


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
    if _is_overruled(plan, Reason.STOOD_DOWN):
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
    if plan.snapshot.crowd.places_taken >= config.max_open_pull_requests:
        plan.move(Reason.PULL_REQUEST_CAP, str(config.max_open_pull_requests))
        return False
    plan.decision.places = config.max_open_pull_requests
    plan.update(has_place=True)
    return True
