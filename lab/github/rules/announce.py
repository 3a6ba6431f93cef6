"""Which webhooks the App gets, and the envelope that they share."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from lab.github.auth import Caller, covers
from lab.github.messages import Json
from lab.github.model import App, Installation, Issue, PullRequest
from lab.github.scene import Scene
from lab.github.views.accounts import user_json
from lab.github.views.common import node_id
from lab.github.views.issues import issue_json
from lab.github.views.pulls import pull_json
from lab.github.views.repositories import repository_json

PERMISSION_FOR_EVENT = {
    "check_run": "checks",
    "check_suite": "checks",
    "create": "contents",
    "delete": "contents",
    "issue_comment": "issues",
    "issues": "issues",
    "pull_request": "pull_requests",
    "pull_request_review": "pull_requests",
    "pull_request_review_comment": "pull_requests",
    "push": "contents",
    "repository": "metadata",
    "status": "statuses",
    "workflow_run": "actions",
}


def announce(
    scene: Scene, event: str, describe: Callable[[Scene], Json], *, checks_of: App | None = None
) -> None:
    """`describe` runs only if the App listens, and sees the truth even while reads lag."""
    installation = scene.world.installation_for(scene.repository)
    if installation is None or not _listens(scene, installation, event, checks_of):
        return
    envelope = {
        "repository": repository_json(scene),
        "sender": user_json(scene.urls, scene.actor),
        "installation": {"id": installation.id, "node_id": node_id("II", installation.id)},
    }
    scene.world.publish(event, envelope | describe(replace(scene, caller=Caller(scene.actor))))


def announce_issue(scene: Scene, issue: Issue, action: str, **extra: Any) -> None:
    """For a pull request, the same acts arrive as `pull_request` events."""

    def describe(truth: Scene) -> Json:
        if isinstance(issue, PullRequest):
            subject = {"number": issue.number, "pull_request": pull_json(truth, issue)}
        else:
            subject = {"issue": issue_json(truth, issue)}
        return {"action": action, **subject, **extra}

    announce(scene, "pull_request" if isinstance(issue, PullRequest) else "issues", describe)


def _listens(scene: Scene, installation: Installation, event: str, checks_of: App | None) -> bool:
    world, permissions = scene.world, installation.permissions
    if installation.suspended_at is not None:
        return False
    if not covers(permissions, PERMISSION_FOR_EVENT[event]):
        return False
    if checks_of and covers(permissions, "checks", write=True):
        # Checks write subscribes an App to check events without its asking.
        automatic = checks_of is world.app or world.behaviours.auto_subscription_covers_other_apps
        return automatic or event in world.app.events
    return event in world.app.events
