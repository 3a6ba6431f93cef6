"""Check runs, check suites and commit statuses."""

from lab.github.messages import Json
from lab.github.model import CheckRun, CheckSuite, Status
from lab.github.scene import Scene
from lab.github.views.accounts import app_json, user_json
from lab.github.views.commits import quote_path, simple_commit_json
from lab.github.views.common import node_id, timestamp


def suite_summary_json(scene: Scene, suite: CheckSuite) -> Json:
    finished = [run.completed_at for run in suite.runs if run.completed_at]
    return {
        "id": suite.id,
        "node_id": node_id("CS", suite.id),
        "url": f"{scene.api}/check-suites/{suite.id}",
        "head_branch": suite.head_branch,
        "head_sha": suite.head_sha,
        "before": None,
        "after": suite.head_sha,
        "status": suite.status,
        "conclusion": suite.conclusion,
        "app": app_json(scene.urls, suite.app),
        "pull_requests": _pulls_at(scene, suite.head_sha),
        "created_at": timestamp(suite.created_at),
        "updated_at": timestamp(max([suite.created_at, *finished])),
    }


def suite_json(scene: Scene, suite: CheckSuite) -> Json:
    summary = suite_summary_json(scene, suite)
    return {
        **summary,
        "head_commit": simple_commit_json(scene, suite.head_sha),
        "latest_check_runs_count": len(suite.latest_runs),
        "check_runs_url": f"{summary['url']}/check-runs",
    }


def run_json(scene: Scene, run: CheckRun) -> Json:
    url, app = f"{scene.api}/check-runs/{run.id}", app_json(scene.urls, run.suite.app)
    is_job = run.suite.app is scene.world.actions
    return {
        "id": run.id,
        "node_id": node_id("CR", run.id),
        "name": run.name,
        "head_sha": run.suite.head_sha,
        "external_id": run.external_id,
        "url": url,
        "html_url": run.details_url if is_job else f"{scene.web}/runs/{run.id}",
        "details_url": run.details_url or app["external_url"],
        "status": run.status,
        "conclusion": run.conclusion,
        "started_at": timestamp(run.started_at),
        "completed_at": timestamp(run.completed_at),
        "output": {
            **{name: run.output.get(name) for name in ("title", "summary", "text")},
            "annotations_count": len(run.annotations),
            "annotations_url": f"{url}/annotations",
        },
        "check_suite": {"id": run.suite.id},
        "app": app,
        "pull_requests": _pulls_at(scene, run.suite.head_sha),
    }


def annotation_json(scene: Scene, run: CheckRun, annotation: Json) -> Json:
    return {
        **dict.fromkeys(("start_column", "end_column", "title", "raw_details")),
        **annotation,
        "blob_href": f"{scene.web}/blob/{run.suite.head_sha}/{quote_path(annotation['path'])}",
    }


def status_summary_json(scene: Scene, sha: str, status: Status) -> Json:
    return {
        "id": status.id,
        "node_id": node_id("SC", status.id),
        "url": f"{scene.api}/statuses/{sha}",
        "avatar_url": None,
        "state": status.state,
        "context": status.context,
        "description": status.description,
        "target_url": status.target_url,
        "created_at": timestamp(status.created_at),
        "updated_at": timestamp(status.created_at),
    }


def status_json(scene: Scene, sha: str, status: Status) -> Json:
    creator = user_json(scene.urls, status.creator)
    return {**status_summary_json(scene, sha, status), "creator": creator}


def _pulls_at(scene: Scene, sha: str) -> list[Json]:
    repository = {"id": scene.repository.id, "url": scene.api, "name": scene.repository.name}
    return [
        {
            "id": pull.pull_id,
            "number": pull.number,
            "url": f"{scene.api}/pulls/{pull.number}",
            "head": {"ref": pull.head, "sha": sha, "repo": repository},
            "base": {"ref": pull.base, "sha": pull.base_sha, "repo": repository},
        }
        for pull in scene.repository.open_pull_requests
        if pull.head_sha == sha and not pull.is_from_fork and scene.shows_issue(pull)
    ]
