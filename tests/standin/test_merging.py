import pytest

from lab.people import Refused
from tests.standin.support import REPO, propose

CLOSERS = """query($closed: Boolean = false) { repository(owner: "demo", name: "project") {
  issue(number: 1) { closedByPullRequestsReferences(first: 10, includeClosedPrs: $closed) {
    nodes { number state author { login } repository { nameWithOwner } } } } } }"""


async def computed(person, number):
    await person.pull_request(number)
    return await person.pull_request(number)


@pytest.mark.parametrize("require", ["add_ruleset", "protect_branch"])
async def test_strict_rules_want_the_branch_updated(require, bot, ci, maintainer):
    pull = await propose(bot)
    number = pull["number"]
    await ci.report_check(pull["head"]["sha"])
    await maintainer.commit_file("other.txt", "moved on\n")
    assert (await computed(bot, number))["mergeable_state"] == "clean"

    await getattr(maintainer, require)("main", "test", strict=True)

    assert (await computed(bot, number))["mergeable_state"] == "behind"
    with pytest.raises(Refused, match="is expected"):
        await bot.merge(number)
    with pytest.raises(Refused, match="expected head sha"):
        await bot.request("PUT", f"pulls/{number}/update-branch", {"expected_head_sha": "0" * 40})
    await bot.update_branch(number)
    updated = await computed(bot, number)
    assert (updated["mergeable_state"], updated["changed_files"]) == ("blocked", 1)
    await ci.report_check(updated["head"]["sha"])
    await ci.report_check(updated["head"]["sha"], "optional", "failure")
    assert (await computed(bot, number))["mergeable_state"] == "unstable"
    with pytest.raises(Refused, match="no new commits"):
        await bot.update_branch(number)


async def test_a_conflict_stops_the_update(bot, maintainer):
    number = (await propose(bot))["number"]
    await maintainer.commit_file("fix.txt", "another way\n")

    with pytest.raises(Refused, match="merge conflict"):
        await bot.update_branch(number)


@pytest.mark.parametrize(("method", "added"), [("merge", 3), ("squash", 1), ("rebase", 2)])
async def test_the_merge_commit_is_a_trial_until_the_merge(method, added, bot, maintainer):
    number = (await propose(bot))["number"]
    await bot.commit_file("more.txt", "more\n", branch="fix")
    before = await maintainer.commit_file("other.txt", "moved on\n")
    trial = (await computed(bot, number))["merge_commit_sha"]

    tip = await maintainer.merge(number, method)

    assert trial not in (None, tip)
    assert (await bot.pull_request(number))["merge_commit_sha"] == tip
    assert (await bot.request("GET", f"compare/{before}...main"))["ahead_by"] == added
    assert len(await bot.every(f"pulls/{number}/commits")) == 2


async def test_a_merge_can_delete_the_head_and_move_what_was_stacked_on_it(bot, maintainer):
    await maintainer.delete_branches_on_merge()
    first = await propose(bot)
    await bot.create_branch("next", first["head"]["sha"])
    await bot.commit_file("next.txt", "next\n", branch="next")
    second = await bot.open_pull_request("next", "Next", base="fix")

    await maintainer.merge(first["number"])

    assert list(await bot.branches()) == ["main", "next"]
    stacked = await bot.pull_request(second["number"])
    assert (stacked["state"], stacked["base"]["ref"]) == ("open", "main")


async def test_an_issue_knows_the_pull_requests_that_would_close_it(bot, maintainer):
    await maintainer.open_issue("Bug")
    await propose(maintainer, "closes", "Fixes #1")
    await propose(maintainer, "mentions", "See #1")
    await maintainer.close_pull_request((await propose(maintainer, "left", "Fixes #1"))["number"])

    async def closers(**variables):
        reply = await bot.request("POST", "/graphql", {"query": CLOSERS, "variables": variables})
        return reply["data"]["repository"]["issue"]["closedByPullRequestsReferences"]["nodes"]

    who = {"author": {"login": "maintainer"}, "repository": {"nameWithOwner": REPO}}
    assert await closers() == [{"number": 2, "state": "OPEN", **who}]
    assert [each["state"] for each in await closers(closed=True)] == ["OPEN", "CLOSED"]
