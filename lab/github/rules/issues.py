"""The life of an issue, and of the issue side of a pull request."""

from collections.abc import Iterable
from typing import Any

from lab.github.messages import Json, validation_failed
from lab.github.model import Event, Issue, Label, PullRequest, Revision
from lab.github.rules.announce import announce_issue
from lab.github.rules.references import prose, referenced
from lab.github.scene import Scene
from lab.github.views.issues import label_json

_KEPT_REVISIONS = 100


def permission_for(issue: Issue) -> str:
    return "pull_requests" if isinstance(issue, PullRequest) else "issues"


def check_body(scene: Scene, resource: str, body: str | None) -> None:
    text = body or ""
    in_bytes = scene.world.behaviours.body_limit_counts_bytes
    if len(text.encode()) > 262_144 if in_bytes else len(text) > 65_536:
        message = "Body is too long (maximum is 65536 characters)"
        raise validation_failed(resource, "unprocessable", field="data", message=message)


def check_text(scene: Scene, title: str, body: str | None) -> None:
    if not title.strip():
        raise validation_failed("Issue", "missing_field", field="title")
    if len(title) > 256:
        message = "title is too long (maximum is 256 characters)"
        raise validation_failed("Issue", "custom", field="title", message=message)
    check_body(scene, "Issue", body)


def draft_issue(scene: Scene, title: str, body: str | None) -> Issue:
    """The repository's next issue, not yet filed."""
    check_text(scene, title, body)
    repository, now = scene.repository, scene.world.now()
    number = len(repository.issues) + 1
    return Issue(
        scene.world.new_id(), repository, number, scene.actor, title, body or None, now, now
    )


def open_issue(
    scene: Scene, issue: Issue, label_names: Iterable[str] = (), *, announce_labels: bool = True
) -> None:
    labels = ensure_labels(scene, label_names)
    scene.repository.issues[issue.number] = issue
    issue.labels = list(labels) if scene.world.behaviours.opened_lists_labels else []
    announce_issue(scene, issue, "opened")
    issue.labels = labels
    for label in labels:
        _note_label(scene, issue, "labeled", label, announced=announce_labels)
    cross_reference(scene, issue, issue.body)


def record(
    scene: Scene, issue: Issue, kind: str, source: Issue | None = None, **detail: Any
) -> None:
    event = Event(scene.world.new_id(), kind, scene.actor, scene.world.now(), detail, source)
    issue.events.append(event)
    scene.world.faults.lag.begin("timeline", event.id)
    if source is None:
        issue.updated_at = event.created_at


def cross_reference(scene: Scene, source: Issue, markdown: str | None) -> None:
    for target in referenced(scene, prose(markdown)):
        if target is not source and all(event.source is not source for event in target.events):
            record(scene, target, "cross-referenced", source)


def edit(scene: Scene, issue: Issue, title: str, body: str | None) -> None:
    check_text(scene, title, body)
    changes: Json = {}
    if title != issue.title:
        changes["title"] = {"from": issue.title}
        record(scene, issue, "renamed", rename={"from": issue.title, "to": title})
        issue.title = title
    if (body or None) != issue.body:
        changes["body"] = {"from": issue.body or ""}
        _revise(scene, issue, body or None)
    if changes:
        announce_issue(scene, issue, "edited", changes=changes)


def _revise(scene: Scene, issue: Issue, body: str | None) -> None:
    world = scene.world
    if not issue.revisions:  # The original joins the history only with the first edit.
        issue.revisions.append(Revision(world.new_id(), issue.author, issue.created_at, issue.body))
    issue.body, issue.updated_at = body, world.now()
    issue.revisions.append(Revision(world.new_id(), scene.actor, issue.updated_at, body))
    if len(issue.revisions) > _KEPT_REVISIONS:
        del issue.revisions[1]
    cross_reference(scene, issue, body)


def close(scene: Scene, issue: Issue, reason: str | None = None, commit: str | None = None) -> None:
    if issue.state == "closed":
        return
    issue.closed_at, issue.closed_by = scene.world.now(), scene.actor
    issue.state_reason = None if isinstance(issue, PullRequest) else reason or "completed"
    record(scene, issue, "closed", commit_id=commit, state_reason=issue.state_reason)
    announce_issue(scene, issue, "closed")


def close_referenced(scene: Scene, text: str, commit: str | None = None) -> None:
    for issue in referenced(scene, text, closing=True):
        there = scene.at(issue.repository)
        if issue.repository is scene.repository or there.may("issues", "write"):
            close(there, issue, commit=commit)


def reopen(scene: Scene, issue: Issue) -> None:
    if issue.state == "open":
        return
    issue.closed_at = issue.closed_by = None
    issue.state_reason = None if isinstance(issue, PullRequest) else "reopened"
    record(scene, issue, "reopened")
    announce_issue(scene, issue, "reopened")


def lock(scene: Scene, issue: Issue, reason: str | None) -> None:
    if not issue.locked:
        issue.locked, issue.lock_reason = True, reason
        record(scene, issue, "locked", lock_reason=reason)
        announce_issue(scene, issue, "locked")


def unlock(scene: Scene, issue: Issue) -> None:
    if issue.locked:
        issue.locked, issue.lock_reason = False, None
        record(scene, issue, "unlocked")
        announce_issue(scene, issue, "unlocked")


def ensure_labels(scene: Scene, names: Iterable[str]) -> list[Label]:
    """Names ignore case, and using a new one creates its label."""
    known = scene.repository.labels
    labels = []
    for name in names:
        if not name.strip() or len(name) > 50:
            raise validation_failed("Label", "invalid", field="name", value=name)
        labels.append(known.setdefault(name.lower(), Label(scene.world.new_id(), name)))
    return list(dict.fromkeys(labels))


def set_labels(scene: Scene, issue: Issue, labels: list[Label]) -> None:
    """Every webhook of the batch lists all the labels; only its `label` tells them apart."""
    before, issue.labels = issue.labels, list(dict.fromkeys(labels))
    for label in before:
        if label not in issue.labels:
            _note_label(scene, issue, "unlabeled", label)
    for label in issue.labels:
        if label not in before:
            _note_label(scene, issue, "labeled", label)


def _note_label(
    scene: Scene, issue: Issue, action: str, label: Label, *, announced: bool = True
) -> None:
    record(scene, issue, action, label={"name": label.name, "color": label.color})
    if announced:
        announce_issue(scene, issue, action, label=label_json(scene, label))
