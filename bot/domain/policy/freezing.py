"""Reads the inputs that a person's ask stands for, and freezes them."""

from bot.domain.config import BrokenConfig, Config
from bot.domain.inputs import Manifest, Purpose
from bot.domain.kinds import FIX, REVIEW
from bot.domain.lifecycles import Reason
from bot.domain.observations import Outcome
from bot.domain.policy.ci_results import failure_brief, read_results
from bot.domain.policy.follow_ups import follow_up_inputs
from bot.domain.policy.plan import Plan
from bot.domain.policy.requests import unanswered_requests
from bot.domain.policy.scene import Scene
from bot.domain.policy.sources import (
    NotReadyError,
    backport_inputs,
    issue_inputs,
    pinned_context,
    review_inputs,
)
from bot.domain.wording import replies


def inputs_are_frozen(plan: Plan, scene: Scene, adopts: str | None = None) -> bool:
    work = plan.work
    if plan.manifest:
        if work.head or work.base_branch == scene.base_branch or plan.is_pushing:
            return True
        plan.defer_to_authority("default_branch_changed")
        plan.thaw()
    try:
        config = _usable_config(scene)
        manifest = _read_inputs(plan, scene, config)
    except NotReadyError as obstacle:
        plan.move(obstacle.reason, obstacle.detail)
        if adopts:
            plan.update(head=None)  # So that the next look adopts it, and no agent runs.
        return False
    if adopts:
        manifest = follow_up_inputs(
            plan, scene, manifest, config, Purpose.ADOPT, adopts=adopts, serial=len(plan.attempts)
        )
    elif work.head:
        manifest = _on_the_branch(plan, scene, manifest, config, work.head)
    plan.freeze(manifest, scene.base_branch)
    return True


def _usable_config(scene: Scene) -> Config:
    if isinstance(config := scene.config, BrokenConfig):
        raise NotReadyError(Reason.CONFIG_INVALID, config.problem)
    return config


def _read_inputs(plan: Plan, scene: Scene, config: Config) -> Manifest:
    base_head = scene.base_head
    if base_head is None:
        why = replies.no_such_branch(scene.target) if scene.target else replies.EMPTY_REPOSITORY
        raise NotReadyError(Reason.TASK_UNAVAILABLE, why)
    read = (
        backport_inputs if scene.target else review_inputs if scene.kind == REVIEW else issue_inputs
    )
    manifest = read(plan, scene, config, base_head)
    needs_template = scene.kind == FIX and not plan.work.pull_request
    template = scene.seen.template(base_head) if needs_template else ""
    return manifest.but(template=template, context=pinned_context(plan, scene, config))


def _on_the_branch(
    plan: Plan, scene: Scene, first: Manifest, config: Config, head: str
) -> Manifest:
    """Building on the branch means that nobody's commit is ever overwritten."""
    requests = tuple(unanswered_requests(plan, scene))
    # A retry may be about what the base fails too. A review is not.
    also = () if requests else (Outcome.FAILING_ON_BASE,)
    brief = failure_brief(scene, read_results(scene, first, head), *also)
    pull_request = scene.pull_request(plan.work.round)
    purpose, merges = first.purpose, None
    if requests:
        purpose = Purpose.REVIEW
    elif pull_request and pull_request.is_mergeable is False:
        purpose, merges = Purpose.REFRESH, first.base
    # With no serial, a change that was left without a verdict is not paid for again.
    return follow_up_inputs(
        plan, scene, first, config, purpose, brief=brief, requests=requests, merges=merges
    )
