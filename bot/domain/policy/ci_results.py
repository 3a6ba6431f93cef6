"""CI's results on a commit, with each failure traced to the change, the base or the runner."""

from collections.abc import Sequence
from dataclasses import replace

from bot.domain.checks import is_runner_trouble, judge_checks, latest_results
from bot.domain.effects import CHECK_NAME
from bot.domain.inputs import Manifest
from bot.domain.observations import Check, Outcome, RequiredCheck, WorkflowRun
from bot.domain.policy.scene import Scene
from bot.domain.wording import briefing

# Each costs requests, and the first few failures are what a repair goes by.
_FAILURES_READ = 5


def required_checks(scene: Scene, manifest: Manifest) -> list[RequiredCheck] | None:
    if (named := manifest.config.checks.required) is not None:
        return [RequiredCheck(name) for name in named if name != CHECK_NAME]
    needs = scene.seen.required_checks(scene.base_branch)
    return [need for need in needs if need.name != CHECK_NAME] or None


def workflow_runs(scene: Scene, manifest: Manifest, commit: str) -> list[WorkflowRun]:
    return scene.seen.workflow_runs(commit) if scene.seen.has_workflows(manifest.base) else []


def read_results(scene: Scene, manifest: Manifest, commit: str) -> list[Check]:
    # Runs first: the checks are then at least as new as the run that is said to have ended.
    runs = workflow_runs(scene, manifest, commit)
    results = judge_checks(
        commit, scene.seen.checks(commit), runs, required_checks(scene, manifest)
    )
    read = [c for c in results if c.outcome is Outcome.FAILED and c.is_job][:_FAILURES_READ]
    flaky = [c for c in results if c.outcome is Outcome.FLAKY and c.is_job][:_FAILURES_READ]
    traced = []
    for check in results:
        if check in read and _lost_its_runner(scene, check):
            check = replace(check, outcome=Outcome.INFRASTRUCTURE)
        elif check.outcome is Outcome.FAILED and _fails_on_base(scene, check):
            check = replace(check, outcome=Outcome.FAILING_ON_BASE)
        elif check in flaky and _only_lost_its_runner(scene, check):
            check = replace(check, outcome=Outcome.PASSED)
        traced.append(check)
    return traced


def _lost_its_runner(scene: Scene, job: Check) -> bool:
    if not job.is_job or job.check_run is None:
        return False
    return is_runner_trouble(scene.seen.annotations(job.check_run))


def _only_lost_its_runner(scene: Scene, job: Check) -> bool:
    return all(
        _lost_its_runner(scene, earlier)
        for earlier in scene.seen.checks(job.commit)
        if (earlier.name, earlier.suite, earlier.outcome) == (job.name, job.suite, Outcome.FAILED)
    )


def _fails_on_base(scene: Scene, check: Check) -> bool:
    """Where the branch left the base, or at the base's head, which CI may have merged in."""
    base = scene.base_head
    fork = scene.seen.merge_base(base, check.commit) if base else None
    twins = (twin for at in filter(None, (base, fork)) for twin in results_on(scene, at, check))
    return any(
        twin.outcome is Outcome.FAILED and not _lost_its_runner(scene, twin) for twin in twins
    )


def results_on(scene: Scene, commit: str, like: Check) -> list[Check]:
    results = latest_results(commit, scene.seen.checks(commit))
    return [each for each in results if (each.name, each.app_id) == (like.name, like.app_id)]


def failure_brief(scene: Scene, results: Sequence[Check], *also: Outcome) -> str:
    failed = [check for check in results if check.outcome in (Outcome.FAILED, *also)]
    details = []
    for check in failed[:_FAILURES_READ]:
        parts = [check.report]
        if check.check_run:
            parts += scene.seen.annotations(check.check_run)
            parts.append(scene.seen.job_log(check.check_run) if check.is_job else "")
        details.append((check.name, parts))
    return briefing.failed_checks([check.name for check in failed], details) if failed else ""
