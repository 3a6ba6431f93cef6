import hmac
import json

import pytest
from aiohttp import web

from lab.people import Person
from tests.standin.support import FILES, REPO, announced, as_app, propose


@pytest.fixture
def received(github):
    """The titles of the issues whose webhooks arrive."""
    titles = []

    async def receive(headers, body):
        titles.append(json.loads(body)["issue"]["title"])
        return 202

    github.send_webhooks_to(receive)
    return titles


async def test_a_webhook_is_signed_and_sent_again_only_on_request(
    github, maintainer, aiohttp_raw_server
):
    requests = []

    async def receive(request):
        requests.append((request.headers, await request.read()))
        return web.Response(status=500 if len(requests) == 1 else 202)

    github.webhook_url = str((await aiohttp_raw_server(receive)).make_url("/webhook"))
    await maintainer.open_issue("Bug")
    await github.flush()

    [(headers, body)], [delivery] = requests, github.deliveries
    for header, digest in [("X-Hub-Signature-256", "sha256"), ("X-Hub-Signature", "sha1")]:
        signature = hmac.new(github.app.webhook_secret.encode(), body, digest).hexdigest()
        assert headers[header] == f"{digest}={signature}"
    assert (headers["X-GitHub-Event"], delivery.status) == ("issues", 500)
    assert await github.redeliver(delivery) == 202
    assert [each["X-GitHub-Delivery"] for each, _ in requests] == [delivery.guid] * 2


async def test_the_app_hears_only_what_it_subscribed_to_and_may_read(make_github):
    permissions = {"metadata": "read", "contents": "read"}
    github = make_github(events=["create", "delete", "pull_request"], permissions=permissions)
    github.add_memory_repository(REPO, FILES)
    maintainer = Person.at(github, "maintainer")

    await propose(maintainer)
    await maintainer.delete_branch("fix")

    assert announced(github) == ["create", "delete"]


async def test_the_app_finds_a_dropped_webhook_and_asks_for_it(github, clock, maintainer, received):
    github.faults.drop_webhooks("issues.opened")
    for title in "abc":
        await maintainer.open_issue(title)
    await github.flush()
    app, path = as_app(github, clock.now), "/app/hook/deliveries"

    [failed] = await app.request("GET", path, status="failure")
    await app.request("POST", f"{path}/{failed['id']}/attempts")
    await github.flush()

    assert received == ["b", "c", "a"]
    assert (await app.request("GET", f"{path}/{failed['id']}"))["request"]["payload"]["issue"]
    newest = await app.send("GET", path, per_page=1)
    assert (newest.json()[0]["guid"], newest.json()[0]["redelivery"]) == (failed["guid"], True)
    assert "cursor=" in newest.headers["link"]


async def test_webhooks_can_repeat_and_overtake(github, maintainer, received):
    github.faults.reorder_webhooks(times=2)
    github.faults.repeat_webhooks("issues")

    for title in "abcd":
        await maintainer.open_issue(title)
    await github.flush()

    assert received == ["c", "c", "b", "a", "d"]


async def test_a_webhook_can_be_minutes_late(github, clock, maintainer, received):
    github.faults.delay_webhooks("*", 300)
    await maintainer.open_issue("a")
    await github.flush()
    assert received == []

    clock.now += 300
    await github.flush()

    assert received == ["a"]
