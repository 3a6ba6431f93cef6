"""Workflows, their runs and their jobs."""

from lab.github.messages import Json
from lab.github.model import CheckRun, WorkflowRun
from lab.github.scene import Scene
from lab.github.views.accounts import FOUNDED, user_json
from lab.github.views.checks import suite_summary_json
from lab.github.views.commits import simple_commit_json
from lab.github.views.common import node_id, timestamp
from lab.github.views.repositories import repository_json

_FROM_SUITE = (
    *("head_branch", "head_sha", "status", "conclusion"),
    *("pull_requests", "created_at", "updated_at"),
)


def workflow_json(scene: Scene, run: WorkflowRun) -> Json:
    return {
        "id": run.workflow_id,
        "node_id": node_id("W", run.workflow_id),
        "name": run.name,
        "path": run.path,
        "state": "active",
        "url": f"{scene.api}/actions/workflows/{run.workflow_id}",
        "html_url": f"{scene.web}/blob/HEAD/{run.path}",
        "badge_url": f"{scene.web}/workflows/{run.workflow_id}/badge.svg",
        "created_at": FOUNDED,
        "updated_at": FOUNDED,
    }


def workflow_run_json(scene: Scene, run: WorkflowRun) -> Json:
    url, suite = _url(scene, run), suite_summary_json(scene, run.suite)
    commit = simple_commit_json(scene, run.suite.head_sha)
    pulls = (pull for pull in scene.repository.pull_requests if pull.head_sha == commit["id"])
    source = next((pull.head_repository for pull in pulls), scene.repository)
    return {
        **{name: suite[name] for name in _FROM_SUITE},
        **{f"{to}_url": f"{url}/{to}" for to in ("jobs", "logs", "artifacts", "cancel", "rerun")},
        **{f"check_suite_{name}": suite[name] for name in ("id", "node_id", "url")},
        "id": run.id,
        "node_id": node_id("WFR", run.id),
        "name": run.name,
        "display_title": commit["message"].partition("\n")[0],
        "path": run.path,
        "event": run.event,
        "run_number": run.number,
        "run_attempt": run.attempt,
        "run_started_at": timestamp(run.started_at),
        "previous_attempt_url": f"{url}/attempts/{run.attempt - 1}" if run.attempt > 1 else None,
        "url": url,
        "html_url": f"{scene.web}/actions/runs/{run.id}",
        "workflow_id": run.workflow_id,
        "workflow_url": workflow_json(scene, run)["url"],
        "actor": user_json(scene.urls, run.actor),
        "triggering_actor": user_json(scene.urls, run.triggering_actor),
        "head_commit": commit,
        "repository": repository_json(scene),
        "head_repository": repository_json(scene.at(source)),
    }


def job_json(scene: Scene, run: WorkflowRun, job: CheckRun) -> Json:
    return {
        **dict.fromkeys(("runner_id", "runner_name", "runner_group_id", "runner_group_name")),
        "id": job.id,
        "node_id": node_id("CR", job.id),
        "name": job.name,
        "workflow_name": run.name,
        "run_id": run.id,
        "run_url": _url(scene, run),
        "run_attempt": job.attempt,
        "head_sha": run.suite.head_sha,
        "head_branch": run.suite.head_branch,
        "url": f"{scene.api}/actions/jobs/{job.id}",
        "html_url": job.details_url,
        "check_run_url": f"{scene.api}/check-runs/{job.id}",
        "status": job.status,
        "conclusion": job.conclusion,
        "created_at": timestamp(job.started_at),
        "started_at": timestamp(job.started_at),
        "completed_at": timestamp(job.completed_at),
        "labels": ["ubuntu-latest"],
        "steps": [],
    }


def _url(scene: Scene, run: WorkflowRun) -> str:
    return f"{scene.api}/actions/runs/{run.id}"
