"""Accounts, and the caller's own rate limit."""

from lab.github.messages import Json, not_found
from lab.github.model import Account
from lab.github.rest.call import Call
from lab.github.rest.routing import Routes
from lab.github.views.accounts import profile_json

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


@routes.top("GET", "/users/{login}")
def get_user(call: Call) -> Json:
    return profile_json(call.urls, named_account(call))


@routes.top("GET", "/rate_limit")
def get_rate_limit(call: Call) -> Json:
    names = ("core", "graphql", "search")
    resources = {name: call.limits.quota(call.caller, name).numbers() for name in names}
    return {"resources": resources, "rate": resources["core"]}
