"""Changes to a repository itself."""

import re
from typing import Any

from lab.github.forks import copy_store
from lab.github.messages import validation_failed
from lab.github.model import Account, Repository
from lab.github.rules import installations
from lab.github.rules.announce import announce
from lab.github.scene import Scene
from lab.github.views.accounts import user_json


def rename(scene: Scene, name: str) -> None:
    repository, old_name = scene.repository, scene.repository.name
    if name != old_name:
        _check_name(scene, repository.owner, name)
        repository.name = name
        scene.world.register_name(repository)
        _announce(scene, "renamed", changes={"repository": {"name": {"from": old_name}}})


def transfer(scene: Scene, owner: Account, *, installed: bool) -> None:
    repository, old_owner = scene.repository, scene.repository.owner
    _check_name(scene, owner, repository.name)
    installations.remove_repository(scene)
    repository.owner = owner
    scene.world.register_name(repository)
    if installed:
        installations.add_repository(scene)
    previous = {"user": user_json(scene.urls, old_owner)}
    _announce(scene, "transferred", changes={"owner": {"from": previous}})


def fork(scene: Scene) -> Repository:
    """Into the caller's own account, where the App is not installed on it. Once for each."""
    world, parent, login = scene.world, scene.repository, scene.actor.login
    if existing := world.fork_of(parent, login):
        return existing
    _check_name(scene, scene.actor, parent.name)
    name, store = f"{login}/{parent.name}", copy_store(parent.git)
    made = world.add_repository(name, store, private=parent.private, maintainer=login)
    made.parent = parent
    return made


def set_archived(scene: Scene, archived: bool) -> None:
    if archived != scene.repository.archived:
        scene.repository.archived = archived
        _announce(scene, "archived" if archived else "unarchived")


def set_private(scene: Scene, private: bool) -> None:
    if private != scene.repository.private:
        scene.repository.private = private
        _announce(scene, "privatized" if private else "publicized")


def set_default_branch(scene: Scene, branch: str) -> None:
    previous = scene.repository.default_branch
    if branch == previous:
        return
    if scene.repository.tip(branch) is None:
        message = f"The branch {branch} was not found. Please push that ref first."
        raise validation_failed("Repository", "invalid", field="default_branch", message=message)
    scene.git.set_default_branch(branch)
    _announce(scene, "edited", changes={"default_branch": {"from": previous}})


def _check_name(scene: Scene, owner: Account, name: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,100}", name):
        raise validation_failed("Repository", "invalid", field="name")
    if scene.world.is_taken(f"{owner.login}/{name}"):
        message = "name already exists on this account"
        raise validation_failed("Repository", "custom", field="name", message=message)


def _announce(scene: Scene, action: str, **extra: Any) -> None:
    announce(scene, "repository", lambda _: {"action": action, **extra})
