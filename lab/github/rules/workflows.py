"""GitHub Actions. A workflow run is a check suite, and its jobs are that suite's check runs."""

from collections.abc import Sequence

from lab.github.messages import ApiError, Json
from lab.github.model import CheckRun, WorkflowRun
from lab.github.rules import checks
from lab.github.rules.announce import announce
from lab.github.scene import Scene
from lab.github.views.common import timestamp
from lab.github.views.workflows import workflow_json, workflow_run_json

_RERUN_SECONDS = 30 * 24 * 3600
_UNSUCCESSFUL = ("failure", "cancelled", "timed_out")
_EXIT_CODE = {"path": ".github", "message": "Process completed with exit code 1."}


def start(
    scene: Scene,
    sha: str,
    name: str,
    event: str,
    jobs: Sequence[str],
    later: Sequence[str],
    stopped_by: str | None,
) -> WorkflowRun:
    """`stopped_by` is the conclusion of a run that gets no jobs."""
    world, runs = scene.world, scene.repository.workflow_runs
    earlier = [run for run in runs.values() if run.name == name]
    suite = checks.start_suite(scene, world.actions, sha)
    suite.stopped_by, suite.jobs_to_come = stopped_by, [*jobs, *later]
    run = WorkflowRun(
        id=world.new_id(),
        workflow_id=earlier[0].workflow_id if earlier else world.new_id(),
        number=len(earlier) + 1,
        suite=suite,
        name=name,
        event=event,
        first_jobs=list(jobs),
        actor=scene.actor,
        triggering_actor=scene.actor,
        started_at=world.now(),
    )
    runs[run.id] = run
    world.faults.lag.begin("workflow_runs", run.id)
    if stopped_by:
        _announce(scene, run, "requested")
        _announce(scene, run, "completed")
    else:
        _begin(scene, run, jobs)
    return run


def approve(scene: Scene, run: WorkflowRun) -> None:
    if run.suite.stopped_by != "action_required":
        raise ApiError(403, "This run is not waiting for approval.")
    run.suite.stopped_by = None
    _attempt_again(scene, run, run.first_jobs)


def rerun(scene: Scene, run: WorkflowRun, *, failed_only: bool) -> None:
    if run.suite.status != "completed":
        raise ApiError(403, "This workflow is already running")
    if scene.world.now() - run.suite.created_at > _RERUN_SECONDS:
        message = "Unable to retry this workflow run because it was created over a month ago"
        raise ApiError(403, message)
    jobs = [
        job.name
        for job in run.suite.latest_runs
        if job.conclusion in _UNSUCCESSFUL or not failed_only
    ]
    if not jobs:
        raise ApiError(403, "This workflow run cannot be retried")
    _attempt_again(scene, run, jobs)


def cancel(scene: Scene, run: WorkflowRun) -> None:
    if run.suite.status == "completed":
        raise ApiError(409, "Cannot cancel a workflow run that is completed.")
    for name in list(run.suite.jobs_to_come):
        queue_job(scene, run, name)
    for job in run.suite.latest_runs:
        if job.status != "completed":
            finish_job(scene, run, job, "cancelled", b"##[error]The operation was canceled.", [])


def queue_job(scene: Scene, run: WorkflowRun, name: str) -> CheckRun:
    job = checks.add_run(scene, run.suite, name)
    job.attempt = run.attempt
    job.details_url = f"{scene.web}/actions/runs/{run.id}/job/{job.id}"
    if name in run.suite.jobs_to_come:
        run.suite.jobs_to_come.remove(name)
    checks.announce_run(scene, job, "created")
    return job


def start_job(scene: Scene, run: WorkflowRun, job: CheckRun) -> None:
    this_attempt = (each for each in run.suite.runs if each.attempt == run.attempt)
    is_first = all(each.status == "queued" for each in this_attempt)
    job.status = "in_progress"
    if is_first:
        _announce(scene, run, "in_progress")


def finish_job(
    scene: Scene,
    run: WorkflowRun,
    job: CheckRun,
    conclusion: str,
    log: bytes | None,
    annotations: Sequence[Json],
) -> None:
    now = scene.world.now()
    start_job(scene, run, job)
    job.status, job.conclusion, job.completed_at = "completed", conclusion, now
    if conclusion == "failure" and not annotations:
        annotations = [_EXIT_CODE]
    for given in annotations:
        line = given.get("start_line", 1)
        usual = {"path": ".github", "annotation_level": "failure", "end_line": line}
        job.annotations.append(usual | {"start_line": line} | given)
    if log is not None and conclusion != "skipped":
        stamp = f"{timestamp(now)} ".replace("Z", ".0000000Z").encode()
        job.log = b"\xef\xbb\xbf" + b"".join(stamp + line + b"\n" for line in log.splitlines())
    checks.announce_run(scene, job, "completed")
    if run.suite.status == "completed":
        _announce(scene, run, "completed")


def _attempt_again(scene: Scene, run: WorkflowRun, jobs: Sequence[str]) -> None:
    run.attempt += 1
    run.triggering_actor, run.started_at = scene.actor, scene.world.now()
    _begin(scene, run, jobs)


def _begin(scene: Scene, run: WorkflowRun, jobs: Sequence[str]) -> None:
    for name in jobs:
        queue_job(scene, run, name)
    if run.attempt == 1:  # A re-run sends no `requested`.
        _announce(scene, run, "requested")


def _announce(scene: Scene, run: WorkflowRun, action: str) -> None:
    def describe(truth: Scene) -> Json:
        described = workflow_run_json(truth, run)
        return {"action": action, "workflow": workflow_json(truth, run), "workflow_run": described}

    announce(scene, "workflow_run", describe)
