import pytest

from lab.people import Person, Refused, Runner
from tests.standin.support import REPO, Git, announced, branch_with_change, remote, status_of


async def test_a_pull_request_follows_the_fork_and_not_a_namesake(
    github, outsider, maintainer, bot
):
    fork = await outsider.fork()
    await branch_with_change(fork)
    await branch_with_change(maintainer)
    number = (await outsider.open_pull_request("outsider:fix", "Mine"))["number"]
    await maintainer.open_pull_request("fix", "No duplicate")

    tip = await fork.commit_file("more.txt", "more\n", branch="fix")
    await maintainer.delete_branch("fix")
    await maintainer.label(number, "review")

    [pull] = await bot.every("pulls")
    assert (pull["head"]["sha"], pull["head"]["repo"]["full_name"]) == (tip, "outsider/project")
    assert len(await bot.every("pulls", head="demo:fix")) == 0
    assert announced(github, "pull_request")[2:] == [
        "pull_request.synchronize",
        "pull_request.closed",
        "pull_request.labeled",
    ]
    assert github.deliveries[-1].payload["label"]["name"] == "review"
    with pytest.raises(Refused, match="already exists for outsider:fix"):
        await outsider.open_pull_request("outsider:fix", "Again")


async def test_checks_name_no_pull_request_from_a_fork(github, outsider, bot):
    sha = await (await outsider.fork()).commit_file("new.txt", "new\n")
    await outsider.open_pull_request("outsider:main", "Mine")

    Runner(github).start_workflow(sha)

    [check], [run] = await bot.check_runs(sha), await bot.workflow_runs(sha)
    assert check["pull_requests"] == run["pull_requests"] == []
    assert run["head_repository"]["fork"]


async def test_the_app_cannot_write_to_a_fork_and_a_merge_leaves_it(outsider, maintainer, bot):
    await maintainer.delete_branches_on_merge()
    fork = await outsider.fork()
    await branch_with_change(fork)
    number = (await outsider.open_pull_request("outsider:fix", "Mine"))["number"]
    await maintainer.commit_file("other.txt", "moved on\n")

    assert await status_of(bot, "PUT", f"pulls/{number}/update-branch") == 403
    await outsider.update_branch(number)
    await maintainer.merge(number)

    assert await fork.read_file("other.txt", "fix") == b"moved on\n"
    assert await bot.read_file("fix.txt") == b"changed\n"


async def test_git_fetches_a_forks_commits_from_the_base_repository(served, source, tmp_path):
    outsider = Person(served.api_url, "outsider")
    fork = await outsider.fork()
    await source.commit({"deep/down/new.txt": "first\n"})
    await source.run("push", remote(served, "outsider", fork.repository), "HEAD:refs/heads/fix")
    await outsider.open_pull_request("outsider:fix", "Mine")
    tip = await source.commit({"deep/down/new.txt": "second\n"})
    await source.run("push", remote(served, "outsider", fork.repository), "HEAD:refs/heads/fix")

    reader = Git(tmp_path / "reader")
    await reader.run("init")
    await reader.run("fetch", served.clone_url(REPO), "refs/pull/1/head")

    assert await reader.run("rev-parse", "FETCH_HEAD") == tip
    assert await reader.run("show", "FETCH_HEAD~:deep/down/new.txt") == "first"
