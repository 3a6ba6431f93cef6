"""Plays GitHub Actions. A runner has no public API, so this acts on the stand-in directly."""

from collections.abc import Sequence

from lab.github import StandIn
from lab.github.messages import Json
from lab.github.model import CheckRun, WorkflowRun
from lab.github.rules import workflows
from lab.github.scene import Scene


class Runner:
    """A workflow run is named by its id. Nothing runs: the caller says how each job ends."""

    def __init__(self, standin: StandIn, repository: str = "demo/project") -> None:
        self._acts = standin.acts
        self._repository = repository

    def start_workflow(
        self,
        ref: str,
        *jobs: str,
        name: str = "CI",
        event: str = "pull_request",
        later: Sequence[str] = (),
        awaits_approval: bool = False,
    ) -> int:
        """Queues the jobs, by default `test`. Those named in `later` have no check run yet."""
        stopped_by = "action_required" if awaits_approval else None
        return self._start(ref, name, event, jobs or ("test",), later, stopped_by)

    def fail_to_start(self, ref: str, *, name: str = "CI", event: str = "pull_request") -> int:
        """As with a mistake in the workflow's file: `startup_failure`, and no jobs."""
        return self._start(ref, name, event, (), (), "startup_failure")

    def waiting_jobs(self, run_id: int) -> list[str]:
        """Those that `finish_job` can finish now."""
        suite = self._acts.repository(self._repository).workflow_runs[run_id].suite
        unfinished = [job.name for job in suite.latest_runs if job.status != "completed"]
        return [] if suite.stopped_by else [*unfinished, *suite.jobs_to_come]

    def start_job(self, run_id: int, job: str = "test") -> None:
        workflows.start_job(*self._job(run_id, job))

    def finish_job(
        self,
        run_id: int,
        job: str = "test",
        conclusion: str = "success",
        *,
        log: str | bytes | None = "Done.",
        annotations: Sequence[Json] = (),
    ) -> int:
        """Returns the job's id. None loses the log. An annotation needs only a `message`."""
        scene, run, check_run = self._job(run_id, job)
        data = log.encode() if isinstance(log, str) else log
        workflows.finish_job(scene, run, check_run, conclusion, data, annotations)
        return check_run.id

    def _start(
        self,
        ref: str,
        name: str,
        event: str,
        jobs: Sequence[str],
        later: Sequence[str],
        stopped_by: str | None,
    ) -> int:
        scene = self._acts.scene(self._repository)
        sha = scene.resolve(ref)
        if sha is None:
            raise LookupError(f"{self._repository} has no commit {ref}.")
        return workflows.start(scene, sha, name, event, jobs, later, stopped_by).id

    def _job(self, run_id: int, name: str) -> tuple[Scene, WorkflowRun, CheckRun]:
        if name not in self.waiting_jobs(run_id):
            raise LookupError(f"Workflow run {run_id} has no unfinished job {name}.")
        scene = self._acts.scene(self._repository)
        run = scene.repository.workflow_runs[run_id]
        if name in run.suite.jobs_to_come:
            workflows.queue_job(scene, run, name)
        return scene, run, next(job for job in run.suite.latest_runs if job.name == name)
