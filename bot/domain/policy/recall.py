"""Rebuilds a round of work that GitHub shows and the ledger has forgotten."""

from bot.domain.effects import CARD_SLOT
from bot.domain.lifecycles import Reason
from bot.domain.markers import checkpoint_of
from bot.domain.observations import Act
from bot.domain.policy.plan import Plan
from bot.domain.policy.rounds import end_with_pull_request, start_round
from bot.domain.policy.routing import is_ask
from bot.domain.policy.scene import Scene


def recall_forgotten_round(plan: Plan, scene: Scene) -> None:
    """Catch up when GitHub shows a later round than the ledger: it was lost or restored."""
    pending = [act for act in scene.acts if not plan.is_handled(act.key)]
    asks = [act for act in pending if is_ask(scene, act)]
    if not asks:
        return
    known = plan.work.round if plan.latest else 0
    card = scene.own_comment(CARD_SLOT)
    checkpoint = checkpoint_of(card.text) if card else None
    # Each round took an ask, which bounds the search.
    on_card = checkpoint.round if checkpoint else 0
    candidates = range(max(known + len(asks), on_card), known, -1)
    found = (n for n in candidates if n == on_card or scene.branch_head(n) or scene.pull_request(n))
    round_ = next(found, None)
    if round_ is None:
        return
    if checkpoint and checkpoint.round != round_:
        checkpoint = None
    ask = _ask_behind(scene, round_, asks, checkpoint.ask if checkpoint else None)
    end_with_pull_request(plan, scene)
    if plan.is_live:
        plan.move(Reason.SUPERSEDED)
    start_round(plan, scene, ask.key, ask.actor, round_)
    plan.defer_to_authority("round_forgotten")
    for act in pending[: pending.index(ask) + 1]:
        plan.decision.handled[act.key] = "recalled"
    if checkpoint and checkpoint.reason in (Reason.REVIEW, Reason.KEPT_AS_DRAFT, Reason.TAKEN_OVER):
        plan.update(has_left_draft=True)
    if checkpoint and checkpoint.reason.state.is_terminal:
        end_with_pull_request(plan, scene)
        if plan.is_live:
            plan.move(checkpoint.reason)


def _ask_behind(scene: Scene, round_: int, asks: list[Act], on_card: str | None) -> Act:
    if named := [ask for ask in asks if ask.key == on_card]:
        return named[0]
    pull_request = scene.pull_request(round_)
    earlier = [ask for ask in asks if not pull_request or ask.at <= pull_request.created_at]
    return (earlier or asks[:1])[-1]
