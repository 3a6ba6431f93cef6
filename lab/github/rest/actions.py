"""Workflow runs, their jobs and the jobs' logs."""

from lab.github.messages import Answer, Json, not_found
from lab.github.model import CheckRun, WorkflowRun
from lab.github.rest.call import Call
from lab.github.rest.routing import Routes
from lab.github.rules import workflows
from lab.github.scene import Scene
from lab.github.views.workflows import job_json, workflow_run_json

routes = Routes()

_RUN = "/actions/runs/{id#}"
_JOB = "/actions/jobs/{id#}"


@routes.repository("GET", "/actions/runs", "actions")
def list_runs(call: Call, scene: Scene) -> Json:
    def is_wanted(run: WorkflowRun) -> bool:
        answers_to = {
            "head_sha": (run.suite.head_sha,),
            "branch": (run.suite.head_branch,),
            "event": (run.event,),
            "actor": (run.actor.login,),
            "status": (run.suite.status, run.suite.conclusion),
            "check_suite_id": (str(run.suite.id),),
        }
        asked = call.request.query
        return all(asked[name] in values for name, values in answers_to.items() if name in asked)

    newest_first = reversed(scene.repository.workflow_runs.values())
    found = [run for run in newest_first if is_wanted(run) and scene.shows("workflow_runs", run.id)]
    page = call.page(found, lambda run: workflow_run_json(scene, run))
    return {"total_count": len(found), "workflow_runs": page}


@routes.repository("GET", _RUN, "actions")
def get_run(call: Call, scene: Scene) -> Json:
    return workflow_run_json(scene, _run(call, scene))


@routes.repository("GET", _RUN + "/jobs", "actions")
def list_jobs(call: Call, scene: Scene) -> Json:
    run = _run(call, scene)
    jobs = [job for job in run.suite.runs if scene.shows("check_runs", job.id)]
    if call.query.choice("filter", ("latest", "all")) != "all":
        jobs = list({job.name: job for job in jobs}.values())
    return {"total_count": len(jobs), "jobs": call.page(jobs, lambda j: job_json(scene, run, j))}


@routes.repository("POST", _RUN + "/rerun(?P<failed>-failed-jobs)?", "actions", role="write")
def rerun(call: Call, scene: Scene) -> Answer:
    workflows.rerun(scene, _run(call, scene), failed_only=bool(call.parts["failed"]))
    return Answer(201, {})


@routes.repository("POST", _RUN + "/approve", "actions", role="write")
def approve(call: Call, scene: Scene) -> Answer:
    workflows.approve(scene, _run(call, scene))
    return Answer(201, {})


@routes.repository("POST", _RUN + "/cancel", "actions", role="write")
def cancel(call: Call, scene: Scene) -> Answer:
    workflows.cancel(scene, _run(call, scene))
    return Answer(202, {})


@routes.repository("GET", _JOB, "actions")
def get_job(call: Call, scene: Scene) -> Json:
    return job_json(scene, *_job(call, scene))


@routes.repository("GET", _JOB + "/logs", "actions")
def locate_log(call: Call, scene: Scene) -> Answer:
    _, job = _job(call, scene)
    if job.log is None:
        raise not_found()
    signature = call.world.log_links.issue(job.log)
    return Answer(
        302, None, {"location": f"{call.urls.web}/_storage/logs/{job.id}?sig={signature}"}
    )


def _run(call: Call, scene: Scene) -> WorkflowRun:
    run = scene.repository.workflow_runs.get(int(call.parts["id"]))
    if run is None or not scene.shows("workflow_runs", run.id):
        raise not_found()
    return run


def _job(call: Call, scene: Scene) -> tuple[WorkflowRun, CheckRun]:
    job = scene.repository.check_runs.get(int(call.parts["id"]))
    for run in scene.repository.workflow_runs.values():
        if job and job.suite is run.suite and scene.shows("check_runs", job.id):
            return run, job
    raise not_found()
