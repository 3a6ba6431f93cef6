"""Commit statuses."""

from lab.github.messages import (
    Answer,
    ApiError,
    Json,
)
from lab.github.model import Status
from lab.github.rest.call import Call
from lab.github.rest.fields import check_at_most
from lab.github.rest.lookup import named_commit
from lab.github.rest.routing import Routes
from lab.github.rules import checks
from lab.github.scene import Scene
from lab.github.views.checks import (
    status_json,
    status_summary_json,
)
from lab.github.views.repositories import repository_json

routes = Routes()


@routes.repository("POST", "/statuses/{sha}", "statuses", role="write")
def create_status(call: Call, scene: Scene) -> Answer:
    sha, body = named_commit(scene, call.parts["sha"]), call.body
    body.choice("state", ("error", "failure", "pending", "success"))
    check_at_most("characters", 140, len(body.get("description", str) or ""))
    status = Status(
        call.world.new_id(),
        scene.actor,
        body.get("context", str) or "default",
        body.need("state", str),
        body.get("description", str),
        body.get("target_url", str),
        call.world.now(),
    )
    checks.add_status(scene, sha, status)
    return Answer(201, status_json(scene, sha, status))


@routes.repository("GET", "/commits/{ref*}/statuses", "statuses")
@routes.repository("GET", "/statuses/{ref*}", "statuses")
def list_statuses(call: Call, scene: Scene) -> list[Json]:
    sha = _status_commit(call, scene)
    newest_first = reversed(scene.repository.statuses.get(sha, []))
    return call.page(newest_first, lambda status: status_json(scene, sha, status))


@routes.repository("GET", "/commits/{ref*}/status", "statuses")
def get_combined_status(call: Call, scene: Scene) -> Json:
    sha = _status_commit(call, scene)
    latest = scene.repository.latest_statuses(sha)
    states = {status.state for status in latest}
    # With no statuses at all, the state is "pending".
    calm = "success" if states == {"success"} else "pending"
    return {
        "state": "failure" if states & {"error", "failure"} else calm,
        "sha": sha,
        "total_count": len(latest),
        "statuses": call.page(latest, lambda status: status_summary_json(scene, sha, status)),
        "repository": repository_json(scene),
        "commit_url": f"{scene.api}/commits/{sha}",
        "url": f"{scene.api}/commits/{sha}/status",
    }


def _status_commit(call: Call, scene: Scene) -> str:
    if sha := scene.resolve(call.parts["ref"]):
        return sha
    raise ApiError(404, "Ref not found")
