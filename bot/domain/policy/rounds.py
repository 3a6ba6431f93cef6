"""How a round of work begins and ends."""

from bot.domain.effects import DeleteBranch
from bot.domain.lifecycles import EffectState, Reason
from bot.domain.markers import checkpoint_of
from bot.domain.observations import Act
from bot.domain.policy.plan import Plan
from bot.domain.policy.routing import is_ask
from bot.domain.policy.scene import CARD_SLOT, Scene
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
            _delete_branch(plan, scene, DeleteBranch(plan.work.branch, pull_request.head))


def _delete_branch(
    plan: Plan, scene: Scene, request: DeleteBranch, owner: str | None = None, slot: str = ""
) -> None:
    """Not if it has unmerged commits, a person restored it, or a pull request would close."""
    seen, branch = scene.seen, request.branch
    if seen.head(branch) != request.expected or seen.pull_requests_onto(branch):
        return
    acts = (act for each in seen.pull_requests(branch) for act in seen.timeline(each.number))
    if not any(act.kind == "head_ref_restored" and not act.is_ours for act in acts):
        plan.want(request, slot, owner=owner)


def keep_deleting(plan: Plan, scene: Scene) -> None:
    """Work ends once, so the deletion of its branch must be kept on its way from here."""
    for effect in list(plan.effects.values()):
        if isinstance(effect.request, DeleteBranch) and effect.is_retryable:
            _delete_branch(plan, scene, effect.request, effect.work_id, effect.slot)
    if plan.latest and plan.work.reason is Reason.MERGED:
        _delete_what_is_left(plan, scene)


def _delete_what_is_left(plan: Plan, scene: Scene) -> None:
    work, deletion = plan.work, plan.effect("branch_deletion")
    # A push that was given up for lost may land after the deletion, and bring the branch back.
    had_doubt = any(each.kind == "push" and each.failures for each in plan.effects.values())
    if deletion and not (had_doubt and deletion.state is EffectState.COMMITTED):
        return
    # A pull request that was merged just after a push can still show its old head.
    merged = scene.pull_request(work.round) if scene.seen.head(work.branch) else None
    if merged and not plan.is_within_lag(merged.closed_at or 0):
        slot = "again" if deletion else ""
        _delete_branch(plan, scene, DeleteBranch(work.branch, merged.head), slot=slot)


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
