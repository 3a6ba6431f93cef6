"""Which new issues are triaged unasked, and what comes of triage's answer."""

from collections import Counter

from bot.domain.config import Config
from bot.domain.effects import AddLabels
from bot.domain.identities import digest
from bot.domain.lifecycles import WorkState
from bot.domain.observations import Act
from bot.domain.policy.other_work import is_new
from bot.domain.policy.plan import Plan
from bot.domain.policy.rounds import start_round
from bot.domain.policy.routing import is_ask
from bot.domain.policy.scene import Scene
from bot.domain.seconds import DAY

_POLL_SECONDS = 2


def triage_new_issue(plan: Plan, scene: Scene, opening: Act) -> None:
    if plan.latest or not is_ask(scene, opening) or not is_new(plan, scene):
        return
    config = scene.config
    assert isinstance(config, Config)
    # Counted on GitHub, in the order of filing, so every process and every ledger agrees.
    midnight = int(opening.at // DAY * DAY)
    filed = [
        each
        for each in scene.seen.filed_up_to(plan.number, midnight)
        if not each.is_pull_request and not each.is_by_bot
    ]
    if all(each.number != plan.number for each in filed):
        plan.look_again(plan.now + max(_POLL_SECONDS, plan.now - opening.at))
        return
    by_author, caps = Counter(each.author for each in filed), config.triage
    # One author's flood uses up only that author's share of the day.
    today = sum(min(count, caps.per_author_per_day) for count in by_author.values())
    is_admitted = by_author[opening.actor] <= caps.per_author_per_day and today <= caps.per_day
    if is_admitted and scene.issue.is_open:
        start_round(plan, scene, opening.key, opening.actor)
    plan.mark_handled(opening.key, opening.actor, "obeyed" if plan.latest else "refused")


def apply_labels(plan: Plan, scene: Scene) -> None:
    """None that the issue has had: a person who took one off has the last word."""
    if plan.work.state is WorkState.CANCELLED:
        return
    answers = [each.answer for each in plan.attempts if "category" in each.answer]
    chosen = answers[-1]["labels"] if answers else []
    had = {act.text.casefold() for act in scene.timeline if act.kind in ("labeled", "unlabeled")}
    new = tuple(label for label in chosen if label.casefold() not in had | scene.issue.labels)
    slot = digest(chosen)
    if new:
        plan.want(AddLabels(plan.number, new), slot)
    elif chosen:
        plan.withdraw(plan.effect("labels", slot))
