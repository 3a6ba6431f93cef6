import pytest

from lab.people import Person, Refused
from tests.standin.support import FILES, REPO, branch_with_change, remote, status_of


async def test_contents_shows_files_directories_and_links(served, source):
    (source.directory / "inside").symlink_to("README.md")
    (source.directory / "outside").symlink_to("../elsewhere")
    await source.commit({"big.bin": b"x" * (1024 * 1024 + 1), "naïve name.txt": "Hi"})
    await source.run("push", remote(served, "maintainer:"), "main")
    reader = Person(served.api_url, "outsider")

    big = await reader.request("GET", "contents/big.bin")

    assert (big["encoding"], big["content"]) == ("none", "")
    assert len(await reader.read_file("big.bin")) == big["size"]
    assert await reader.read_file("naïve name.txt") == b"Hi"
    assert (await reader.request("GET", "contents/inside"))["type"] == "file"
    assert (await reader.request("GET", "contents/outside"))["target"] == "../elsewhere"
    assert [each["path"] for each in await reader.request("GET", "contents/src")] == [
        "src/lines.txt"
    ]
    assert await status_of(reader, "GET", "contents/missing") == 404
    raw = {"accept": "application/vnd.github.raw+json"}
    assert (await reader.send("GET", "contents/README.md", headers=raw)).body == b"# Project\n"
    served.exchanges.pop()  # Not JSON.


async def test_changing_a_file_takes_its_current_sha(maintainer):
    path, change = "contents/src/lines.txt", {"message": "Change", "content": "SGk="}
    assert await status_of(maintainer, "PUT", path, change) == 422
    assert await status_of(maintainer, "PUT", path, change | {"sha": "0" * 40}) == 409
    sha = (await maintainer.request("GET", path))["sha"]

    await maintainer.request("DELETE", path, {"message": "Remove", "sha": sha})

    assert [each["name"] for each in await maintainer.request("GET", "contents/")] == ["README.md"]


async def test_refs_refuse_what_git_would(bot):
    start = (await bot.branches())["main"]
    await branch_with_change(bot, "a")

    for name, complaint in [
        ("a", "Reference already exists"),
        ("a/b", "cannot lock ref"),
        ("x..y", "not a valid ref name"),
        ("x" * 250, "GH005"),
    ]:
        with pytest.raises(Refused, match=complaint):
            await bot.create_branch(name)
    with pytest.raises(Refused, match="Object does not exist"):
        await bot.create_branch("b", "1" * 40)
    with pytest.raises(Refused, match="not a fast forward"):
        await bot.request("PATCH", "git/refs/heads/a", {"sha": start})
    assert await status_of(bot, "DELETE", "git/refs/heads/main") == 422
    assert await status_of(bot, "DELETE", "git/refs/heads/b") == 422


async def test_commits_trees_and_comparisons_agree(bot):
    tip = await branch_with_change(bot, "jobcard/1")
    await bot.commit_file("other.txt", "Meanwhile")

    [ref] = await bot.request("GET", "git/matching-refs/heads/jobcard/")
    commit = await bot.request("GET", f"git/commits/{ref['object']['sha']}")
    tree = await bot.request("GET", f"git/trees/{commit['tree']['sha']}", recursive=1)
    comparison = await bot.request("GET", "compare/main...jobcard/1")

    files = {each["path"] for each in tree["tree"] if each["type"] == "blob"}
    assert files == {*FILES, "jobcard/1.txt"}
    assert (comparison["status"], comparison["ahead_by"]) == ("diverged", 1)
    assert comparison["merge_base_commit"]["sha"] == commit["parents"][0]["sha"]
    detail = await bot.request("GET", f"commits/{tip[:8]}")
    assert (detail["files"], detail["author"]["login"]) == (comparison["files"], "jobcard[bot]")
    assert (await bot.every("commits", sha="jobcard/1"))[0]["sha"] == tip


async def test_memory_and_disk_give_a_tree_the_same_sha(github, served):
    found = [
        await Person.at(each, "ci").request("GET", "git/trees/main") for each in (github, served)
    ]

    assert found[0]["sha"] == found[1]["sha"]


async def test_a_direct_push_is_a_compare_and_swap(github, bot):
    base = github.repository(REPO).tip("main")
    first, second = (github.create_commit(REPO, base, {"a.txt": text}, "Fix") for text in "ab")

    async def push(new, expected, token=bot.token):
        return await github.push(REPO, "fix", new, expected=expected, token=token)

    assert (await push(first, None, "outsider")).status == 403
    assert (await push(first, None)).accepted
    assert (await push(first, None)).accepted
    assert (await push(second, None)).refusal == "stale info"
    assert (await push(second, first)).accepted
    assert [each.payload["forced"] for each in github.deliveries if each.event == "push"] == [
        *(False, True)
    ]


@pytest.mark.parametrize("strict", [True, False])
async def test_a_branch_that_is_merely_behind_on_workflows(github, maintainer, bot, strict):
    github.behaviours.refuses_branch_behind_on_workflows = strict
    commit = github.create_commit(REPO, github.repository(REPO).tip("main"), {"a": "a"}, "Fix")
    await maintainer.commit_file(".github/workflows/ci.yml", "on: push")

    result = await github.push(REPO, "fix", commit, expected=None, token=bot.token)

    assert result.accepted != strict
