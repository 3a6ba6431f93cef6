"""Reading an App's manifest, and registering the App that it describes."""

import json
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from lab.github.auth import covers
from lab.github.messages import ApiError
from lab.github.model import Account
from lab.github.rest.fields import Fields
from lab.github.rules.announce import PERMISSION_FOR_EVENT
from lab.github.scene import Urls
from lab.github.views.accounts import ping_json
from lab.github.world import World

_LONGEST_NAME = 34
_KEYS = {
    *("name", "url", "description", "public", "hook_attributes", "redirect_url", "callback_urls"),
    *("setup_url", "setup_on_update", "request_oauth_on_install"),
    *("default_events", "default_permissions"),
}


@dataclass(frozen=True)
class Manifest:
    name: str
    public: bool
    permissions: dict[str, str]
    events: list[str]
    hook_url: str | None
    redirect_url: str
    setup_url: str | None
    callback_urls: list[str]


def read(text: str) -> Manifest:
    try:
        given = Fields(json.loads(text))
    except ValueError:
        raise _invalid("The manifest is not JSON.") from None
    for key in sorted(given.values.keys() - _KEYS):
        raise _invalid(f'"{key}" is not a permitted key.')
    check_url(given.need("url", str))
    asked, hook = given.inner("default_permissions"), given.inner("hook_attributes")
    permissions = {name: asked.choice(name, ("read", "write")) or "read" for name in asked.values}
    permissions.setdefault("metadata", "read")
    events = given.each("default_events", str)
    if (events or "hook_attributes" in given) and not hook.get("url", str):
        raise _invalid("Hook url cannot be blank")
    for event in events:
        if not covers(permissions, PERMISSION_FOR_EVENT.get(event, "")):
            raise _invalid(f"Default events are not supported by permissions: {event}")
    is_hooked = bool(hook.values) and hook.get("active", bool) is not False
    return Manifest(
        name=given.get("name", str) or "",
        public=bool(given.get("public", bool)),
        permissions=permissions,
        events=events,
        hook_url=check_url(hook.need("url", str)) if is_hooked else None,
        redirect_url=check_url(given.need("redirect_url", str)),
        setup_url=check_url(given.need("setup_url", str)) if "setup_url" in given else None,
        callback_urls=[check_url(url) for url in given.each("callback_urls", str)],
    )


def check_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and url.isprintable()
    except ValueError:
        is_valid = False
    if not is_valid:
        raise ApiError(422, f"{url!r} must be a valid URL.")
    return url


def register(world: World, urls: Urls, manifest: Manifest, owner: Account, name: str) -> None:
    app, slug = world.app, re.sub("[^a-z0-9]+", "-", name.lower()).strip("-")
    if app.registered:
        raise ApiError(409, "The stand-in holds one App, and it has been registered.")
    if not slug or len(name) > _LONGEST_NAME:
        raise _invalid(f"Name must have from 1 to {_LONGEST_NAME} characters")
    if slug != app.slug and f"{slug}[bot]" in world.accounts:
        raise _invalid("Name is already taken")
    app.registered, app.slug, app.owner, app.public = True, slug, owner, manifest.public
    app.name, app.account = name, world.ensure_account(f"{slug}[bot]", "Bot")
    app.permissions, app.events = manifest.permissions, manifest.events
    app.setup_url, app.callback_urls = manifest.setup_url, manifest.callback_urls
    world.faults.app_login = app.account.login
    world.webhooks.point_at(manifest.hook_url)
    if manifest.hook_url:
        # It arrives before its receiver can know the secret.
        world.publish("ping", ping_json(urls, app, manifest.hook_url))
    else:
        app.webhook_secret = ""


def _invalid(problem: str) -> ApiError:
    return ApiError(422, f"Invalid GitHub App configuration: {problem}")
