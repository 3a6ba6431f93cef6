"""Which kind of work an act is meant for. Every kind works that out alike, from GitHub alone."""

from bot.domain import kinds
from bot.domain.config import Config
from bot.domain.observations import Act
from bot.domain.policy.plan import Plan
from bot.domain.policy.scene import Scene, command_of

DAY_SECONDS = 24 * 3600
_MAX_KINDS = 30


def kind_asked_by(scene: Scene, act: Act) -> str | None:
    """Whoever the act is by."""
    if act.kind == "labeled":
        return scene.kind_of_label(act.text)
    command = command_of(act)
    is_here = act.thread == scene.issue.number and scene.issue.is_pull_request
    if command and command.name == "backport" and is_here:
        return kinds.of_backport(command.argument)
    return None


def kinds_asked(scene: Scene, before: Act | None = None) -> list[str]:
    asked = []
    for act in scene.acts:
        if act is before:
            break
        if (kind := kind_asked_by(scene, act)) and scene.is_by_writer(act):
            asked.append(kind)
    return asked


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
    if not others and not plan.latest and is_new(plan, scene) and is_triaged_unasked(scene):
        plan.decision.opens.add(kinds.TRIAGE)


def is_new(plan: Plan, scene: Scene) -> bool:
    return plan.now < scene.issue.created_at + DAY_SECONDS


def is_addressed_here(scene: Scene, act: Act) -> bool:
    """One kind of work takes each command: the fix if there is one, else the last asked for."""
    command = command_of(act)
    assert command
    if act.thread != scene.issue.number:
        return command.name != "backport"
    if command.name == "backport":
        asked = kind_asked_by(scene, act) if scene.is_by_writer(act) else None
        return scene.kind == (asked or kinds.FIX)
    if scene.issue.is_ours:
        return False  # The work that opened this pull request reads its comments.
    earlier = kinds_asked(scene, before=act)
    if kinds.FIX in earlier:
        return scene.kind == kinds.FIX
    if (named := kinds.of_backport(command.argument)) in earlier:
        return scene.kind == named
    if not earlier:
        has_triage_card = scene.has_card_of(kinds.TRIAGE)
        return scene.kind == (kinds.TRIAGE if has_triage_card else kinds.FIX)
    return scene.kind == earlier[-1]


def is_retry(scene: Scene, act: Act) -> bool:
    command = command_of(act)
    return command is not None and command.name == "retry" and is_addressed_here(scene, act)


def is_ask(scene: Scene, act: Act) -> bool:
    """One that can begin a round of this kind of work."""
    if act.kind == "opened":
        return scene.kind == kinds.TRIAGE and is_triaged_unasked(scene)
    return (kind_asked_by(scene, act) == scene.kind or is_retry(scene, act)) and scene.is_by_writer(
        act
    )
