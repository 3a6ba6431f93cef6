"""Where live work stands, worked out afresh on each look, so an obstacle that goes is gone."""

from dataclasses import replace

from bot.domain.config import BrokenConfig
from bot.domain.effects import Effect, Receipt
from bot.domain.inputs import Manifest
from bot.domain.lifecycles import EffectState, Reason
from bot.domain.policy.attempts import follow_attempts
from bot.domain.policy.plan import Plan
from bot.domain.policy.publication import publish
from bot.domain.policy.rounds import end_with_pull_request
from bot.domain.policy.scene import Scene
from bot.domain.policy.task import read_task, title_may_have_changed
from bot.domain.wording import briefing, replies

_REOPENING_SECONDS = 10


def advance(plan: Plan, scene: Scene) -> None:
    if not plan.is_live or _may_be_reopened(plan, scene):
        return
    end_with_pull_request(plan, scene)
    if not plan.is_live:
        return
    if not scene.issue.is_open:
        # Until the lag has passed, the pull request may yet show that its merge closed the issue.
        if not plan.is_within_lag(scene.issue.closed_at or 0):
            plan.defer_to_authority("issue_closed")
    elif scene.repository.is_archived:
        plan.defer_to_authority("repository_archived")
    elif (
        _branch_is_as_expected(plan, scene)
        and _no_earlier_pull_request_is_open(plan, scene)
        and _inputs_are_frozen(plan, scene)
        and (accepted := follow_attempts(plan))
    ):
        publish(plan, scene, accepted)


def _may_be_reopened(plan: Plan, scene: Scene) -> bool:
    """People close a pull request and reopen it at once, to set CI off."""
    pull_request = scene.pull_request(plan.work.round)
    if pull_request is None or pull_request.state != "closed":
        return False
    return plan.is_before((pull_request.closed_at or 0) + _REOPENING_SECONDS)


def _branch_is_as_expected(plan: Plan, scene: Scene) -> bool:
    observed = scene.branch_head(plan.work.round)
    attempt = plan.attempt
    commit = attempt.artifact_version if attempt else None
    if commit and commit != plan.work.head and (push := plan.effect("push", commit)):
        if observed == commit:
            plan.confirm(push, Receipt("the branch is at the commit"))
        if observed == commit or push.state is EffectState.COMMITTED:
            plan.update(head=commit, head_since=plan.now)
    work = plan.work
    if observed == work.head:
        return True
    if work.head is None:
        plan.thaw()
        plan.update(head=observed, head_since=plan.now)
        plan.defer_to_authority("branch_found")
        return _inputs_are_frozen(plan, scene, adopts=observed)
    pushed_from = plan.manifest.commit if plan.manifest and plan.manifest.builds_on_branch else None
    if observed in (None, pushed_from) and plan.is_within_lag(work.head_since):
        return True
    pull_request = scene.pull_request(work.round)
    if observed is None and pull_request:
        # The pull request is about to show as merged or as closed, and that decides.
        plan.look_again(plan.now + plan.rules.lag_seconds)
    elif observed is None:
        plan.defer_to_authority("branch_deleted")
    elif pull_request and not pull_request.is_draft:
        plan.defer_to_authority("branch_moved_in_review", observed)
    else:
        plan.defer_to_authority("branch_moved", observed)
    return False


def _no_earlier_pull_request_is_open(plan: Plan, scene: Scene) -> bool:
    if plan.work.pull_request:
        return True
    for round_ in range(1, plan.work.round):
        opening = plan.effect("pull_request", owner=scene.work_id(round_))
        earlier = scene.pull_request(round_) if scene.branch_head(round_) or opening else None
        if opening and not earlier and _may_yet_show(plan, opening):
            plan.move(Reason.IN_DOUBT, opening.kind)
            return False
        if earlier and earlier.state == "open":
            plan.confirm(opening, Receipt(f"pull request {earlier.number}", earlier.number))
            plan.move(Reason.EARLIER_PULL_REQUEST, str(earlier.number))
            return False
    return True


def _may_yet_show(plan: Plan, effect: Effect) -> bool:
    is_committed = effect.state is EffectState.COMMITTED
    return effect.is_in_flight or (is_committed and plan.is_within_lag(effect.since))


def _inputs_are_frozen(plan: Plan, scene: Scene, adopts: str | None = None) -> bool:
    work, base_branch = plan.work, scene.repository.default_branch
    if plan.manifest and (work.head or work.base_branch == base_branch):
        return True
    if plan.manifest:
        if any(effect.kind == "push" and effect.is_in_flight for effect in plan.effects.values()):
            return True
        plan.defer_to_authority("default_branch_changed")
        plan.thaw()
    config, default_head = scene.config, scene.default_head
    task = read_task(scene, work.ask, work.label)
    if isinstance(config, BrokenConfig):
        plan.move(Reason.CONFIG_INVALID, config.problem)
    elif default_head is None:
        plan.move(Reason.TASK_UNAVAILABLE, replies.EMPTY_REPOSITORY)
    elif task is None:
        plan.move(Reason.TASK_UNAVAILABLE, replies.TEXT_IS_GONE)
    elif title_may_have_changed(scene) and plan.is_within_lag(scene.issue.updated_at):
        plan.move(Reason.ASKED)
    else:
        # Building on the branch means that nobody's commit is ever overwritten.
        on_branch = None if adopts else work.head
        if on_branch:
            failed = [c.name for c in scene.seen.checks(on_branch) if c.outcome == "failed"]
            task = replace(task, text=briefing.with_branch_note(task.text, failed))
        manifest = Manifest(
            repository_id=plan.snapshot.key.repository_id,
            commit=on_branch or default_head,
            task=task,
            config=config,
            default_commit=default_head if on_branch else None,
            adopts=adopts,
        )
        plan.freeze(manifest, base_branch)
        return True
    if adopts:
        plan.update(head=None)  # So that the next look adopts it, and no agent runs.
    return False
