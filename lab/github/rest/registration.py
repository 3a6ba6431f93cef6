"""The App's credentials, and the settings of its webhook."""

from lab.github.messages import Answer, Json, not_found
from lab.github.rest.call import Call
from lab.github.rest.routing import Routes
from lab.github.rules.manifests import check_url
from lab.github.views.accounts import app_json, hook_config_json

routes = Routes()


@routes.top("POST", "/app-manifests/{code}/conversions")
def convert(call: Call) -> Answer:
    app = call.world.app_codes.redeem(call.parts["code"])
    if app is None:
        raise not_found()
    credentials = {
        "client_secret": app.client_secret,
        "webhook_secret": app.webhook_secret or None,
        "pem": app.private_key_pem,
    }
    return Answer(201, app_json(call.urls, app) | credentials)


@routes.top("GET", "/app/hook/config", by_jwt=True)
def get_hook(call: Call) -> Json:
    _require_hook(call)
    return hook_config_json(call.world.app, call.world.webhooks.url)


@routes.top("PATCH", "/app/hook/config", by_jwt=True)
def update_hook(call: Call) -> Json:
    _require_hook(call)
    url, secret = call.body.get("url", str), call.body.get("secret", str)
    call.body.choice("content_type", ("json",))
    if url is not None:
        call.world.webhooks.point_at(check_url(url))
    if secret is not None:
        call.world.app.webhook_secret = secret
    return hook_config_json(call.world.app, call.world.webhooks.url)


def _require_hook(call: Call) -> None:
    if call.world.webhooks.url is None and call.world.behaviours.missing_hook_is_not_found:
        raise not_found()
