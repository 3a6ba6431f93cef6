"""Keeps one comment on the issue saying where the work stands."""

from bot.domain.budget import Amount
from bot.domain.effects import CARD_SLOT, EditComment, Effect, PostComment, Receipt, Request
from bot.domain.kinds import TRIAGE
from bot.domain.lifecycles import Cause, EffectState, WorkState
from bot.domain.markers import Checkpoint, checkpoint_of, marked, marker_of
from bot.domain.observations import Act
from bot.domain.policy.attempts import allowed_attempts, attempts_used
from bot.domain.policy.other_work import is_triaged_unasked, kinds_asked
from bot.domain.policy.plan import Plan
from bot.domain.policy.scene import Scene
from bot.domain.wording import cards

# Work that is under way soon moves on, and the next state's edit then replaces this one.
_FLEETING_DELAY_SECONDS = 2


def status_line(plan: Plan) -> str:
    return cards.summary(facts(plan))


def _checkpoint(plan: Plan) -> Checkpoint:
    return Checkpoint(plan.work.round, plan.work.ask, plan.work.reason)


def _body(plan: Plan, scene: Scene) -> str:
    accepted = [a.artifact_version or "" for a in plan.attempts if a.cause is Cause.ACCEPTED]
    text = cards.card(facts(plan))
    return marked(scene.comment_effect_id(CARD_SLOT), text, _checkpoint(plan), accepted)


def is_behind(plan: Plan, scene: Scene) -> bool:
    """The card tells of an earlier state, or is due and was never posted."""
    if shown := scene.own_comment(CARD_SLOT):
        return checkpoint_of(shown.text) != _checkpoint(plan)
    posting = plan.effect("comment", CARD_SLOT, scene.thread_owner)
    return plan.work.state is not WorkState.CANCELLED and not (posting and posting.remote_id)


def keep_card(plan: Plan, scene: Scene, is_asked_for: bool) -> None:
    """`is_asked_for`: a person asked just now, which alone brings back a card that was deleted."""
    work, owner = plan.work, scene.thread_owner
    body = _body(plan, scene)
    shown = scene.own_comment(CARD_SLOT)
    if found := shown or _card_without_marker(scene):
        _record_as_posted(plan, found, owner)
    posting = plan.effect("comment", CARD_SLOT, owner)
    editing = plan.effect("comment_edit", CARD_SLOT, owner)
    comment_id = shown.act_id if shown else posting.remote_id if posting else None
    if comment_id is None:
        if posting or work.state is not WorkState.CANCELLED:
            post = PostComment(plan.number, body)
            plan.want(post, CARD_SLOT, owner=owner, again=not _was_refused(posting, post))
        return
    if not _is_on_timeline(scene, comment_id) and posting and not plan.is_within_lag(posting.since):
        plan.withdraw(editing)
        if is_asked_for:
            plan.want(PostComment(plan.number, body), CARD_SLOT, owner=owner, again=True)
        return
    told = checkpoint_of(shown.text) if shown and not work.is_live and not plan.attempts else None
    if told and (told.round, told.reason) == (work.round, work.reason):
        return  # A ledger that was lost knows less about this ending than the card does.
    request = EditComment(comment_id, body)
    showing = _showing(plan, shown.text if shown else "", posting, editing)
    if showing == marker_of(body) and not (editing and editing.is_in_flight):
        plan.withdraw(editing)
        return
    delay = _FLEETING_DELAY_SECONDS if work.state.is_under_way else 0
    again = not _was_refused(editing, request)
    plan.want(request, CARD_SLOT, owner=owner, again=again, delay_seconds=delay)


def _card_without_marker(scene: Scene) -> Act | None:
    """A person wrote over it, and the ledger that knew which comment it was is gone."""
    ours = (act for act in scene.timeline if act.is_ours and act.kind == "commented")
    found = next((act for act in ours if marker_of(act.text) is None), None)
    if found is None:
        return None
    others = {*kinds_asked(scene, scene.acts), *[TRIAGE] * is_triaged_unasked(scene)} - {scene.kind}
    # While other work lacks its card, this may be that one.
    return found if all(scene.has_card(kind, scene.timeline) for kind in others) else None


def _record_as_posted(plan: Plan, card: Act, owner: str) -> None:
    """So that a card which is later missing is known to have been deleted."""
    posting = plan.effect("comment", CARD_SLOT, owner)
    if posting is None or posting.state is EffectState.INTENDED:
        posting = plan.want(PostComment(plan.number, card.text), CARD_SLOT, owner=owner)
    plan.confirm(posting, Receipt("the card is on the issue", card.act_id))


def _was_refused(effect: Effect | None, request: Request) -> bool:
    return effect is not None and effect.state is EffectState.REFUSED and effect.request == request


def _is_on_timeline(scene: Scene, comment_id: int) -> bool:
    return any(act.kind == "commented" and act.act_id == comment_id for act in scene.timeline)


def _showing(plan: Plan, observed: str, *writes: Effect | None) -> str | None:
    """The marker that the card has now: by our last write while reads may lag, else as read."""
    done = [each for each in writes if each and each.state is EffectState.COMMITTED]
    last = max(reversed(done), key=lambda each: each.since, default=None)
    if last is None:
        return marker_of(observed)
    assert isinstance(last.request, PostComment | EditComment)
    written, read = marker_of(last.request.body), marker_of(observed)
    # No marker at all means that a person edited it away. That stands until there is news.
    is_read_stale = read != written and (read is None or plan.is_within_lag(last.since))
    return written if is_read_stale else read


def facts(plan: Plan) -> cards.Facts:
    manifest, attempt = plan.manifest, plan.attempt
    commit = attempt.artifact_version if attempt else None
    return cards.Facts(
        work=plan.work,
        issue=f"{plan.snapshot.installed.full_name}#{plan.number}",
        manifest=manifest,
        attempts=plan.attempts,
        attempts_used=attempts_used(plan.work, plan.attempts),
        attempts_allowed=allowed_attempts(manifest, plan.rules) if manifest else 0,
        evidence=plan.evidence_for(commit) if commit and manifest else None,
        preview=plan.snapshot.preview,
        is_paused=plan.snapshot.is_paused,
        queue_place=plan.snapshot.crowd.place,
        spent=plan.snapshot.spent if plan.attempts else Amount(),
        cap=plan.rules.caps.for_work(manifest.config.budget) if manifest else None,
    )
