"""A repository's settings, and who may do what in it."""

from lab.github.messages import Answer, ApiError, Json
from lab.github.rest.call import Call
from lab.github.rest.routing import ARCHIVED, Routes
from lab.github.rest.users import named_account
from lab.github.rules import repositories
from lab.github.scene import Scene
from lab.github.views.accounts import user_json
from lab.github.views.repositories import permissions_json, repository_json

routes = Routes()


@routes.repository("GET", "", "metadata")
def get_repository(call: Call, scene: Scene) -> Json:
    described = repository_json(scene) | {"network_count": 0, "subscribers_count": 0}
    if parent := scene.repository.parent:
        described |= dict.fromkeys(("parent", "source"), repository_json(scene.at(parent)))
    return described


@routes.repository("POST", "/forks", "administration")
def create_fork(call: Call, scene: Scene) -> Answer:
    return Answer(202, get_repository(call, scene.at(repositories.fork(scene))))


@routes.repository("PATCH", "", "administration", role="write")
def update_repository(call: Call, scene: Scene) -> Json:
    name, branch = call.body.get("name", str), call.body.get("default_branch", str)
    archived, private = call.body.get("archived", bool), call.body.get("private", bool)
    if scene.repository.archived and archived is not False:
        raise ApiError(403, ARCHIVED)
    if name is not None:
        repositories.rename(scene, name)
    if branch is not None:
        repositories.set_default_branch(scene, branch)
    if private is not None:
        repositories.set_private(scene, private)
    if (tidy := call.body.get("delete_branch_on_merge", bool)) is not None:
        scene.repository.delete_branch_on_merge = tidy
    if archived is not None:
        repositories.set_archived(scene, archived)
    return dict(get_repository(call, scene))


@routes.repository("GET", "/collaborators/{login}/permission", "metadata", role="write")
def get_permission(call: Call, scene: Scene) -> Json:
    account, repository = named_account(call), scene.repository
    role = "none" if account.type == "Bot" else repository.role_of(account)
    role_name = "" if role == "none" else role
    flags = permissions_json(repository, account)
    return {
        "permission": {"maintain": "write", "triage": "read"}.get(role, role),
        "role_name": role_name,
        "user": user_json(scene.urls, account) | {"role_name": role_name, "permissions": flags},
    }
