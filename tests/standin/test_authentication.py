import re

import pytest

from lab.people import Person, Refused
from tests.standin.support import FILES, REPO, as_app, narrowed, propose, status_of


async def test_the_app_finds_its_installation_and_mints_a_long_token(github, clock):
    app = as_app(github, clock.now)
    assert (await app.request("GET", "/app"))["slug"] == "jobcard"
    [installation] = await app.request("GET", "/app/installations")
    assert installation == await app.request("GET", "installation")
    assert installation == await app.request("GET", f"/app/installations/{installation['id']}")

    bot = await narrowed(github, clock.now)

    assert re.fullmatch(rf"ghs_{github.app.id}_[A-Za-z0-9._-]{{500,}}", bot.token)
    listed = await bot.every("/installation/repositories", "repositories")
    assert [each["full_name"] for each in listed] == [REPO]
    assert github.exchanges[-1].actor == "jobcard[bot]"


@pytest.mark.parametrize(
    ("drift", "life", "complaint"),
    [(0, 601, "too far in the future"), (-600, 540, "'exp'"), (120, 60, "'iat'")],
)
async def test_a_jwt_is_judged_by_the_standins_clock(github, clock, drift, life, complaint):
    with pytest.raises(Refused, match=f"401.*{complaint}"):
        await as_app(github, clock.now + drift, life=life).request("GET", "/app")


async def test_jwts_and_tokens_do_not_stand_in_for_each_other(github, clock, bot):
    app = as_app(github, clock.now)
    assert await status_of(bot, "GET", "/app") == 401
    assert await status_of(app, "GET", "issues") == 401
    assert await status_of(Person.at(github, app.token[:-8] + "A" * 8), "GET", "/app") == 401


async def test_a_token_dies_after_an_hour_or_when_revoked(github, clock, bot):
    clock.now += 3599
    younger = await narrowed(github, clock.now)
    assert await status_of(bot, "GET", "issues") == 200
    clock.now += 1
    assert await status_of(bot, "GET", "issues") == 401

    await younger.request("DELETE", "/installation/token")
    assert await status_of(younger, "GET", "issues") == 401


async def test_a_token_holds_only_the_permissions_it_asked_for(github, clock, maintainer):
    issue, pull = await maintainer.open_issue("Bug"), await propose(maintainer)
    bot = await narrowed(github, clock.now, permissions={"issues": "write"})

    await bot.comment(issue, "On it")
    refusal = await bot.send("POST", f"issues/{pull['number']}/comments", {"body": "On it"})

    assert refusal.json()["message"] == "Resource not accessible by integration"
    assert refusal.headers["x-accepted-github-permissions"] == "pull_requests=write"
    assert await status_of(bot, "GET", "contents/README.md") == 403
    with pytest.raises(Refused, match="422"):
        await narrowed(github, clock.now, permissions={"workflows": "write"})


async def test_a_token_holds_only_the_repositories_it_asked_for(github, clock):
    github.add_memory_repository("demo/secret", FILES, private=True)
    github.add_memory_repository("demo/open", FILES)
    bot = await narrowed(github, clock.now, repository_ids=[github.repository(REPO).id])

    assert await status_of(bot, "GET", "/repos/demo/secret") == 404
    assert await status_of(bot, "GET", "/repos/demo/open") == 200
    assert await status_of(bot, "POST", "/repos/demo/open/issues", {"title": "Hi"}) == 403
    with pytest.raises(Refused, match="422"):
        await narrowed(github, clock.now, repository_ids=[1])


async def test_anyone_reads_a_public_repository_and_nothing_more(github):
    github.add_memory_repository("demo/secret", FILES, private=True)

    assert (await github.handle("GET", "/repos/demo/project/issues", {})).status == 200
    assert (await github.handle("GET", "/repos/demo/secret", {})).status == 404
    reply = await github.handle("POST", "/repos/demo/project/issues", {}, b'{"title": "Hi"}')
    assert reply.status == 401


async def test_people_have_a_user_page_and_apps_only_a_bot_account(github, bot):
    reply = await github.handle("GET", "/user", {"Authorization": "token triager"})
    assert reply.json()["login"] == "triager"
    assert await status_of(bot, "GET", "/user") == 403
    assert (await bot.request("GET", "/users/jobcard[bot]"))["type"] == "Bot"


@pytest.mark.parametrize(
    ("login", "permission", "role"),
    [("maintainer", "write", "write"), ("triager", "read", "triage"), ("outsider", "read", "read")],
)
async def test_the_permission_endpoint_folds_triage_into_read(bot, login, permission, role):
    found = await bot.request("GET", f"collaborators/{login}/permission")
    assert (found["permission"], found["role_name"]) == (permission, role)
