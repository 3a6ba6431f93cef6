"""Comments on issues and pull requests."""

from typing import Any

from lab.github.messages import ApiError, Json, validation_failed
from lab.github.model import Comment, Issue
from lab.github.rules.announce import announce
from lab.github.rules.issues import check_body, cross_reference
from lab.github.scene import Scene
from lab.github.views.issues import comment_json, issue_json

_MOST_COMMENTS = 2500


def create(scene: Scene, issue: Issue, body: str) -> Comment:
    world = scene.world
    # An App has no role, so a lock stops it whatever its permissions.
    if issue.locked and not scene.repository.grants(scene.actor, "write"):
        raise ApiError(403, "Unable to create comment because issue is locked.")
    if len(issue.comments) >= _MOST_COMMENTS:
        raise ApiError(403, "Commenting is disabled on issues with more than 2500 comments")
    _check(scene, body)
    via = scene.caller.app or (
        world.app if world.behaviours.people_comment_through_the_app else None
    )
    comment = Comment(world.new_id(), issue, scene.actor, body, world.now(), world.now(), via)
    issue.comments.append(comment)
    scene.repository.comments[comment.id] = comment
    world.faults.lag.begin("comments", comment.id)
    _announce(scene, comment, "created")
    cross_reference(scene, issue, body)
    return comment


def edit(scene: Scene, comment: Comment, body: str) -> None:
    _check(scene, body)
    if body != comment.body:
        changes = {"body": {"from": comment.body}}
        comment.body, comment.updated_at = body, scene.world.now()
        _announce(scene, comment, "edited", changes=changes)
        cross_reference(scene, comment.issue, body)


def delete(scene: Scene, comment: Comment) -> None:
    comment.issue.comments.remove(comment)
    del scene.repository.comments[comment.id]
    _announce(scene, comment, "deleted")


def _check(scene: Scene, body: str) -> None:
    if not body.strip():
        message = "Body cannot be blank"
        raise validation_failed("IssueComment", "unprocessable", field="data", message=message)
    check_body(scene, "IssueComment", body)


def _announce(scene: Scene, comment: Comment, action: str, **extra: Any) -> None:
    def describe(truth: Scene) -> Json:
        issue, rendered = issue_json(truth, comment.issue), comment_json(truth, comment)
        return {"action": action, "issue": issue, "comment": rendered, **extra}

    comment.issue.updated_at = scene.world.now()
    announce(scene, "issue_comment", describe)
