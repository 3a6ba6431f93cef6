"""Finds what a path names, and filters lists as their query asks."""

from collections.abc import Iterable
from typing import TypeVar

from lab.github.messages import ApiError, moved, not_found
from lab.github.model import Comment, Issue, PullRequest, ReviewComment, Role
from lab.github.rest.call import Call
from lab.github.rules.issues import permission_for
from lab.github.scene import Scene

Dated = TypeVar("Dated", bound=Issue | Comment | ReviewComment)
Listed = TypeVar("Listed", bound=Issue)

# A route under /issues takes either; which one counts depends on what the number names.
ISSUES_OR_PULLS = ("issues", "pull_requests")


def named_commit(scene: Scene, name: str) -> str:
    if sha := scene.resolve(name):
        return sha
    raise ApiError(422, f"No commit found for SHA: {name}")


def named_issue(call: Call, scene: Scene, *, redirects: bool = True) -> Issue:
    """Once an issue is transferred, only some of its paths redirect. The rest are 404."""
    issue = scene.repository.issues.get(int(call.parts["number"]))
    if issue is None or not scene.shows("pulls", issue.id):
        raise not_found()
    require_access(call, scene, issue)
    if new := issue.successor:
        if not redirects or not call.caller.sees(new.repository):
            raise not_found()
        rest = call.canonical_path.split("/", 5)[5:]
        path = "/".join([f"repos/{new.repository.full_name}/issues/{new.number}", *rest])
        raise moved(301, f"{call.urls.api}/{path}")
    status = 200
    if issue.fate:
        status = 410 if issue.fate == "deleted" else call.world.behaviours.converted_issue_status
    if status != 200:
        raise ApiError(410, "This issue was deleted") if status == 410 else not_found()
    return issue


def named_pull(call: Call, scene: Scene) -> PullRequest:
    pull = scene.repository.issues.get(int(call.parts["number"]))
    if not isinstance(pull, PullRequest) or not scene.shows_issue(pull):
        raise not_found()
    return pull


def require_access(call: Call, scene: Scene, issue: Issue, role: Role = "read") -> None:
    scene.require(permission_for(issue), write=not call.request.reads, role=role)


def readable(scene: Scene, issue: Issue) -> bool:
    permitted = scene.caller.may(issue.repository, permission_for(issue), write=False, role="read")
    return permitted and scene.shows_issue(issue)


def in_state(call: Call, issues: Iterable[Listed]) -> list[Listed]:
    state = call.query.choice("state", ("open", "closed", "all")) or "open"
    return [issue for issue in issues if state in ("all", issue.state)]


def updated_since(call: Call, items: Iterable[Dated]) -> list[Dated]:
    since = call.query.time("since")
    return [item for item in items if since is None or int(item.updated_at) >= int(since)]


def ordered(call: Call, items: Iterable[Dated], default_direction: str) -> list[Dated]:
    sort = call.query.get("sort", str)

    def key(item: Dated) -> tuple[float, int]:
        if sort == "comments" and isinstance(item, Issue):
            return len(item.comments), item.id
        return int(item.updated_at if sort == "updated" else item.created_at), item.id

    direction = call.query.choice("direction", ("asc", "desc")) or default_direction
    return sorted(items, key=key, reverse=direction == "desc")
