"""Which kinds of work are asked for on an issue or pull request, by what GitHub shows."""

from collections.abc import Iterable, Sequence
from itertools import takewhile

from bot.domain import kinds
from bot.domain.config import Config
from bot.domain.observations import Act
from bot.domain.policy.plan import Plan
from bot.domain.policy.scene import Scene, command_of
from bot.domain.seconds import DAY

# Beside the fix. Each is looked at whenever the thread has news.
MAX_KINDS = 30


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


def kinds_asked(scene: Scene, acts: Iterable[Act]) -> list[str]:
    return _granted(scene, ((act, kind_asked_by(scene, act)) for act in acts))


def _granted(scene: Scene, asks: Iterable[tuple[Act, str | None]]) -> list[str]:
    """One for each ask by a writer, in order, up to the limit."""
    asked = [kind for act, kind in asks if kind and scene.is_by_writer(act)]
    first = list(dict.fromkeys(kind for kind in asked if kind != kinds.FIX))[:MAX_KINDS]
    return [kind for kind in asked if kind == kinds.FIX or kind in first]


def _kinds_beside_the_fix(scene: Scene) -> list[str]:
    return kinds_asked(scene, (a for a in scene.acts if kind_asked_by(scene, a) != kinds.FIX))


def is_past_the_limit(scene: Scene, act: Act) -> bool:
    kind = kind_asked_by(scene, act)
    if kind in (None, kinds.FIX) or not scene.is_by_writer(act):
        return False
    return kind not in _kinds_beside_the_fix(scene)


def earlier_on_its_thread(scene: Scene, act: Act) -> list[Act]:
    is_here = act.thread == scene.issue.number
    return _before(act, scene.acts if is_here else scene.seen.timeline(act.thread))


def _before(act: Act, acts: Sequence[Act]) -> list[Act]:
    return list(takewhile(lambda each: each.key != act.key, acts))


def kinds_before(scene: Scene, act: Act) -> list[str]:
    """The work that a command could be for, with what was asked for last at the end."""
    earlier = earlier_on_its_thread(scene, act)
    if act.thread != scene.issue.number:
        # Jobcard's own pull request can have a review and backports, with their cards there.
        return _granted(scene, ((each, _kind_on_pull_request(each)) for each in earlier))
    # Not by the card alone, which may be deleted between one kind's look and another's.
    is_triages_turn = _has_early_command(scene) and is_triaged_unasked(scene)
    has_triage = is_triages_turn or scene.has_card(kinds.TRIAGE, earlier)
    return [kinds.TRIAGE] * has_triage + kinds_asked(scene, earlier)


def is_triaged_unasked(scene: Scene) -> bool:
    issue = scene.issue
    if issue.is_pull_request or issue.is_by_bot:
        return False
    return isinstance(config := scene.config, Config) and config.triage.new_issues


def is_new(plan: Plan, scene: Scene) -> bool:
    return plan.now < scene.issue.created_at + DAY


def open_other_kinds(plan: Plan, scene: Scene) -> None:
    """For the look at the fix."""
    others = set(_kinds_beside_the_fix(scene))
    is_unclaimed = not others and not plan.latest and is_new(plan, scene)
    is_for_triage = (is_unclaimed or _has_early_command(scene)) and is_triaged_unasked(scene)
    # The card is for a ledger that was lost: nobody asked, so nothing else shows that triage.
    if is_for_triage or scene.has_card(kinds.TRIAGE, scene.acts):
        others.add(kinds.TRIAGE)
    plan.decision.opens = others


def has_unreadable_label(scene: Scene, since: float) -> bool:
    """It may name a pipeline, which only the mended configuration can tell."""
    return scene.issue.is_open and any(
        act.kind == "labeled"
        and act.at >= since
        and act.text.casefold() in scene.issue.labels
        and not scene.issue.is_pull_request
        and scene.kind_of_label(act.text) is None
        and not isinstance(scene.config, Config)
        and scene.is_by_writer(act)
        for act in scene.timeline
    )


def _has_early_command(scene: Scene) -> bool:
    """One from before any work was asked for, which is triage's to answer."""
    first = next(filter(command_of, scene.acts), None)
    return first is not None and not kinds_asked(scene, _before(first, scene.acts))
