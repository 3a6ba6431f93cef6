import asyncio
import random

import pytest

from lab.people import Person
from tests.standin.support import REPO, Git, announced, narrowed, remote


@pytest.fixture
def app_remote(served):
    return remote(served, f"x-access-token:{served.installation_token(REPO)}")


@pytest.mark.parametrize("version", ["0", "2"])
async def test_anyone_fetches_one_commit_of_a_public_repository(served, tmp_path, version):
    maintainer, git = Person.at(served, "maintainer"), Git(tmp_path / "clone")
    _, wanted, _ = [await maintainer.commit_file("a.txt", text) for text in "abc"]
    await git.run("init")

    await git.run(
        "-c", f"protocol.version={version}", "fetch", "--depth=1", served.clone_url(REPO), wanted
    )

    assert await git.run("rev-list", "FETCH_HEAD") == wanted
    tip = await git.run(
        "commit-tree", "-p", wanted, "-m", "From a shallow clone", f"{wanted}^{{tree}}"
    )
    await git.run("push", remote(served, "maintainer:"), f"{tip}:refs/heads/shallow")


async def test_a_fetch_of_many_refs_arrives_gzipped(served, tmp_path):
    maintainer, git = Person.at(served, "maintainer"), Git(tmp_path / "clone")
    for number in range(30):
        await maintainer.create_branch(f"b{number}", await maintainer.commit_file("n", str(number)))

    await git.run("clone", "--mirror", served.clone_url(REPO), ".")

    assert len((await git.run("branch")).splitlines()) == 31


async def test_a_large_push_arrives_whole_and_leaves_the_source_alone(served, source, app_remote):
    data = random.Random(0).randbytes(3 * 1024 * 1024)
    tip = await source.commit({"big.bin": data})

    await source.run("push", app_remote, "HEAD:refs/heads/big")

    assert await Person.at(served, "outsider").read_file("big.bin", tip) == data
    push = served.deliveries[0].payload
    assert (push["sender"]["login"], push["commits"][0]["added"]) == ("jobcard[bot]", ["big.bin"])
    assert await source.run("branch", "--format=%(refname:short)") == "main"


async def test_pushing_takes_write_access(served, source, clock):
    await source.commit({"a.txt": "a"})
    reader = await narrowed(served, clock.now, permissions={"contents": "read"})

    for credentials in ("triager:", "x:outsider", f"x-access-token:{reader.token}"):
        assert "denied to" in await source.refusal("push", remote(served, credentials), "main")
    assert "Authentication failed" in await source.refusal("push", remote(served, "x:y"), "main")
    await source.refusal("push", served.clone_url(REPO), "main")
    assert served.pushes == []


async def test_a_private_repository_is_hidden(served, source):
    await served.add_repository("demo/secret", source.directory, private=True)

    await source.run("ls-remote", remote(served, "maintainer:", "demo/secret"))

    assert "not found" in await source.refusal(
        "ls-remote", remote(served, "outsider:", "demo/secret")
    )
    await source.refusal("ls-remote", served.clone_url("demo/secret"))


async def test_the_app_may_not_push_workflow_files(served, source, app_remote):
    await source.commit({".github/workflows/ci.yml": "on: push"})
    await source.commit({"a.txt": "a"})

    output = await source.refusal("push", app_remote, "HEAD:refs/heads/fix")

    assert "update workflow `.github/workflows/ci.yml` without `workflows` permission" in output
    await source.run("push", remote(served, "maintainer:"), "HEAD~1:refs/heads/main")
    await source.run("push", app_remote, "HEAD:refs/heads/fix")


async def test_pushes_drive_a_pull_request(served, source, app_remote):
    await source.commit({"a.txt": "a"})
    await source.run("push", app_remote, "HEAD:refs/heads/fix")
    await Person.at(served, "maintainer").open_pull_request("fix", "A fix")
    tip = await source.commit({"a.txt": "b"})

    await source.run("push", app_remote, "HEAD:refs/heads/fix")
    await source.run("push", app_remote, ":refs/heads/fix")

    assert announced(served, "pull_request") == [
        *("pull_request.opened", "pull_request.synchronize", "pull_request.closed")
    ]
    assert tip in await source.run("ls-remote", app_remote, "refs/pull/1/head")
    assert "hidden ref" in await source.refusal("push", app_remote, "HEAD:refs/pull/1/head")


async def test_an_atomic_push_moves_all_refs_or_none(served, source, app_remote):
    await source.commit({"a.txt": "a"})
    await source.run("tag", "--annotate", "--message=One", "v1")
    await Person.at(served, "maintainer").protect_branch("main", "test")

    assert "GH006" in await source.refusal("push", "--atomic", app_remote, "v1", "main")

    assert await source.run("ls-remote", "--tags", app_remote) == ""
    await source.run("push", "--atomic", app_remote, "v1")


async def test_a_lease_holds_even_when_the_ref_moves_during_the_push(served, source, app_remote):
    await source.commit({"a.txt": "a"})
    hold = served.faults.hold("POST", "*/git-receive-pack", "before")
    lease = "--force-with-lease=refs/heads/fix:"
    push = asyncio.create_task(source.refusal("push", lease, app_remote, "HEAD:refs/heads/fix"))
    await hold.arrived.wait()

    await Person.at(served, "maintainer").create_branch("fix")
    hold.release()

    assert "cannot lock ref" in await push


async def test_a_branch_is_deleted_only_under_a_lease_that_holds(served, source, app_remote):
    old = await source.commit({"a.txt": "a"})
    await source.run("push", app_remote, "HEAD:refs/heads/fix")
    new = await Person.at(served, "maintainer").commit_file("b.txt", "b", branch="fix")
    lease = "--force-with-lease=refs/heads/fix:"

    assert "stale info" in await source.refusal("push", lease + old, app_remote, ":refs/heads/fix")
    await source.run("push", lease + new, app_remote, ":refs/heads/fix")

    assert served.repository(REPO).tip("fix") is None


async def test_a_large_push_can_land_while_its_reply_is_lost(served, source, app_remote):
    tip = await source.commit({"big.bin": random.Random(0).randbytes(2 * 1024 * 1024)})
    served.faults.lose_reply("POST", "*/git-receive-pack", status=502)

    await source.refusal("push", app_remote, "HEAD:refs/heads/fix")

    assert served.repository(REPO).tip("fix") == tip


async def test_a_source_keeps_its_default_branch_and_must_be_a_repository(served, source, tmp_path):
    await source.run("switch", "--create", "trunk")
    assert (await served.add_repository("demo/a", source.directory)).default_branch == "trunk"

    await source.run("switch", "--detach")
    tip = await source.commit({"a.txt": "a"})
    assert (await served.add_repository("demo/b", source.directory)).tip("main") == tip

    with pytest.raises(ValueError, match="Cannot copy"):
        await served.add_repository("demo/c", tmp_path / "missing")
