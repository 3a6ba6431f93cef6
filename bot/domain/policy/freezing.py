"""Reads the inputs that a person's ask stands for, and freezes them."""

from bot.domain.config import BrokenConfig
from bot.domain.inputs import Manifest, Purpose
from bot.domain.lifecycles import Reason
from bot.domain.policy.ci_results import failure_brief, read_results
from bot.domain.policy.plan import Plan
from bot.domain.policy.requests import unanswered_requests
from bot.domain.policy.scene import Scene
from bot.domain.policy.task import read_task, title_may_have_changed
from bot.domain.wording import replies


def inputs_are_frozen(plan: Plan, scene: Scene, adopts: str | None = None) -> bool:
    work = plan.work
    if plan.manifest:
        if work.head or work.base_branch == scene.base_branch or plan.is_pushing:
            return True
        plan.defer_to_authority("default_branch_changed")
        plan.thaw()
    config, base_head = scene.config, scene.base_head
    task = read_task(scene, work.ask, work.label)
    if isinstance(config, BrokenConfig):
        plan.move(Reason.CONFIG_INVALID, config.problem)
    elif base_head is None:
        plan.move(Reason.TASK_UNAVAILABLE, replies.EMPTY_REPOSITORY)
    elif task is None:
        plan.move(Reason.TASK_UNAVAILABLE, replies.TEXT_IS_GONE)
    elif title_may_have_changed(scene) and plan.is_within_lag(scene.issue.updated_at):
        plan.move(Reason.ASKED)
    else:
        template = "" if work.pull_request else scene.seen.template(scene.default_head or base_head)
        manifest = Manifest(
            plan.snapshot.key.repository_id, base_head, task, config, template=template
        )
        if adopts:
            serial = len(plan.attempts)
            manifest = manifest.but(adopts=adopts, purpose=Purpose.ADOPT, serial=serial)
        elif work.head:
            manifest = _on_the_branch(plan, scene, manifest, work.head)
        plan.freeze(manifest, scene.base_branch)
        return True
    if adopts:
        plan.update(head=None)  # So that the next look adopts it, and no agent runs.
    return False


def _on_the_branch(plan: Plan, scene: Scene, manifest: Manifest, head: str) -> Manifest:
    """Building on the branch means that nobody's commit is ever overwritten."""
    brief = failure_brief(scene, read_results(scene, manifest, head))
    manifest = manifest.but(commit=head, default_commit=manifest.commit, brief=brief)
    if requests := unanswered_requests(plan, scene):
        plan.decision.handled |= {f"request-{each.key}": "taken up" for each in requests}
        return manifest.but(purpose=Purpose.REVIEW, requests=tuple(requests))
    pull_request = scene.pull_request(plan.work.round)
    if pull_request and pull_request.is_mergeable is False:
        return manifest.but(purpose=Purpose.REFRESH, merges=manifest.base)
    return manifest
