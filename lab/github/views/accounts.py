"""People, Apps and installations."""

from urllib.parse import quote

from lab.github.messages import Json
from lab.github.model import Account, App, Installation
from lab.github.scene import Urls
from lab.github.views.common import node_id, timestamp

FOUNDED = "2020-01-01T00:00:00Z"
_USER_LINKS = {
    "events_url": "/events{/privacy}",
    "followers_url": "/followers",
    "following_url": "/following{/other_user}",
    "gists_url": "/gists{/gist_id}",
    "organizations_url": "/orgs",
    "received_events_url": "/received_events",
    "repos_url": "/repos",
    "starred_url": "/starred{/owner}{/repo}",
    "subscriptions_url": "/subscriptions",
    "url": "",
}


def account_node_id(account: Account) -> str:
    return node_id({"User": "U", "Bot": "BOT", "Organization": "O"}[account.type], account.id)


def user_json(urls: Urls, account: Account) -> Json:
    url = f"{urls.api}/users/{quote(account.login)}"
    page = f"apps/{account.login.removesuffix('[bot]')}" if account.type == "Bot" else account.login
    return {
        "login": account.login,
        "id": account.id,
        "node_id": account_node_id(account),
        "type": account.type,
        "site_admin": False,
        "gravatar_id": "",
        "avatar_url": f"{urls.web}/avatars/u/{account.id}",
        "html_url": f"{urls.web}/{page}",
        **{name: url + path for name, path in _USER_LINKS.items()},
    }


def optional_user_json(urls: Urls, account: Account | None) -> Json | None:
    return user_json(urls, account) if account else None


def profile_json(urls: Urls, account: Account) -> Json:
    return {
        **user_json(urls, account),
        **dict.fromkeys(("bio", "company", "email", "hireable", "location", "name")),
        **dict.fromkeys(("followers", "following", "public_gists", "public_repos"), 0),
        "user_view_type": "public",
        "blog": "",
        "created_at": FOUNDED,
        "updated_at": FOUNDED,
    }


def app_json(urls: Urls, app: App) -> Json:
    page = f"{urls.web}/{urls.apps_section}/{app.slug}"
    return {
        "id": app.id,
        "slug": app.slug,
        "node_id": node_id("A", app.id),
        "client_id": app.client_id,
        "owner": user_json(urls, app.owner),
        "name": app.name,
        "description": "",
        "external_url": page,
        "html_url": page,
        "created_at": FOUNDED,
        "updated_at": FOUNDED,
        "permissions": dict(app.permissions),
        "events": list(app.events),
    }


def hook_config_json(app: App, url: str | None) -> Json:
    return {
        **({"url": url} if url else {}),
        **({"secret": "********"} if app.webhook_secret else {}),
        "content_type": "json",
        "insecure_ssl": "0",
    }


def ping_json(urls: Urls, app: App, url: str) -> Json:
    hook = {
        "type": "App",
        "id": app.id + 1,
        "app_id": app.id,
        "name": "web",
        "active": True,
        "events": list(app.events),
        "config": hook_config_json(app, url),
        "deliveries_url": f"{urls.api}/app/hook/deliveries",
        "created_at": FOUNDED,
        "updated_at": FOUNDED,
    }
    return {"zen": "Check twice, send once.", "hook_id": hook["id"], "hook": hook}


def installation_json(urls: Urls, app: App, installation: Installation) -> Json:
    account = installation.account
    # The published description has the account be both a user and an enterprise.
    as_enterprise = {
        **dict.fromkeys(("name", "slug"), account.login),
        **dict.fromkeys(("created_at", "updated_at"), FOUNDED),
    }
    return {
        "id": installation.id,
        "app_id": app.id,
        "app_slug": app.slug,
        "account": user_json(urls, account) | as_enterprise,
        "target_id": account.id,
        "target_type": account.type,
        "repository_selection": "selected",
        "single_file_name": None,
        "permissions": dict(installation.permissions),
        "events": list(app.events),
        "access_tokens_url": f"{urls.api}/app/installations/{installation.id}/access_tokens",
        "repositories_url": f"{urls.api}/installation/repositories",
        "html_url": f"{urls.web}/settings/installations/{installation.id}",
        "created_at": timestamp(installation.created_at),
        "updated_at": timestamp(installation.created_at),
        "suspended_at": timestamp(installation.suspended_at),
        "suspended_by": optional_user_json(urls, installation.suspended_by),
    }
