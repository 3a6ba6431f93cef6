import pytest

from lab.people import Person, Refused
from tests.standin.support import FILES, REPO, announced, as_app, narrowed, status_of


@pytest.fixture
async def issue(github, maintainer):
    number = await maintainer.open_issue("Bug", labels=["jobcard"])
    await maintainer.comment(number, "Hello")
    github.deliveries.clear()
    return number


async def test_a_transferred_issue_redirects_but_its_comments_do_not(github, bot, issue):
    github.add_memory_repository("demo/other", FILES)
    old = await bot.issue(issue)

    number = github.acts.transfer_issue(REPO, issue, "demo/other")

    reply = await bot.send("GET", f"issues/{issue}")
    assert (reply.status, reply.headers["location"]) == (
        301,
        f"{github.api_url}/repos/demo/other/issues/{number}",
    )
    assert (await bot.issue(issue))["id"] != old["id"]
    assert await status_of(bot, "GET", f"issues/{issue}/comments") == 404
    assert len(await Person.at(github, bot.token, "demo/other").comments(number)) == 1
    assert announced(github) == ["issues.transferred", "issues.opened"]


async def test_a_deleted_issue_is_gone(github, bot, issue):
    github.acts.delete_issue(REPO, issue)

    assert await status_of(bot, "GET", f"issues/{issue}") == 410
    assert await bot.every("issues", state="all") == await bot.every("issues/comments") == []
    assert announced(github) == ["issues.deleted"]


@pytest.mark.parametrize("status", [200, 404, 410])
async def test_an_issue_that_became_a_discussion(github, bot, issue, status):
    github.behaviours.converted_issue_status = status

    github.acts.convert_to_discussion(REPO, issue)

    assert await status_of(bot, "GET", f"issues/{issue}") == status


async def test_a_renamed_repository_redirects_to_its_id(github, maintainer, bot, issue):
    await maintainer.request("PATCH", "", {"name": "better"})

    read, write = await bot.send("GET", ""), await bot.send("POST", "issues", {"title": "Hi"})

    assert (read.status, write.status) == (301, 307)
    assert read.headers["location"] == f"{github.api_url}/repositories/{github.repository(REPO).id}"
    assert "/demo/better/" in (await bot.comment(issue, "Still here"))["url"]
    assert announced(github, "repository") == ["repository.renamed"]


async def test_an_archived_repository_is_read_only(github, maintainer, bot, issue):
    github.acts.archive_repository(REPO)

    with pytest.raises(Refused, match=r"403.*archived"):
        await bot.comment(issue, "On it")
    tip = github.repository(REPO).tip("main")
    assert (await github.push(REPO, "fix", tip, expected=None, token=bot.token)).status == 403

    await maintainer.request("PATCH", "", {"archived": False})
    await bot.comment(issue, "On it")


async def test_the_default_branch_can_change(served):
    maintainer = Person.at(served, "maintainer")
    assert await status_of(maintainer, "PATCH", "", {"default_branch": "next"}) == 422
    await maintainer.create_branch("next")

    await maintainer.request("PATCH", "", {"default_branch": "next", "private": True})

    assert await maintainer.default_branch() == "next"
    assert announced(served, "repository") == ["repository.edited", "repository.privatized"]


async def test_a_transferred_repository_needs_the_new_owners_installation(github, bot, issue):
    github.acts.transfer_repository(REPO, "acme", installed=True)

    with pytest.raises(Refused, match="403"):
        await bot.comment(issue, "On it")
    await Person.at(github, github.installation_token("acme/project")).comment(issue, "On it")
    assert announced(github)[:3] == [
        *("installation_repositories.removed", "installation.created", "repository.transferred")
    ]


async def test_a_suspended_installation_can_do_and_hear_nothing(github, clock, maintainer, bot):
    github.acts.suspend_installation(REPO)
    await maintainer.open_issue("Unheard")

    assert await status_of(bot, "GET", "issues") == 403
    with pytest.raises(Refused, match=r"403.*suspended"):
        await narrowed(github, clock.now)

    github.acts.unsuspend_installation(REPO)
    assert await status_of(bot, "GET", "issues") == 200
    assert announced(github) == ["installation.suspend", "installation.unsuspend"]


async def test_reinstalling_gives_a_new_installation(github, clock, bot):
    old, app = github.installation_id(REPO), as_app(github, clock.now)

    github.acts.remove_installation(REPO)
    github.acts.add_to_installation(REPO)

    assert await status_of(bot, "GET", "issues") == 401
    assert await status_of(app, "POST", f"/app/installations/{old}/access_tokens") == 404
    assert (await app.request("GET", "installation"))["id"] != old


async def test_a_repository_can_leave_the_installation_and_return(github, clock, bot, issue):
    github.acts.remove_from_installation(REPO)
    assert await status_of(as_app(github, clock.now), "GET", "installation") == 404
    assert await status_of(bot, "GET", "collaborators/maintainer/permission") == 403

    github.acts.add_to_installation(REPO)

    await bot.comment(issue, "Back")


async def test_a_maintainer_can_lose_write_access(github, maintainer, bot, issue):
    github.acts.set_role(REPO, "maintainer", "read")

    assert (await bot.request("GET", "collaborators/maintainer/permission"))["permission"] == "read"
    with pytest.raises(Refused, match="403"):
        await maintainer.label(issue, "again")
