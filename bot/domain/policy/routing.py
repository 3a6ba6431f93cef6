"""Which kind of work a command is for. Every kind works that out alike, from GitHub alone."""

from collections.abc import Sequence

from bot.domain import kinds
from bot.domain.commands import Command
from bot.domain.effects import CARD_SLOT
from bot.domain.markers import effect_of, lists_commit
from bot.domain.observations import Act
from bot.domain.policy.other_work import (
    earlier_on_its_thread,
    is_triaged_unasked,
    kind_asked_by,
    kinds_before,
)
from bot.domain.policy.scene import Scene, command_of

_TAKE_A_NAME = ("status", "stop", "retry", "resolve")


def is_addressed_here(scene: Scene, act: Act) -> bool:
    """One kind of work takes each command: the one named, else the fix, else the last asked for.

    Only what came before the command counts, so the time of the look makes no difference.
    """
    command = command_of(act)
    assert command
    if act.thread != scene.issue.number:
        return not _is_for_work_on_the_pull_request(scene, act, command)
    if command.name == "backport":
        wanted = kind_asked_by(scene, act) if scene.is_by_writer(act) else None
        return scene.kind == (wanted or kinds.FIX)
    earlier = earlier_on_its_thread(scene, act)
    if scene.issue.is_pull_request and (card := _card_approved_by(command, earlier)):
        return effect_of(card.text) == scene.comment_effect_id(CARD_SLOT)
    asked = kinds_before(scene, act)
    if named := _named_by(command, asked):
        return scene.kind == named
    if scene.issue.is_ours:
        return False  # The work that opened this pull request reads its comments.
    is_about_a_fix = command.name in ("fix", "confirm") and not scene.issue.is_pull_request
    if is_about_a_fix or kinds.FIX in asked or _takes_up_a_label(scene, [*earlier, act], asked):
        return scene.kind == kinds.FIX
    return scene.kind == (asked[-1] if asked else kinds.FIX)


def _is_for_work_on_the_pull_request(scene: Scene, act: Act, command: Command) -> bool:
    if command.name == "backport":
        return True
    if not command.argument or command.name not in (*_TAKE_A_NAME, "approve"):
        return False
    named = _named_by(command, kinds_before(scene, act))
    return bool(named or _card_approved_by(command, earlier_on_its_thread(scene, act)))


def names_to_choose_from(scene: Scene, act: Act, command: Command) -> list[str] | None:
    """For a command that came here only because its word names no work. None for any other."""
    if command.argument in ("", kinds.name_of(scene.kind)):
        return None
    if command.name not in ("stop", "resolve") and not _may_be_a_name(act, command):
        return None
    there = dict.fromkeys([*kinds_before(scene, act), scene.kind])
    if len(there) == 1 and (command.name == "retry" or command.is_a_sentence):
        return None
    return [kinds.name_of(kind) for kind in there]


def _may_be_a_name(act: Act, command: Command) -> bool:
    """After `retry`, more than one word is guidance."""
    return command.name == "retry" and len(act.text.split()) == 3 and bool(command.argument)


def _named_by(command: Command, asked: Sequence[str]) -> str | None:
    named = (kind for kind in reversed(asked) if kinds.name_of(kind) == command.argument)
    return next(named, None) if command.name in _TAKE_A_NAME else None


def _card_approved_by(command: Command, acts: Sequence[Act]) -> Act | None:
    """A card's marker goes on listing the commit once it is approved."""
    cards = (act for act in acts if act.is_ours and lists_commit(act.text, command.argument))
    return next(cards, None) if command.name == "approve" else None


def _takes_up_a_label(scene: Scene, acts: Sequence[Act], asked: Sequence[str]) -> bool:
    """A writer's retry starts the fix that a triager's, or a template's, label could not."""
    is_labelled = False
    for act in acts if asked else ():
        command = command_of(act)
        is_plain_retry = (
            command
            and command.name == "retry"
            and not _named_by(command, asked)
            and (command.argument == kinds.FIX or not _may_be_a_name(act, command))
        )
        if act.kind in ("labeled", "unlabeled") and scene.kind_of_label(act.text) == kinds.FIX:
            is_labelled = act.kind == "labeled"
        elif is_labelled and is_plain_retry and scene.is_by_writer(act):
            return True
    return False


def _is_retry(scene: Scene, act: Act) -> bool:
    command = command_of(act)
    return command is not None and command.name == "retry" and is_addressed_here(scene, act)


def is_ask(scene: Scene, act: Act) -> bool:
    """One that can begin a round of this kind of work."""
    if act.kind == "opened":
        return scene.kind == kinds.TRIAGE and is_triaged_unasked(scene)
    is_for_this = kind_asked_by(scene, act) == scene.kind or _is_retry(scene, act)
    return is_for_this and scene.is_by_writer(act)
