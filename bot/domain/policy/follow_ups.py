"""Input states after the first: the task stays, and what it is done on moves."""

from typing import Any

from bot.domain.config import BrokenConfig, Config
from bot.domain.course import inherited_tests
from bot.domain.inputs import Carry, Manifest, Purpose
from bot.domain.lifecycles import Reason
from bot.domain.policy.plan import Plan
from bot.domain.policy.scene import Scene
from bot.domain.stages import FIX_STAGE
from bot.domain.wording import replies


def follow_up_inputs(
    plan: Plan, scene: Scene, first: Manifest, config: Config, purpose: Purpose, **fields: Any
) -> Manifest:
    """For one more change to `first`'s task: on the branch, or on the base while there is none."""
    if purpose in (Purpose.TASK, Purpose.REPAIR) and _builds_on_a_reproduction(plan, scene):
        config = config.requiring_proof()
    base = scene.base_head or first.base
    on_branch = None if purpose is Purpose.ADOPT else plan.work.head
    return Manifest(
        first.repository_id,
        on_branch or base,
        first.task,
        config,
        default_commit=base if on_branch else None,
        purpose=purpose,
        template=first.template,
        stages=(first.change_stage or FIX_STAGE,),
        context=first.context,
        **fields,
    )


def _builds_on_a_reproduction(plan: Plan, scene: Scene) -> bool:
    """A branch that a person made or changed may lack the test, and could then never pass."""
    tests = set(inherited_tests(plan.attempts))
    if not tests or not plan.work.head:
        return bool(tests)
    if pull_request := scene.pull_request(plan.work.round):
        return not tests.isdisjoint(scene.seen.changed_paths(pull_request.number))
    return all(each.purpose is not Purpose.ADOPT for each in plan.attempts)


def follow_up(plan: Plan, scene: Scene, purpose: Purpose, **fields: Any) -> bool:
    """Queue an attempt that nobody asked for."""
    assert plan.manifest
    if isinstance(config := scene.config, BrokenConfig):
        plan.move(Reason.CONFIG_INVALID, config.problem)
        return False
    manifest = follow_up_inputs(
        plan, scene, plan.manifest, config, purpose, serial=len(plan.attempts), **fields
    )
    plan.thaw()
    plan.freeze(manifest, scene.base_branch)
    plan.log("follow_up", purpose, f"on {manifest.adopts or manifest.commit}")
    plan.move(Reason.QUEUED)
    return True


def carry(plan: Plan, scene: Scene, change: Carry | None, merges: str | None = None) -> None:
    """Move a change that was accepted onto where the branch, or the base, is now."""
    assert plan.manifest
    earlier = plan.manifest
    kept = {"brief": earlier.brief, "requests": earlier.requests, "replays": earlier.replays + 1}
    follow_up(plan, scene, earlier.purpose, carries=change, merges=merges, **kept)


def verify_head(plan: Plan, scene: Scene, recheck: str = "") -> bool:
    return follow_up(plan, scene, Purpose.ADOPT, adopts=plan.work.head, recheck=recheck)


def recheck(plan: Plan, scene: Scene, commit: str, order: str) -> str | None:
    """Re-run was pressed on Jobcard's check."""
    attempt = plan.attempt
    is_judged = attempt is not None and attempt.cause is not None
    if plan.work.head != commit or not (
        attempt and is_judged and attempt.artifact_version == commit
    ):
        return replies.ALREADY_WORKING
    verify_head(plan, scene, order)
    return None
