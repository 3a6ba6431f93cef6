"""Checks that no write to GitHub was repeated blindly, forgotten, or made without authority."""

from collections.abc import Iterator
from itertools import pairwise

from bot.domain.dossier import Dossier
from bot.domain.effects import (
    CARD_SLOT,
    CHECK_NAME,
    DeleteBranch,
    Effect,
    MarkReady,
    OpenPullRequest,
    PostCheck,
    Push,
    Request,
)
from bot.domain.invariants.work import ENDED
from bot.domain.lifecycles import EffectState, Reason
from bot.domain.records import Event
from bot.domain.sending import NOT_FOUND

_MAY_FOLLOW: dict[str, tuple[str, ...]] = {
    "nothing": ("intended",),
    # The scheduler withdraws an intent, and confirms any effect that it sees on GitHub.
    "intended": ("sending", "refused", "committed"),
    "sending": ("committed", "refused", "unknown"),
    "unknown": ("committed", "refused"),
    "refused": ("intended", "committed"),
    "committed": ("intended",),
}


def publications(dossier: Dossier, *other_kinds: str) -> Iterator[tuple[Event, Effect | None]]:
    """Each intent to publish and each send, with its effect, in order among these other events."""
    publishing = {
        effect.effect_id: effect
        for effect in dossier.effects
        if isinstance(effect.request, Push | OpenPullRequest | MarkReady)
        or _vouches(effect.request)
    }
    for event in dossier.events("effect", *other_kinds):
        if event.kind != "effect":
            yield event, None
        elif event.effect_id in publishing and event.state in ("intended", "sending"):
            yield event, publishing[event.effect_id]


def _vouches(request: Request) -> bool:
    return (
        isinstance(request, PostCheck)
        and request.name == CHECK_NAME
        and request.conclusion != "failure"
    )


def _named(effect: Effect) -> str:
    return f"{effect.kind} {effect.effect_id}"


def effect_paths_are_legal(dossier: Dossier) -> Iterator[str]:
    for effect, path in dossier.effect_events():
        for before, after in pairwise(["nothing", *(event.state for event in path)]):
            if after not in _MAY_FOLLOW.get(before, ()):
                yield f"{_named(effect)} went from {before} to {after}"


def doubt_ends_only_by_a_look_up(dossier: Dossier) -> Iterator[str]:
    for effect, path in dossier.effect_events():
        for before, after in pairwise(path):
            is_looked_up = after.state == EffectState.COMMITTED or after.detail.endswith(NOT_FOUND)
            if before.state == EffectState.UNKNOWN and not is_looked_up:
                yield f"{_named(effect)} was in doubt, and became {after.state} with no look-up"


def committed_effects_are_not_repeated(dossier: Dossier) -> Iterator[str]:
    for effect, path in dossier.effect_events():
        # The card and the evidence are edited over and over, and a person can ask for a new card.
        if effect.slot != CARD_SLOT and any(e.state == EffectState.COMMITTED for e in path[:-1]):
            yield f"{_named(effect)} was committed, and then taken up again"


def open_effects_are_due(dossier: Dossier) -> Iterator[str]:
    for effect in dossier.effects:
        is_open = effect.is_in_flight or effect.state is EffectState.INTENDED
        if is_open and effect.due_at is None:
            yield f"{_named(effect)} is {effect.state}, and no publisher will take it"


def only_its_sender_answers_a_send(dossier: Dossier) -> Iterator[str]:
    for effect, path in dossier.effect_events():
        for before, after in pairwise(path):
            is_answer = before.state == EffectState.SENDING and after.state != EffectState.UNKNOWN
            if is_answer and after.actor != before.actor:
                yield f"{before.actor} sent {_named(effect)}; {after.actor} made it {after.state}"


def ended_work_publishes_nothing(dossier: Dossier) -> Iterator[str]:
    ended = set()
    for event, effect in publications(dossier, "work"):
        if effect is None and event.state in ENDED:
            ended.add(event.work_id)
        elif effect and effect.work_id in ended:
            yield f"{_named(effect)} became {event.state} after its work had ended"


def pushes_only_extend_the_branch(dossier: Dossier) -> Iterator[str]:
    for effect in dossier.effects:
        if isinstance(push := effect.request, Push) and push.expected:
            artifact = dossier.artifact(effect.work_id, push.commit)
            if artifact is None or artifact.base != push.expected:
                yield f"the push of {push.commit} replaces {push.expected} and is not built on it"


def only_merged_branches_are_deleted(dossier: Dossier) -> Iterator[str]:
    merged = {work.work_id for work in dossier.works if work.reason is Reason.MERGED}
    for effect in dossier.effects:
        if isinstance(effect.request, DeleteBranch) and effect.work_id not in merged:
            yield f"{effect.request.branch} was to be deleted, and its work is not merged"
