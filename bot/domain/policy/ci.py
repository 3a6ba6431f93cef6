"""What is done about a CI that is not green: wait, run it again, or have the agent repair it."""

from collections.abc import Sequence

from bot.domain.checks import RED, overall
from bot.domain.effects import Rerun
from bot.domain.inputs import Purpose
from bot.domain.lifecycles import EffectState, Reason
from bot.domain.observations import Check, Outcome, WorkflowRun
from bot.domain.policy.attempts import allowed_attempts, attempts_used
from bot.domain.policy.ci_results import failure_brief, read_results, results_on, workflow_runs
from bot.domain.policy.follow_ups import follow_up, verify_head
from bot.domain.policy.moving_base import refresh
from bot.domain.policy.plan import Plan
from bot.domain.policy.scene import Scene

_WAITS = {
    Outcome.PENDING: Reason.CHECKS,
    Outcome.INFRASTRUCTURE: Reason.CHECKS_INFRASTRUCTURE,
    Outcome.AWAITING_APPROVAL: Reason.CHECKS_AWAITING_APPROVAL,
    Outcome.FAILING_ON_BASE: Reason.CHECKS_FAILING_ON_BASE,
    Outcome.CANCELLED: Reason.CHECKS_CANCELLED,
}


def names_with(results: Sequence[Check], *outcomes: Outcome) -> str:
    return "\n".join(sorted({check.name for check in results if check.outcome in outcomes}))


def log_verdict(plan: Plan, commit: str, verdict: Outcome) -> None:
    key = f"ci-{commit}-{verdict}"
    if verdict not in (Outcome.PENDING, Outcome.SKIPPED) and not plan.is_handled(key):
        plan.decision.handled[key] = "logged"
        plan.log("ci", verdict, commit)


def mend(plan: Plan, scene: Scene, commit: str, results: Sequence[Check]) -> None:
    verdict = overall(results)
    if _is_running_again(plan, scene, commit, results):
        plan.move(Reason.CHECKS_RERUNNING, names_with(results, *RED))
    elif verdict is Outcome.FAILED:
        _repair(plan, scene, commit, results)
    elif not (
        verdict is Outcome.FAILING_ON_BASE
        and _base_has_healed(scene, results)
        and refresh(plan, scene)
    ):
        also = Outcome.NEVER_STARTED if verdict is Outcome.PENDING else verdict
        plan.move(_WAITS[verdict], names_with(results, verdict, also))


def _is_running_again(plan: Plan, scene: Scene, commit: str, results: Sequence[Check]) -> bool:
    """What a person cancelled is left so."""
    assert plan.manifest
    red = {c.suite for c in results if c.outcome in RED}
    runs = [run for run in workflow_runs(scene, plan.manifest, commit) if run.suite in red]
    waits = [_awaits(plan, run, plan.manifest.config.checks.reruns) for run in runs]
    # The list of runs can trail their jobs.
    unlisted = red - {run.suite for run in runs}
    waits += [
        plan.is_within_lag(c.started_at + 1) for c in results if c.is_job and c.suite in unlisted
    ]
    return any(waits)


def _awaits(plan: Plan, run: WorkflowRun, reruns: int) -> bool:
    if run.outcome is Outcome.PENDING:
        return True  # GitHub runs no job again, and keeps its log back, until the rest have ended.
    if run.outcome is Outcome.PASSED:
        return plan.is_within_lag(run.updated_at)
    if run.attempt > reruns or run.outcome not in RED:
        return False
    effect = plan.want(Rerun(run.run_id, run.attempt), f"{run.run_id}-{run.attempt}")
    if effect.state is EffectState.COMMITTED:
        return plan.is_within_lag(effect.since)
    is_hopeless = plan.is_spent(effect) or not effect.is_retryable
    return effect.state is not EffectState.REFUSED or not is_hopeless


def _base_has_healed(scene: Scene, results: Sequence[Check]) -> bool:
    base = scene.base_head
    return base is not None and all(
        {twin.outcome.is_green for twin in results_on(scene, base, check)} == {True}
        for check in results
        if check.outcome is Outcome.FAILING_ON_BASE
    )


def _repair(plan: Plan, scene: Scene, commit: str, results: Sequence[Check]) -> None:
    assert plan.manifest
    failed = f"{', '.join(names_with(results, Outcome.FAILED).splitlines())} failed"
    is_ours = any(
        a.artifact_version == commit and a.purpose is not Purpose.ADOPT for a in plan.attempts
    )
    if not is_ours:
        plan.move(Reason.CHECKS_FAILED, f"{failed}, on a commit that is not known to be Jobcard's")
    elif attempts_used(plan.work, plan.attempts) + 1 >= allowed_attempts(plan.manifest, plan.rules):
        plan.move(Reason.CHECKS_FAILED, f"{failed}, and no attempt is left")
    elif follow_up(plan, scene, Purpose.REPAIR, brief=failure_brief(scene, results)):
        plan.update(repairs=plan.work.repairs + 1)


def drop_needless_repair(plan: Plan, scene: Scene) -> bool:
    """The failure was a flake: someone ran the check again, and it passed or yet may."""
    manifest, head = plan.manifest, plan.work.head
    if not manifest or not head or manifest.purpose is not Purpose.REPAIR:
        return False
    if manifest.commit != head or plan.is_pushing:
        return False
    verdict = overall(read_results(scene, manifest, head))
    if not verdict.is_green and (verdict is not Outcome.PENDING or plan.attempt):
        return False
    if verify_head(plan, scene):
        plan.update(repairs=max(plan.work.repairs - 1, 0))
    return True
