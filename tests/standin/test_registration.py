import json

import pytest

from lab.people import Person, Refused
from tests.standin.support import FILES, REPO, announced, as_app, query_of, status_of

HOME = "http://app.test"
MANIFEST = {
    "name": "Night <Shift>",
    "url": HOME,
    "redirect_url": f"{HOME}/created",
    "setup_url": f"{HOME}/installed",
    "default_permissions": {"issues": "write"},
}
HOOKED = MANIFEST | {"hook_attributes": {"url": f"{HOME}/webhook"}, "default_events": ["issues"]}


@pytest.fixture
def received():
    return []


@pytest.fixture
def github(make_github, request, received):
    async def receive(headers, body):
        received.append(headers["X-GitHub-Event"])
        return 200

    github = make_github(registered=False, enterprise=getattr(request, "param", False))
    github.send_webhooks_to(receive)
    github.add_memory_repository(REPO, FILES)
    return github


async def code_for(github, manifest, under="/organizations/demo"):
    form_url = f"{github.web_url}{under}/settings/apps/new?state=ours"
    back = await Person.at(github, "maintainer").create_app(form_url, manifest)
    assert back.startswith(f"{HOME}/created?")
    assert query_of(back)["state"] == "ours"
    return query_of(back)["code"]


async def convert(github, code):
    return await github.handle("POST", f"{github.api_url}/app-manifests/{code}/conversions", {})


@pytest.mark.parametrize("github", [False, True], indirect=True, ids=["cloud", "enterprise"])
async def test_from_a_manifest_to_an_installed_app(github, clock, maintainer, received):
    assert await status_of(as_app(github, clock.now), "GET", "/app") == 404
    code = await code_for(github, HOOKED)

    app = (await convert(github, code)).json()
    back = await maintainer.install_app(f"{app['html_url']}/installations/new")

    assert (await convert(github, code)).status == 404
    assert (app["slug"], app["owner"]["login"]) == ("night-shift", "demo")
    assert (app["pem"], app["webhook_secret"]) == (
        github.app.private_key_pem,
        github.app.webhook_secret,
    )
    assert query_of(back)["installation_id"] == str(github.installation_id(REPO))
    bot = Person.at(github, github.installation_token(REPO))
    assert (await bot.issue(await bot.open_issue("Hello")))["user"]["login"] == "night-shift[bot]"
    assert await status_of(bot, "GET", "pulls") == 403
    await github.flush()
    assert received == ["ping", "installation", "issues"]
    assert len(await as_app(github, clock.now).request("GET", "/app/hook/deliveries")) == 3


async def test_the_first_post_only_asks_and_shows_the_name_as_text(github):
    form = f"manifest={json.dumps(MANIFEST)}".encode()

    reply = await github.handle("POST", f"{github.web_url}/settings/apps/new", {}, form)

    assert b'value="Night &lt;Shift&gt;"' in reply.body
    assert not github.app.registered


async def test_a_persons_private_app_without_a_hook(github, clock, maintainer):
    app = (await convert(github, await code_for(github, MANIFEST, under=""))).json()

    assert (app["owner"]["login"], app["webhook_secret"]) == ("maintainer", None)
    assert await status_of(as_app(github, clock.now), "GET", "/app/hook/config") == 404
    with pytest.raises(Refused, match="cannot be installed on that account"):
        await maintainer.install_app(f"{app['html_url']}/installations/new")
    assert announced(github) == []


async def test_a_code_lasts_an_hour(github, clock):
    code = await code_for(github, MANIFEST)
    clock.now += 3600

    assert (await convert(github, code)).status == 404


@pytest.mark.parametrize(
    ("mistake", "reason"),
    [
        ({"default_events": ["issues"]}, "Hook url cannot be blank"),
        (HOOKED | {"default_events": ["push"]}, "not supported by permissions: push"),
        ({"redirect_url": "created"}, "must be a valid URL"),
        ({"callback_url": HOME}, "not a permitted key"),
        ({"name": "CI"}, "already taken"),
    ],
)
async def test_a_mistake_in_the_manifest_registers_nothing(github, mistake, reason):
    with pytest.raises(Refused, match=reason):
        await code_for(github, MANIFEST | mistake)

    assert not github.app.registered


async def test_the_hook_can_be_moved_and_its_secret_is_never_shown(github, clock):
    await code_for(github, HOOKED)
    app = as_app(github, clock.now)

    await app.request("PATCH", "/app/hook/config", {"url": f"{HOME}/new", "secret": "rotated"})

    config = await app.request("GET", "/app/hook/config")
    assert (config["url"], config["secret"]) == (f"{HOME}/new", "********")
    assert (github.webhook_url, github.app.webhook_secret) == (f"{HOME}/new", "rotated")


async def test_a_hook_beyond_loopback_fails_without_a_connection(github, monkeypatch):
    connections = []
    monkeypatch.setattr("aiohttp.request", lambda *request, **_: connections.append(request))
    github.send_webhooks_to(None)

    await code_for(github, HOOKED)
    await github.flush()

    assert (connections, github.deliveries[0].status) == ([], 0)
