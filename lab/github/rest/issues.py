"""Issues, their locks and their timelines."""

from lab.github.messages import Answer, Json
from lab.github.model import Comment, Event, Issue
from lab.github.rest import lookup
from lab.github.rest.call import Call
from lab.github.rest.labels import label_names
from lab.github.rest.lookup import ISSUES_OR_PULLS, named_issue
from lab.github.rest.routing import Routes
from lab.github.rules import issues, pulls
from lab.github.scene import Scene
from lab.github.views.issues import issue_json, timeline_json

routes = Routes()


def apply_edits(call: Call, scene: Scene, issue: Issue) -> None:
    """The part of a PATCH that issues and pull requests share. Authors may edit their own."""
    body = call.body
    state = body.choice("state", ("open", "closed"))
    reason = body.choice("state_reason", ("completed", "not_planned", "duplicate", "reopened"))
    if issue.author != scene.actor:
        rewords = "title" in body or "body" in body
        lookup.require_access(call, scene, issue, "write" if rewords else "triage")
    elif state == "open" and issue.closed_by not in (None, scene.actor):
        lookup.require_access(call, scene, issue, "triage")
    title = body.get("title", str)
    text = body.get("body", str) if "body" in body else issue.body
    issues.edit(scene, issue, issue.title if title is None else title, text)
    pulls.set_state(scene, issue, state, reason)


@routes.repository("GET", "/issues", "issues")
def list_issues(call: Call, scene: Scene) -> list[Json]:
    names = (call.query.get("labels", str) or "").lower().split(",")
    wanted, creator = {name.strip() for name in names} - {""}, call.query.get("creator", str)
    found = [
        issue
        for issue in lookup.in_state(call, scene.repository.issues.values())
        if lookup.readable(scene, issue)
        and wanted <= {label.name.lower() for label in issue.labels}
        and (creator is None or creator.lower() == issue.author.login.lower())
    ]
    listed = lookup.ordered(call, lookup.updated_since(call, found), "desc")
    return call.page(listed, lambda issue: issue_json(scene, issue))


@routes.repository("POST", "/issues", "issues")
def create_issue(call: Call, scene: Scene) -> Answer:
    issue = issues.draft_issue(scene, call.body.need("title", str), call.body.get("body", str))
    # Labels from someone without push access are dropped in silence.
    issues.open_issue(scene, issue, label_names(call) if scene.may("issues", "write") else [])
    return Answer(201, issue_json(scene, issue))


@routes.repository("GET", "/issues/{number#}", *ISSUES_OR_PULLS)
def get_issue(call: Call, scene: Scene) -> Json:
    return issue_json(scene, named_issue(call, scene))


@routes.repository("PATCH", "/issues/{number#}", *ISSUES_OR_PULLS)
def update_issue(call: Call, scene: Scene) -> Json:
    issue, names = named_issue(call, scene), label_names(call)
    apply_edits(call, scene, issue)
    if "labels" in call.body and scene.may(issues.permission_for(issue), "triage"):
        issues.set_labels(scene, issue, issues.ensure_labels(scene, names))
    return issue_json(scene, issue)


@routes.repository("PUT", "/issues/{number#}/lock", *ISSUES_OR_PULLS, role="write")
def lock(call: Call, scene: Scene) -> None:
    reason = call.body.choice("lock_reason", ("off-topic", "too heated", "resolved", "spam"))
    issues.lock(scene, named_issue(call, scene, redirects=False), reason)


@routes.repository("DELETE", "/issues/{number#}/lock", *ISSUES_OR_PULLS, role="write")
def unlock(call: Call, scene: Scene) -> None:
    issues.unlock(scene, named_issue(call, scene, redirects=False))


@routes.repository("GET", "/issues/{number#}/events", *ISSUES_OR_PULLS)
def list_events(call: Call, scene: Scene) -> list[Json]:
    issue = named_issue(call, scene, redirects=False)
    return _page(call, scene, [event for event in issue.events if event.source is None])


@routes.repository("GET", "/issues/{number#}/timeline", *ISSUES_OR_PULLS)
def list_timeline(call: Call, scene: Scene) -> list[Json]:
    issue = named_issue(call, scene, redirects=False)
    events = [
        each for each in issue.events if not each.source or lookup.readable(scene, each.source)
    ]
    comments = [each for each in issue.comments if scene.shows("comments", each.id)]
    return _page(call, scene, [*events, *comments])


def _page(call: Call, scene: Scene, entries: list[Event | Comment]) -> list[Json]:
    shown = [entry for entry in entries if scene.shows("timeline", entry.id)]
    shown.sort(key=lambda entry: (entry.created_at, entry.id))
    return call.page(shown, lambda entry: timeline_json(scene, entry))
