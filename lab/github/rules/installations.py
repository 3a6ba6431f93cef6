"""Changes to the App's installation on a repository's owner. These events are always sent."""

from typing import Any

from lab.github.model import Installation
from lab.github.scene import Scene
from lab.github.views.accounts import installation_json, user_json
from lab.github.views.repositories import repository_summary_json


def add_repository(scene: Scene) -> None:
    world, repository = scene.world, scene.repository
    if world.installation_for(repository):
        return
    is_new = world.installation_on(repository.owner) is None
    installation = world.ensure_installation(repository.owner)
    installation.repository_ids.add(repository.id)
    if is_new:
        _announce_whole(scene, installation, "created")
    else:
        _announce_selection(scene, installation, "added")


def remove_repository(scene: Scene) -> None:
    if installation := scene.world.installation_for(scene.repository):
        installation.repository_ids.remove(scene.repository.id)
        _announce_selection(scene, installation, "removed")


def set_suspended(scene: Scene, *, suspended: bool) -> None:
    installation = scene.world.installation_on(scene.repository.owner)
    if installation and suspended != (installation.suspended_at is not None):
        installation.suspended_at = scene.world.now() if suspended else None
        installation.suspended_by = scene.actor if suspended else None
        _publish(scene, "installation", installation, "suspend" if suspended else "unsuspend")


def uninstall(scene: Scene) -> None:
    if installation := scene.world.installation_on(scene.repository.owner):
        del scene.world.installations[installation.id]
        _announce_whole(scene, installation, "deleted")


def _announce_whole(scene: Scene, installation: Installation, action: str) -> None:
    repositories = [
        repository_summary_json(scene.world.repositories[repository_id])
        for repository_id in sorted(installation.repository_ids)
    ]
    _publish(scene, "installation", installation, action, repositories=repositories)


def _announce_selection(scene: Scene, installation: Installation, action: str) -> None:
    fields: dict[str, Any] = {
        "repository_selection": "selected",
        "requester": None,
        "repositories_added": [],
        "repositories_removed": [],
        f"repositories_{action}": [repository_summary_json(scene.repository)],
    }
    _publish(scene, "installation_repositories", installation, action, **fields)


def _publish(
    scene: Scene, event: str, installation: Installation, action: str, **extra: Any
) -> None:
    described = installation_json(scene.urls, scene.world.app, installation)
    sender = user_json(scene.urls, scene.actor)
    scene.world.publish(
        event, {"action": action, "installation": described, "sender": sender, **extra}
    )
