"""Jobcard's comments other than the card: each is posted once, and owed until it is."""

from bot.domain.effects import CARD_SLOT, Effect, PostComment
from bot.domain.markers import marked
from bot.domain.observations import Act
from bot.domain.policy import card
from bot.domain.policy.plan import Plan
from bot.domain.policy.scene import Scene
from bot.domain.wording import replies

# Anyone can comment, and each reply spends the installation's quota.
MAX_REPLIES_TO_OUTSIDERS = 5
_ANSWERS = ("comment", "reaction", "review_reply")


def post_once(plan: Plan, scene: Scene, thread: int, slot: str, text: str) -> None:
    if not scene.own_comment(slot):
        body = marked(scene.comment_effect_id(slot), text)
        plan.want(PostComment(thread, body), slot, owner=scene.thread_owner)


def _is_a_reply(effect: Effect) -> bool:
    """Not the card, nor a question to the reporter."""
    return effect.kind == "comment" and effect.slot.startswith("comment-")


def answer_commands(plan: Plan, scene: Scene, to_answer: list[tuple[Act, str | None]]) -> None:
    """Runs once the work has moved, so that a status is the present one."""
    for act, text in to_answer:
        sent = sum(_is_a_reply(each) for each in plan.effects.values())
        if sent >= MAX_REPLIES_TO_OUTSIDERS and not scene.is_by_writer(act):
            continue
        if text is None:
            text = (
                card.status_line(plan) if plan.latest else replies.no_work(scene.label_to_suggest)
            )
        post_once(plan, scene, act.thread, act.key, text)


def is_owed(effect: Effect, scene: Scene) -> bool:
    is_answer = effect.kind in _ANSWERS and effect.slot != CARD_SLOT
    return is_answer and effect.is_retryable and not scene.own_comment(effect.slot, effect.kind)


def keep_answering(plan: Plan, scene: Scene) -> None:
    """A command is handled once, so its answer must be kept on its way from here."""
    for effect in list(plan.effects.values()):
        if is_owed(effect, scene):
            plan.want(effect.request, effect.slot, owner=effect.work_id)
