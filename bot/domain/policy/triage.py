"""Which new issues are triaged unasked, and what comes of triage's answer."""

from collections import Counter

from bot.domain.config import Config
from bot.domain.effects import AddLabels, PostComment
from bot.domain.identities import digest
from bot.domain.lifecycles import Reason, WorkState
from bot.domain.markers import marked
from bot.domain.observations import Act
from bot.domain.policy.plan import Plan
from bot.domain.policy.rounds import start_round
from bot.domain.policy.routing import DAY_SECONDS, is_ask, is_new
from bot.domain.policy.scene import Scene
from bot.domain.wording import stages

_POLL_SECONDS = 2


def triage_new_issue(plan: Plan, scene: Scene, opening: Act) -> None:
    if plan.latest or not is_ask(scene, opening) or not is_new(plan, scene):
        return
    config = scene.config
    assert isinstance(config, Config)
    # Counted on GitHub, in the order of filing, so every process and every ledger agrees.
    midnight = int(opening.at // DAY_SECONDS * DAY_SECONDS)
    filed = [
        each
        for each in scene.seen.issues_since(midnight)
        if each.created_at >= midnight and each.number <= plan.number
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


def call_the_reporter(plan: Plan, scene: Scene) -> None:
    """An edit of the card notifies nobody."""
    work, author = plan.work, scene.issue.author
    if work.reason is Reason.NEEDS_INFORMATION:
        slot, text = f"questions-{work.ask}", stages.questions(author, work.detail)
    elif work.reason is Reason.CONFIRMATION:
        slot, text = f"confirm-{work.detail}", stages.please_confirm(author, work)
    else:
        return
    if not scene.own_comment(slot):
        body = marked(scene.comment_effect_id(slot), text)
        plan.want(PostComment(plan.number, body), slot, owner=scene.thread_owner)
