"""The end of GitHub's manifest flow, and the pages on GitHub that belong to an App."""

import json
import secrets
import time
from urllib.parse import quote, urlsplit

from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey

from adapters.github.api import API_VERSION, Api
from adapters.github.credentials import AppCredential
from adapters.github.payloads import Json
from adapters.github.transport import Transport
from bot.ports import HostUnavailableError, RefusedError


def api_url_of(web_url: str) -> str:
    """GitHub's own clouds have the API on a host of its own, and Enterprise Server under a path."""
    host = urlsplit(web_url).netloc.removeprefix("www.")
    is_cloud = host == "github.com" or host.endswith(".ghe.com")
    return f"https://api.{host}" if is_cloud else f"{web_url}/api/v3"


def install_url(app: Json) -> str:
    return f"{app['html_url']}/installations/new"


def settings_url(app: Json) -> str:
    parts, owner = urlsplit(app["html_url"]), app["owner"] or {}
    under = f"/organizations/{owner['login']}" if owner.get("type") == "Organization" else ""
    return f"{parts.scheme}://{parts.netloc}{under}/settings/apps/{app['slug']}"


async def convert(transport: Transport, api_url: str, code: str) -> dict[str, str]:
    """The new App's credentials, by the names of their settings. A code works once, for an hour."""
    url = f"{api_url.rstrip('/')}/app-manifests/{quote(code, safe='')}/conversions"
    headers = {
        "accept": "application/vnd.github+json",
        "user-agent": "jobcard",
        "x-github-api-version": API_VERSION,
    }
    status, _, body = await transport("POST", url, headers, b"")
    if status == 404:
        raise RefusedError(status, "GitHub does not know the code")
    try:
        app = json.loads(body)
        return {
            "app_id": str(app["id"]),
            "private_key": app["pem"],
            # An App with no webhook gets none. This one is ready for the day that it has one.
            "webhook_secret": app["webhook_secret"] or secrets.token_hex(20),
            "client_id": app["client_id"],
            "client_secret": app["client_secret"],
        }
    except (ValueError, LookupError, TypeError):
        raise HostUnavailableError(f"GitHub answered {status} without credentials") from None


async def read_app(
    transport: Transport, api_url: str, app_id: str, key: RSAPrivateKey
) -> tuple[Json, bool]:
    """The App, and whether it is installed anywhere."""
    api = Api(api_url, transport, time.time)
    credential = AppCredential(api, app_id, key)
    app = await api.get(credential, "/app", {})
    return app, bool(await api.get(credential, "/app/installations", {}))
