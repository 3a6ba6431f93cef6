"""From what the ledger and GitHub say about an issue, to what should be written."""

from bot.domain import kinds
from bot.domain.lifecycles import EffectState, Reason
from bot.domain.observations import Observation
from bot.domain.policy import card
from bot.domain.policy.acts import apply_acts
from bot.domain.policy.answering import answer_commands, is_owed, keep_answering
from bot.domain.policy.branch_deletion import keep_deleting
from bot.domain.policy.config_check import check_configuration
from bot.domain.policy.duplicates import close_duplicates, delete_duplicates
from bot.domain.policy.other_work import has_unreadable_label, open_other_kinds
from bot.domain.policy.plan import Plan
from bot.domain.policy.progress import advance
from bot.domain.policy.recall import recall_forgotten_round
from bot.domain.policy.reporter import call_the_reporter
from bot.domain.policy.scene import Scene
from bot.domain.policy.triage import apply_labels
from bot.domain.records import Decision, Snapshot
from bot.domain.rules import Rules
from bot.domain.seconds import DAY

# A write that was in doubt is watched this many lags longer, in case it lands after all.
_WATCHED_LAGS = 30
_SLOWEST_SWEEPS = 10
_ROUTINE_LOOKS_PER_SWEEP = 20
_TRAILING_SECONDS = 2
_HIDDEN_SECONDS = 300
_OWED_SECONDS = 7 * DAY


def decide(snapshot: Snapshot, seen: Observation, rules: Rules) -> Decision:
    """Raises UnreadError until `seen` holds all that the decision depends on."""
    plan = Plan(snapshot, rules)
    if snapshot.key.kind == kinds.CONFIG:
        if not seen.repository().is_archived:
            check_configuration(plan, seen)
        return _finish(plan)
    scene = Scene(plan, seen)
    recall_forgotten_round(plan, scene)
    to_answer = apply_acts(plan, scene)
    if plan.latest:
        close_duplicates(plan, scene)
        advance(plan, scene)
    if scene.kind == kinds.FIX:
        open_other_kinds(plan, scene)
        if has_unreadable_label(scene, plan.now - _OWED_SECONDS):
            plan.look_again(plan.now + _SLOWEST_SWEEPS * rules.sweep_seconds)
    answer_commands(plan, scene, to_answer)
    if scene.repository.is_archived or scene.issue.is_locked:
        _keep_silent(plan, scene)
    else:
        if plan.latest:
            is_new_ask = snapshot.work is None or snapshot.work.ask != plan.work.ask
            wants_status = any(text is None and scene.is_by_writer(act) for act, text in to_answer)
            card.keep_card(plan, scene, is_new_ask or wants_status)
            apply_labels(plan, scene)
            call_the_reporter(plan, scene)
        delete_duplicates(plan, scene)
        keep_answering(plan, scene)
    keep_deleting(plan, scene)
    if scene.timeline_trails and plan.is_within_lag(scene.issue.updated_at):
        plan.look_again(plan.now + _TRAILING_SECONDS)
    return _finish(plan)


def decide_unseen(snapshot: Snapshot, rules: Rules, conflict: str, detail: str) -> Decision:
    """For an issue that GitHub will not show: it is gone, or the App has lost its access."""
    plan = Plan(snapshot, rules)
    _obey_stops(plan)
    if plan.is_live:
        is_hidden = conflict == "issue_hidden" and plan.work.reason is Reason.ISSUE_HIDDEN
        is_gone = is_hidden and not plan.is_before(plan.work.since + _HIDDEN_SECONDS)
        plan.defer_to_authority("issue_gone" if is_gone else conflict, detail)
    elif conflict == "access_lost":
        # Whatever caused this look is still unread, and no later sweep would list it.
        plan.look_again(plan.now + _SLOWEST_SWEEPS * rules.sweep_seconds)
    for effect in snapshot.effects:
        plan.withdraw(effect)
    return _finish(plan)


def decide_parked(snapshot: Snapshot, rules: Rules, detail: str) -> Decision:
    """For an issue on which Jobcard's own code keeps failing."""
    plan = Plan(snapshot, rules)
    _obey_stops(plan)
    if plan.is_live:
        plan.move(Reason.INTERNAL_ERROR, detail)
    return _finish(plan)


def _obey_stops(plan: Plan) -> None:
    """The one order that needs nothing from GitHub, and the only way to end such work."""
    for order in plan.snapshot.orders:
        if order.command == "stop" and plan.is_live:
            plan.move(Reason.STOPPED, order.actor, order.actor)
            plan.mark_handled(order.key, order.actor, "obeyed")


def _keep_silent(plan: Plan, scene: Scene) -> None:
    """GitHub would refuse any comment. What is owed is intended again once it would not."""
    for effect in list(plan.effects.values()):
        if effect.kind in ("comment", "reaction"):
            plan.withdraw(effect)
    # An issue that is closed and locked tends to stay so, as when it became a discussion.
    may_be_heard = scene.issue.is_open or not scene.issue.is_locked
    if plan.latest and may_be_heard and plan.now < plan.work.since + _OWED_SECONDS:
        is_answer_owed = any(is_owed(effect, scene) for effect in plan.effects.values())
        if is_answer_owed or card.is_behind(plan, scene):
            _plan_routine_look(plan)


def _finish(plan: Plan) -> Decision:
    plan.withdraw_unwanted()
    rules = plan.rules
    if plan.is_live:
        _plan_routine_look(plan)
    for effect in plan.effects.values():
        is_watched = plan.now < effect.since + _WATCHED_LAGS * rules.lag_seconds
        if effect.failures and is_watched and effect.state is not EffectState.INTENDED:
            plan.look_again(plan.now + max(rules.lag_seconds, rules.sweep_seconds))
    return plan.decision


def _plan_routine_look(plan: Plan) -> None:
    """This look is what finds news whose webhook never came. It slows as the news gets old."""
    sweep_seconds = plan.rules.sweep_seconds
    age_in_sweeps = (plan.now - plan.work.since) / sweep_seconds
    pause = min(max(age_in_sweeps / 60, 1), _SLOWEST_SWEEPS) * sweep_seconds
    # However much is under way, these looks together take a small share of the rate limit.
    crowded = plan.snapshot.crowd.live_in_installation * sweep_seconds / _ROUTINE_LOOKS_PER_SWEEP
    plan.look_again(plan.now + max(pause, crowded))
