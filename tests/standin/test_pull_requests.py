import pytest

from lab.people import Person, Refused
from tests.standin.support import (
    FILES,
    REPO,
    Git,
    announced,
    branch_with_change,
    propose,
    status_of,
)


async def test_only_an_open_pull_request_blocks_a_duplicate(bot):
    first = await propose(bot)
    with pytest.raises(Refused, match=r"A pull request already exists for demo:fix\."):
        await bot.open_pull_request("fix", "Again")

    await bot.close_pull_request(first["number"])

    assert (await bot.open_pull_request("demo:fix", "Again"))["number"] == 2
    assert len(await bot.every("pulls")) == 1
    assert len(await bot.pull_requests()) == 2


async def test_a_pull_request_needs_a_branch_with_commits(bot):
    with pytest.raises(Refused, match='"code": "invalid", "field": "head"'):
        await bot.open_pull_request("fix", "A fix")
    await bot.create_branch("fix")
    with pytest.raises(Refused, match="No commits between main and fix"):
        await bot.open_pull_request("fix", "A fix")


async def test_a_head_filter_without_its_owner_is_ignored(bot):
    await propose(bot, "one")
    await propose(bot, "two")

    assert len(await bot.every("pulls", head="one")) == 2
    assert [pull["head"]["ref"] for pull in await bot.every("pulls", head="demo:one")] == ["one"]


async def test_a_new_commit_synchronizes_the_pull_request(github, bot, maintainer):
    pull = await propose(bot)

    tip = await maintainer.commit_file("README.md", "# Better\n", branch="fix")

    [event] = [each.payload for each in github.deliveries if each.name.endswith("synchronize")]
    assert (event["before"], event["after"]) == (pull["head"]["sha"], tip)
    assert (await bot.request("GET", "git/ref/pull/1/head"))["object"]["sha"] == tip
    files = await bot.every("pulls/1/files")
    assert [(each["filename"], each["status"]) for each in files] == [
        ("README.md", "modified"),
        ("fix.txt", "added"),
    ]
    assert [each["sha"] for each in await bot.every("pulls/1/commits")] == [event["before"], tip]


async def test_deleting_the_head_closes_it_and_a_different_head_cannot_reopen_it(bot, maintainer):
    await propose(bot)

    await maintainer.delete_branch("fix")

    assert (await bot.pull_request(1))["state"] == "closed"
    await branch_with_change(maintainer)
    with pytest.raises(Refused, match="force-pushed or recreated"):
        await maintainer.reopen(1)


async def test_resetting_the_head_to_the_base_closes_it(bot):
    pull = await propose(bot)

    await bot.request("PATCH", "git/refs/heads/fix", {"sha": pull["base"]["sha"], "force": True})

    closed = await bot.pull_request(1)
    assert (closed["state"], closed["merged"]) == ("closed", False)


async def test_a_closed_pull_request_catches_up_when_reopened(bot, maintainer):
    pull = await propose(bot)
    await maintainer.close_pull_request(1)
    tip = await bot.commit_file("more.txt", "more", branch="fix")
    assert (await bot.pull_request(1))["head"]["sha"] == pull["head"]["sha"]

    await maintainer.reopen(1)

    assert (await bot.pull_request(1))["head"]["sha"] == tip


@pytest.mark.parametrize(("method", "commits"), [("merge", 4), ("squash", 3), ("rebase", 3)])
async def test_a_merge_keeps_both_sides_and_closes_the_issue(served, tmp_path, method, commits):
    maintainer, lines = Person.at(served, "maintainer"), FILES["src/lines.txt"]
    issue = await maintainer.open_issue("Bug")
    await maintainer.create_branch("fix")
    await maintainer.commit_file("src/lines.txt", lines.replace("one", "1"), branch="fix")
    await maintainer.commit_file("src/lines.txt", lines.replace("five", "5"))
    pull = await maintainer.open_pull_request("fix", "A fix", f"Fixes #{issue}")

    tip = await maintainer.merge(pull["number"], method)

    git = Git(tmp_path / "clone")
    await git.run("clone", served.clone_url(REPO), ".")
    await git.run("fsck", "--strict")
    assert await git.run("show", f"{tip}:src/lines.txt") == "1\ntwo\nthree\nfour\n5"
    assert await git.run("rev-list", "--count", "HEAD") == str(commits)
    assert (await maintainer.pull_request(pull["number"]))["merge_commit_sha"] == tip
    assert (await maintainer.issue(issue))["state"] == "closed"
    assert announced(served).count("pull_request.closed") == 1


async def test_a_keyword_in_a_commit_message_closes_an_issue_too(maintainer):
    closed, mentioned = await maintainer.open_issue("Bug"), await maintainer.open_issue("Other")

    await maintainer.commit_file(
        "a.txt", "a", message=f"Resolves {REPO}#{closed}, see #{mentioned}"
    )

    assert [issue["number"] for issue in await maintainer.every("issues")] == [mentioned]


async def test_mergeable_is_unknown_at_first_and_a_conflict_cannot_merge(maintainer):
    await propose(maintainer)
    assert [(await maintainer.pull_request(1))["mergeable"] for _ in range(2)] == [None, True]

    await maintainer.commit_file("fix.txt", "something else\n")

    assert [(await maintainer.pull_request(1))["mergeable"] for _ in range(2)] == [None, False]
    assert await status_of(maintainer, "PUT", "pulls/1/merge") == 405


async def test_a_draft_stays_one_over_rest_and_cannot_merge(maintainer):
    await propose(maintainer, draft=True)

    assert (await maintainer.request("PATCH", "pulls/1", {"title": "Ready"}))["draft"]
    assert await status_of(maintainer, "PUT", "pulls/1/merge", {"sha": "0" * 40}) == 409
    assert await status_of(maintainer, "PUT", "pulls/1/merge") == 405
    assert await status_of(maintainer, "GET", "pulls/1/merge") == 404


async def test_drafts_can_be_unsupported(github, bot):
    github.behaviours.drafts_are_supported = False

    with pytest.raises(Refused, match="Draft pull requests are not supported"):
        await propose(bot, draft=True)


async def test_a_retargeted_pull_request_merges_when_its_base_takes_its_commits(maintainer):
    await maintainer.create_branch("stable")
    pull = await propose(maintainer)
    await maintainer.request("PATCH", "pulls/1", {"base": "stable"})

    await maintainer.request("PATCH", "git/refs/heads/stable", {"sha": pull["head"]["sha"]})

    assert (await maintainer.pull_request(1))["merged"]
