"""The App, its installations, its tokens and its webhook deliveries."""

from lab.github.auth import SUSPENDED, covers
from lab.github.messages import Answer, ApiError, Json, not_found
from lab.github.model import Installation, Repository
from lab.github.rest.call import Call
from lab.github.rest.routing import Routes
from lab.github.scene import Scene
from lab.github.tokens import Token
from lab.github.views.accounts import app_json, installation_json
from lab.github.views.common import timestamp
from lab.github.views.repositories import repository_json
from lab.github.webhooks import Attempt

routes = Routes()

_DELIVERIES_KEPT_SECONDS = 3 * 24 * 3600


@routes.top("GET", "/app", by_jwt=True)
def get_app(call: Call) -> Json:
    count = len(call.world.installations)
    return app_json(call.urls, call.world.app) | {"installations_count": count}


@routes.top("GET", "/app/installations", by_jwt=True)
def list_installations(call: Call) -> list[Json]:
    return call.page(call.world.installations.values(), lambda each: _describe(call, each))


@routes.top("GET", "/app/installations/{id#}", by_jwt=True)
def get_installation(call: Call) -> Json:
    return _describe(call, _installation(call))


@routes.repository("GET", "/installation", by_jwt=True)
def get_repository_installation(call: Call, scene: Scene) -> Json:
    installation = call.world.installation_for(scene.repository)
    assert installation, "A JWT sees no other repository."
    return _describe(call, installation)


@routes.top("POST", "/app/installations/{id#}/access_tokens", by_jwt=True)
def create_token(call: Call) -> Answer:
    installation = _installation(call)
    if installation.suspended_at is not None:
        raise ApiError(403, SUSPENDED)
    chosen = _chosen_repositories(call, installation)
    permissions = _chosen_permissions(call, installation)
    token = call.world.tokens.mint(installation, permissions, chosen or None)
    created: Json = {
        "token": token.text,
        "expires_at": timestamp(token.expires_at),
        "permissions": token.permissions,
        "repository_selection": "selected",
    }
    if chosen:
        repositories = [call.world.repositories[each] for each in sorted(chosen)]
        created["repositories"] = [_repository_json(call, each) for each in repositories]
    return Answer(201, created)


@routes.top("GET", "/installation/repositories")
def list_repositories(call: Call) -> Json:
    _token(call)
    reached = [each for each in call.world.repositories.values() if call.caller.reaches(each)]
    return {
        "total_count": len(reached),
        "repository_selection": "selected",
        "repositories": call.page(reached, lambda each: _repository_json(call, each)),
    }


@routes.top("DELETE", "/installation/token")
def revoke_token(call: Call) -> None:
    call.world.tokens.revoke(_token(call))


@routes.top("GET", "/app/hook/deliveries", by_jwt=True)
def list_deliveries(call: Call) -> list[Json]:
    wanted = call.query.choice("status", ("success", "failure"))
    cursor = call.number("cursor", 0)
    found = [
        attempt
        for attempt in _attempts(call)
        if (not cursor or attempt.id < cursor)
        and wanted in (None, "success" if 200 <= attempt.status < 400 else "failure")
    ]
    page = found[: call.page_size]
    if len(found) > len(page):
        call.reply_headers["link"] = call.link("next", cursor=page[-1].id)
    return [_attempt_json(attempt) for attempt in page]


@routes.top("GET", "/app/hook/deliveries/{id#}", by_jwt=True)
def get_delivery(call: Call) -> Json:
    attempt = _attempt(call)
    return {
        **_attempt_json(attempt),
        "request": {"headers": attempt.headers, "payload": attempt.delivery.payload},
        "response": {"headers": None, "payload": None},
    }


@routes.top("POST", "/app/hook/deliveries/{id#}/attempts", by_jwt=True)
def redeliver(call: Call) -> Answer:
    call.world.webhooks.enqueue(_attempt(call).delivery)
    return Answer(202, {})


def _describe(call: Call, installation: Installation) -> Json:
    return installation_json(call.urls, call.world.app, installation)


def _repository_json(call: Call, repository: Repository) -> Json:
    return repository_json(Scene(call.world, call.urls, repository, call.caller))


def _installation(call: Call) -> Installation:
    if found := call.world.installations.get(int(call.parts["id"])):
        return found
    raise not_found()


def _token(call: Call) -> Token:
    if call.caller.token:
        return call.caller.token
    message = "You must authenticate with an installation access token."
    raise ApiError(403 if call.caller.account else 401, message)


def _chosen_repositories(call: Call, installation: Installation) -> set[int]:
    chosen = set(call.body.each("repository_ids", int))
    for name in call.body.each("repositories", str):
        found = call.world.find_repository(f"{installation.account.login}/{name}")
        chosen.add(found.id if found else 0)
    if len(chosen) > 500 or not chosen <= installation.repository_ids:
        raise ApiError(
            422,
            "There is at least one repository that does not exist or is not accessible "
            "to the parent installation.",
        )
    return chosen


def _chosen_permissions(call: Call, installation: Installation) -> dict[str, str]:
    asked = call.body.inner("permissions")
    for name in asked.values:
        level = asked.choice(name, ("read", "write"))
        if not level or not covers(installation.permissions, name, write=level == "write"):
            raise ApiError(422, "The permissions requested are not granted to this installation.")
    return {"metadata": "read", **(asked.values or installation.permissions)}


def _attempts(call: Call) -> list[Attempt]:
    oldest = call.world.now() - _DELIVERIES_KEPT_SECONDS
    return [each for each in reversed(call.world.webhooks.attempts) if each.sent_at >= oldest]


def _attempt(call: Call) -> Attempt:
    for attempt in _attempts(call):
        if attempt.id == int(call.parts["id"]):
            return attempt
    raise not_found()


def _attempt_json(attempt: Attempt) -> Json:
    payload, status = attempt.delivery.payload, attempt.status
    failure = f"Invalid HTTP Response: {status}" if status else "failed to connect to host"
    return {
        "id": attempt.id,
        "guid": attempt.delivery.guid,
        "delivered_at": timestamp(attempt.sent_at),
        "redelivery": attempt.redelivery,
        "duration": 0.0,
        "status": "OK" if 200 <= status < 300 else failure,
        "status_code": status,
        "event": attempt.delivery.event,
        "action": payload.get("action"),
        "installation_id": payload.get("installation", {}).get("id"),
        "repository_id": payload.get("repository", {}).get("id"),
    }
