import asyncio

from lab.people import Person
from tests.standin.support import FILES, REPO, propose, status_of


async def test_lists_come_in_pages_linked_by_repository_id(github, maintainer):
    for number in range(101):
        await maintainer.open_issue(f"Bug {number}")

    first = await maintainer.send("GET", "issues")

    assert len(first.json()) == 30
    following = first.headers["link"].split(">")[0].removeprefix("<")
    assert following == f"{github.api_url}/repositories/{github.repository(REPO).id}/issues?page=2"
    assert (await github.handle("GET", following, {})).json()[0]["number"] == 71
    assert len(await maintainer.request("GET", "issues", per_page=500)) == 100
    assert len(await maintainer.every("issues")) == 101


async def test_a_304_is_free_but_only_for_the_same_token(github, bot):
    first = await bot.send("GET", "issues")
    conditional = {"If-None-Match": first.headers["etag"]}

    again = await bot.send("GET", "issues", headers=conditional)

    assert (again.status, again.headers["x-ratelimit-remaining"]) == (304, "4999")
    assert (await bot.request("GET", "/rate_limit"))["rate"]["used"] == 1
    renewed = Person.at(github, github.installation_token(REPO))
    assert (await renewed.send("GET", "issues", headers=conditional)).status == 200


async def test_urls_follow_the_host_header_and_the_date_follows_the_clock(github):
    reply = await github.handle("GET", "/repos/demo/project", {"Host": "proxy.test:81"})

    assert reply.json()["clone_url"] == "http://proxy.test:81/demo/project.git"
    assert reply.headers["date"] == "Fri, 14 Jul 2017 02:40:00 GMT"


async def test_an_enterprise_server_has_nothing_at_the_public_paths(make_github):
    github = make_github(enterprise=True)
    github.add_memory_repository(REPO, FILES)
    query, token = b'{"query": "{__typename}"}', {"Authorization": "Bearer maintainer"}

    found = await Person.at(github, "maintainer").request("GET", "")

    assert found["url"] == "http://github.test/api/v3/repos/demo/project"
    assert found["clone_url"] == "http://github.test/demo/project.git"
    assert (await github.handle("POST", "/api/graphql", token, query)).status == 200
    for path in ("/graphql", "/api/v3/graphql", "/repos/demo/project/issues"):
        assert (await github.handle("POST", path, token, query)).status == 404


async def test_bad_input_gets_githubs_errors(github, maintainer):
    token = {"Authorization": "Bearer maintainer"}
    assert (await github.handle("POST", f"/repos/{REPO}/issues", token, b"{")).status == 400
    for body in ({}, [], {"title": 7}, {"title": "x" * 257}, {"title": "Hi", "labels": [7]}):
        assert await status_of(maintainer, "POST", "issues", body) == 422
    assert await maintainer.every("issues") == []


async def test_the_newer_api_version_drops_the_merge_commit(github, maintainer):
    await propose(maintainer)

    reply = await maintainer.send("GET", "pulls/1", headers={"X-GitHub-Api-Version": "2026-03-10"})

    assert "merge_commit_sha" not in reply.json()
    github.exchanges.pop()  # The published description is of the older version.


async def test_a_person_works_the_same_over_http(served):
    maintainer = Person(served.api_url, "maintainer")
    number = await maintainer.open_issue("Bug", labels=["needs / triage"])

    await maintainer.unlabel(number, "needs / triage")

    issue = await maintainer.issue(number)
    assert issue["labels"] == []
    assert issue["url"].startswith("http://127.0.0.1:")


async def test_a_test_can_wait_for_a_change(github, maintainer):
    number = await maintainer.open_issue("Bug")
    waiting = asyncio.gather(github.changed(), github.until(lambda: maintainer.comments(number)))

    await asyncio.create_task(maintainer.comment(number, "Hello"))

    _, [comment] = await waiting
    assert comment["body"] == "Hello"


async def test_records_are_bounded_and_a_seed_replays_them(make_github):
    first, second = make_github(seed=7, record_limit=3), make_github(seed=7, record_limit=3)
    for github in (first, second):
        github.add_memory_repository(REPO, FILES)
        await propose(Person.at(github, github.installation_token(REPO)))

    assert len(first.exchanges) == len(first.deliveries) == 3
    assert first.exchanges == second.exchanges
    assert list(map(vars, first.deliveries)) == list(map(vars, second.deliveries))
