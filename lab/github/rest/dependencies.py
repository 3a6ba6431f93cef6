"""Issues that are blocked by other issues, in any repository."""

from collections.abc import Iterable

from lab.github.messages import Answer, Json, not_found, validation_failed
from lab.github.model import Issue, PullRequest
from lab.github.rest.call import Call
from lab.github.rest.lookup import named_issue, readable
from lab.github.rest.routing import Routes
from lab.github.scene import Scene
from lab.github.views.issues import issue_json
from lab.github.views.repositories import repository_json

routes = Routes()

_BLOCKED_BY = "/issues/{number#}/dependencies/blocked_by"
_MOST_BLOCKERS = 50


@routes.repository("GET", _BLOCKED_BY, "issues")
def list_blockers(call: Call, scene: Scene) -> list[Json]:
    return _page(call, scene, named_issue(call, scene).blocked_by)


@routes.repository("GET", "/issues/{number#}/dependencies/blocking", "issues")
def list_blocked(call: Call, scene: Scene) -> list[Json]:
    return _page(call, scene, named_issue(call, scene).blocking)


@routes.repository("POST", _BLOCKED_BY, "issues", role="triage")
def add_blocker(call: Call, scene: Scene) -> Answer:
    issue, blocker = named_issue(call, scene), _by_id(scene, call.body.need("issue_id", int))
    objections = {
        "Dependencies are between issues": PullRequest in (type(issue), type(blocker)),
        "This dependency would create a cycle": blocker is issue or issue in blocker.blocked_by,
        "Target issue has already been taken": blocker in issue.blocked_by,
        f"At most {_MOST_BLOCKERS} issues may block one": len(issue.blocked_by) >= _MOST_BLOCKERS,
    }
    for message in filter(objections.get, objections):
        raise validation_failed("IssueDependency", "custom", message=message)
    issue.blocked_by.append(blocker)
    blocker.blocking.append(issue)
    return Answer(201, issue_json(scene, issue))


@routes.repository("DELETE", _BLOCKED_BY + "/{id#}", "issues", role="triage")
def remove_blocker(call: Call, scene: Scene) -> Json:
    issue, blocker = named_issue(call, scene), _by_id(scene, int(call.parts["id"]))
    if blocker not in issue.blocked_by:
        raise not_found()
    issue.blocked_by.remove(blocker)
    blocker.blocking.remove(issue)
    return issue_json(scene, issue)


def _by_id(scene: Scene, issue_id: int) -> Issue:
    for repository in scene.world.repositories.values():
        for issue in repository.issues.values():
            if issue.id == issue_id and readable(scene, issue):
                return issue
    raise not_found()


def _page(call: Call, scene: Scene, issues: Iterable[Issue]) -> list[Json]:
    """Leaves out what the caller may not read, which the issue's summary still counts."""

    def describe(issue: Issue) -> Json:
        there = scene.at(issue.repository)
        return issue_json(there, issue) | {"repository": repository_json(there)}

    return call.page((issue for issue in issues if readable(scene, issue)), describe)
