"""Which kind of work an act is meant for. Every kind works that out alike, from GitHub alone."""

from collections.abc import Iterable, Sequence
from itertools import takewhile

from bot.domain import identities, kinds
from bot.domain.commands import MIN_SHA_LENGTH, Command
from bot.domain.config import Config
from bot.domain.markers import checkpoint_of, effect_of
from bot.domain.observations import Act
from bot.domain.policy.plan import Plan
from bot.domain.policy.scene import CARD_SLOT, Scene, command_of

DAY_SECONDS = 24 * 3600
_MAX_KINDS = 30
_TAKE_A_NAME = ("status", "stop", "retry", "resolve")


def kind_asked_by(scene: Scene, act: Act) -> str | None:
    """Whoever the act is by."""
    if act.kind == "labeled":
        return scene.kind_of_label(act.text)
    is_here = act.thread == scene.issue.number and scene.issue.is_pull_request
    return _kind_on_pull_request(act) if is_here else None


def _kind_on_pull_request(act: Act) -> str | None:
    if act.kind == "labeled":
        return kinds.of_pull_request_label(act.text)
    command = command_of(act)
    return kinds.of_backport(command.argument) if command and command.name == "backport" else None


def kinds_asked(scene: Scene, acts: Iterable[Act] | None = None) -> list[str]:
    return [
        kind
        for act in (scene.acts if acts is None else acts)
        if (kind := kind_asked_by(scene, act)) and scene.is_by_writer(act)
    ]


def has_card(scene: Scene, kind: str, acts: Iterable[Act]) -> bool:
    card = identities.effect_id(scene.work_id(1, kind), "comment", CARD_SLOT)
    return any(act.is_ours and effect_of(act.text) == card for act in acts)


def is_triaged_unasked(scene: Scene) -> bool:
    issue = scene.issue
    if issue.is_pull_request or issue.is_by_bot:
        return False
    return isinstance(config := scene.config, Config) and config.triage.new_issues


def open_other_kinds(plan: Plan, scene: Scene) -> None:
    others = {
        kind: None
        for act in scene.acts
        if (kind := kind_asked_by(scene, act)) and kind != scene.kind and scene.is_by_writer(act)
    }
    plan.decision.opens = set(list(others)[:_MAX_KINDS])
    is_unclaimed = not others and not plan.latest and is_new(plan, scene)
    is_for_triage = (is_unclaimed or _has_early_command(scene)) and is_triaged_unasked(scene)
    # The card is for a ledger that was lost: nobody asked, so nothing else shows that triage.
    if is_for_triage or has_card(scene, kinds.TRIAGE, scene.acts):
        plan.decision.opens |= {kinds.TRIAGE} - {scene.kind}


def _has_early_command(scene: Scene) -> bool:
    """One from before any work was asked for, which is triage's to answer."""
    first = next(filter(command_of, scene.acts), None)
    return first is not None and not kinds_asked(scene, _before(first, scene.acts))


def is_new(plan: Plan, scene: Scene) -> bool:
    return plan.now < scene.issue.created_at + DAY_SECONDS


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
    earlier = _before(act, scene.acts)
    if scene.issue.is_pull_request and (card := _card_approved_by(command, earlier)):
        return effect_of(card.text) == scene.comment_effect_id(CARD_SLOT)
    # Not by the card alone, which may be deleted between one kind's look and another's.
    is_triages_turn = _has_early_command(scene) and is_triaged_unasked(scene)
    has_triage = is_triages_turn or has_card(scene, kinds.TRIAGE, earlier)
    asked = [kinds.TRIAGE] * has_triage + kinds_asked(scene, earlier)
    if named := _named_by(command, asked):
        return scene.kind == named
    if scene.issue.is_ours:
        return False  # The work that opened this pull request reads its comments.
    is_about_a_fix = command.name in ("fix", "confirm") and not scene.issue.is_pull_request
    if is_about_a_fix or kinds.FIX in asked or _takes_up_a_label(scene, [*earlier, act], asked):
        return scene.kind == kinds.FIX
    return scene.kind == (asked[-1] if asked else kinds.FIX)


def _is_for_work_on_the_pull_request(scene: Scene, act: Act, command: Command) -> bool:
    """Jobcard's own pull request can have a review and backports, which have their cards there."""
    if command.name == "backport":
        return True
    if not command.argument or command.name not in (*_TAKE_A_NAME, "approve"):
        return False
    earlier = _before(act, scene.seen.timeline(act.thread))
    asked = [k for a in earlier if (k := _kind_on_pull_request(a)) and scene.is_by_writer(a)]
    return bool(_named_by(command, asked) or _card_approved_by(command, earlier))


def _before(act: Act, acts: Sequence[Act]) -> list[Act]:
    return list(takewhile(lambda each: each.key != act.key, acts))


def _named_by(command: Command, asked: Sequence[str]) -> str | None:
    named = (kind for kind in reversed(asked) if kinds.name_of(kind) == command.argument)
    return next(named, None) if command.name in _TAKE_A_NAME else None


def _card_approved_by(command: Command, acts: Sequence[Act]) -> Act | None:
    """A card goes on listing the commit among its attempts once it is approved."""
    if command.name != "approve":
        return None
    listed = f" `{command.argument[:MIN_SHA_LENGTH].lower()}`, accepted"
    return next((a for a in acts if a.is_ours and checkpoint_of(a.text) and listed in a.text), None)


def _takes_up_a_label(scene: Scene, acts: Sequence[Act], asked: Sequence[str]) -> bool:
    """A writer's retry starts the fix that a triager's, or a template's, label could not."""
    is_labelled = False
    for act in acts if asked else ():
        command = command_of(act)
        is_plain_retry = command and command.name == "retry" and not _named_by(command, asked)
        if act.kind in ("labeled", "unlabeled") and scene.kind_of_label(act.text) == kinds.FIX:
            is_labelled = act.kind == "labeled"
        elif is_labelled and is_plain_retry and scene.is_by_writer(act):
            return True
    return False


def is_retry(scene: Scene, act: Act) -> bool:
    command = command_of(act)
    return command is not None and command.name == "retry" and is_addressed_here(scene, act)


def is_ask(scene: Scene, act: Act) -> bool:
    """One that can begin a round of this kind of work."""
    if act.kind == "opened":
        return scene.kind == kinds.TRIAGE and is_triaged_unasked(scene)
    is_for_this = kind_asked_by(scene, act) == scene.kind or is_retry(scene, act)
    return is_for_this and scene.is_by_writer(act)
