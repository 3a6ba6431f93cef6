"""Accounts, what a signed-in person reaches through the App, and the caller's rate limit."""

from lab.github.auth import SUSPENDED
from lab.github.messages import ApiError, Json, not_found
from lab.github.model import Account, Installation, Repository
from lab.github.rest.call import Call
from lab.github.rest.routing import Routes
from lab.github.scene import Scene
from lab.github.views.accounts import installation_json, profile_json
from lab.github.views.repositories import permissions_json, repository_json

routes = Routes()


def named_account(call: Call) -> Account:
    if account := call.world.accounts.get(call.parts["login"].lower()):
        return account
    raise not_found()


@routes.top("GET", "/user")
def get_caller(call: Call) -> Json:
    if call.caller.account is None or call.caller.app:
        raise call.caller.refusal((), write=False, role="read")
    return profile_json(call.urls, call.caller.account)


@routes.top("GET", "/user/installations")
def list_installations(call: Call) -> Json:
    found = _installations(call)
    page = call.page(found, lambda each: installation_json(call.urls, call.world.app, each))
    return {"total_count": len(found), "installations": page}


@routes.top("GET", "/user/installations/{id#}/repositories")
def list_installed_repositories(call: Call) -> Json:
    def describe(repository: Repository) -> Json:
        described = repository_json(Scene(call.world, call.urls, repository, call.caller))
        return described | {"permissions": permissions_json(repository, call.caller.account)}

    for installation, found in _installations(call).items():
        if installation.id == int(call.parts["id"]):
            if installation.suspended_at is not None:
                raise ApiError(403, SUSPENDED)
            return {"total_count": len(found), "repositories": call.page(found, describe)}
    raise not_found()


@routes.top("GET", "/users/{login}")
def get_user(call: Call) -> Json:
    return profile_json(call.urls, named_account(call))


@routes.top("GET", "/rate_limit")
def get_rate_limit(call: Call) -> Json:
    names = ("core", "graphql", "search")
    resources = {name: call.limits.quota(call.caller, name).numbers() for name in names}
    return {"resources": resources, "rate": resources["core"]}


def _installations(call: Call) -> dict[Installation, list[Repository]]:
    """Only where the person has a role: that a repository is public is not enough."""
    if call.caller.through is None:
        message = "You must authenticate with an access token authorized to a GitHub App."
        raise ApiError(403 if call.caller.account else 401, message)
    found: dict[Installation, list[Repository]] = {}
    for repository in call.world.repositories.values():
        installation = call.world.installation_for(repository)
        if installation and repository.roles.get(call.caller.login or "", "none") != "none":
            found.setdefault(installation, []).append(repository)
    return found
