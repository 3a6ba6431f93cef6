"""A repository's labels, and those on an issue."""

from collections.abc import Iterable

from lab.github.messages import Answer, ApiError, Json, not_found, validation_failed
from lab.github.model import Label
from lab.github.rest.call import Call
from lab.github.rest.fields import Fields, typed
from lab.github.rest.lookup import ISSUES_OR_PULLS, named_issue
from lab.github.rest.routing import Routes
from lab.github.rules.issues import ensure_labels, set_labels
from lab.github.scene import Scene
from lab.github.views.issues import label_json

routes = Routes()

_ON_ISSUE = "/issues/{number#}/labels"


def label_names(call: Call) -> list[str]:
    """From `{"labels": [...]}` or a bare list, of names or of objects with a name."""
    sent = call.request.json()
    items = sent if isinstance(sent, list) else call.body.get("labels", list) or []
    return [
        Fields(item).need("name", str) if isinstance(item, dict) else typed(item, str, "labels")
        for item in items
    ]


@routes.repository("GET", "/labels", *ISSUES_OR_PULLS)
def list_labels(call: Call, scene: Scene) -> list[Json]:
    known = scene.repository.labels
    return call.page(sorted(known), lambda key: label_json(scene, known[key]))


@routes.repository("POST", "/labels", *ISSUES_OR_PULLS, role="write")
def create_label(call: Call, scene: Scene) -> Answer:
    name = call.body.need("name", str)
    color, description = call.body.get("color", str), call.body.get("description", str)
    if name.lower() in scene.repository.labels:
        raise validation_failed("Label", "already_exists", field="name")
    [label] = ensure_labels(scene, [name])
    label.color, label.description = color or label.color, description
    return Answer(201, label_json(scene, label))


@routes.repository("GET", "/labels/{name*}", *ISSUES_OR_PULLS)
def get_label(call: Call, scene: Scene) -> Json:
    return label_json(scene, _label(call, scene))


@routes.repository("DELETE", "/labels/{name*}", *ISSUES_OR_PULLS, role="write")
def delete_label(call: Call, scene: Scene) -> None:
    label = _label(call, scene)
    for issue in scene.repository.issues.values():
        if not issue.fate:
            set_labels(scene, issue, [each for each in issue.labels if each is not label])
    del scene.repository.labels[label.name.lower()]


@routes.repository("GET", _ON_ISSUE, *ISSUES_OR_PULLS)
def list_issue_labels(call: Call, scene: Scene) -> list[Json]:
    return call.page(named_issue(call, scene).labels, lambda label: label_json(scene, label))


@routes.repository("POST", _ON_ISSUE, *ISSUES_OR_PULLS, role="triage")
@routes.repository("PUT", _ON_ISSUE, *ISSUES_OR_PULLS, role="triage")
def add_or_set_labels(call: Call, scene: Scene) -> list[Json]:
    issue = named_issue(call, scene)
    kept = issue.labels if call.request.method == "POST" else []
    set_labels(scene, issue, [*kept, *ensure_labels(scene, label_names(call))])
    return _describe(scene, issue.labels)


@routes.repository("DELETE", _ON_ISSUE, *ISSUES_OR_PULLS, role="triage")
def remove_all_labels(call: Call, scene: Scene) -> None:
    set_labels(scene, named_issue(call, scene), [])


@routes.repository("DELETE", _ON_ISSUE + "/{name*}", *ISSUES_OR_PULLS, role="triage")
def remove_label(call: Call, scene: Scene) -> list[Json]:
    issue = named_issue(call, scene)
    kept = [label for label in issue.labels if label.name.lower() != call.parts["name"].lower()]
    if kept == issue.labels:
        raise ApiError(404, "Label does not exist")
    set_labels(scene, issue, kept)
    return _describe(scene, kept)


def _label(call: Call, scene: Scene) -> Label:
    if label := scene.repository.labels.get(call.parts["name"].lower()):
        return label
    raise not_found()


def _describe(scene: Scene, labels: Iterable[Label]) -> list[Json]:
    return [label_json(scene, label) for label in labels]
