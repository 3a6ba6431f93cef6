"""Changes to the App's installation on a repository's owner. These events are always sent."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from lab.github.model import Account, Installation, Repository
from lab.github.scene import Scene, Urls
from lab.github.views.accounts import installation_json, user_json
from lab.github.views.repositories import repository_summary_json
from lab.github.world import World


@dataclass(frozen=True)
class Installer:
    """Whoever changes an installation, which need hold no repository."""

    world: World
    urls: Urls
    person: Account

    @classmethod
    def of(cls, scene: Scene) -> Self:
        return cls(scene.world, scene.urls, scene.actor)


def install(by: Installer, account: Account, repositories: Sequence[Repository]) -> Installation:
    is_new = by.world.installation_on(account) is None
    installation = by.world.ensure_installation(account)
    added = [each for each in repositories if each.id not in installation.repository_ids]
    installation.repository_ids.update(each.id for each in added)
    if is_new:
        _announce_whole(by, installation, "created")
    elif added:
        _announce_selection(by, installation, "added", added)
    return installation


def add_repository(scene: Scene) -> None:
    install(Installer.of(scene), scene.repository.owner, [scene.repository])


def remove_repository(scene: Scene) -> None:
    if installation := scene.world.installation_for(scene.repository):
        installation.repository_ids.remove(scene.repository.id)
        _announce_selection(Installer.of(scene), installation, "removed", [scene.repository])


def set_suspended(scene: Scene, *, suspended: bool) -> None:
    installation = scene.world.installation_on(scene.repository.owner)
    if installation and suspended != (installation.suspended_at is not None):
        installation.suspended_at = scene.world.now() if suspended else None
        installation.suspended_by = scene.actor if suspended else None
        action = "suspend" if suspended else "unsuspend"
        _publish(Installer.of(scene), "installation", installation, action)


def uninstall(scene: Scene) -> None:
    if installation := scene.world.installation_on(scene.repository.owner):
        del scene.world.installations[installation.id]
        _announce_whole(Installer.of(scene), installation, "deleted")


def _announce_whole(by: Installer, installation: Installation, action: str) -> None:
    repositories = [
        repository_summary_json(by.world.repositories[repository_id])
        for repository_id in sorted(installation.repository_ids)
    ]
    _publish(by, "installation", installation, action, repositories=repositories)


def _announce_selection(
    by: Installer, installation: Installation, action: str, changed: Sequence[Repository]
) -> None:
    fields: dict[str, Any] = {
        "repository_selection": "selected",
        "requester": None,
        "repositories_added": [],
        "repositories_removed": [],
        f"repositories_{action}": [repository_summary_json(each) for each in changed],
    }
    _publish(by, "installation_repositories", installation, action, **fields)


def _publish(
    by: Installer, event: str, installation: Installation, action: str, **extra: Any
) -> None:
    described = installation_json(by.urls, by.world.app, installation)
    sender = user_json(by.urls, by.person)
    by.world.publish(
        event, {"action": action, "installation": described, "sender": sender, **extra}
    )
