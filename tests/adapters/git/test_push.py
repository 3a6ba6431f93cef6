"""A push is a compare-and-swap whose outcome is pushed, stale, refused, or in doubt."""

from dataclasses import replace

import pytest
from aiohttp import web

from adapters.git.mirror import Mirrors
from bot.domain.artifacts import SizeLimits
from bot.ports import InfrastructureError, PushResult

BRANCH = "jobcard/1-abc"


@pytest.fixture
async def artifact(tmp_path, project):
    """A commit that neither the remote nor the pushing machine has seen."""
    project.sh("git clone -q . ../worker")
    commit = project.sh("cd ../worker; echo fix >README; git commit -qam fix; git rev-parse HEAD")
    worker = replace(project.remote, url=str(tmp_path / "worker"))
    candidate = await Mirrors(tmp_path / "far").describe(worker, commit, project.head, SizeLimits())
    return candidate.artifact


@pytest.fixture
def push(mirrors, project, artifact):
    def push(expected=None, *, remote=project.remote, **changes):
        return mirrors.push(remote, replace(artifact, **changes), BRANCH, expected)

    return push


def on_receiving(project, script):
    hook = project.directory / ".git/hooks/pre-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f"#!/bin/sh\nunset GIT_QUARANTINE_PATH\n{script}\n")
    hook.chmod(0o755)


async def test_the_pack_alone_makes_the_branch_and_a_replay_is_harmless(push, project, artifact):
    assert await push() == PushResult("pushed")
    assert await push() == PushResult("pushed")
    assert project.sh(f"git fsck --strict; git rev-parse {BRANCH}") == artifact.commit


async def test_a_branch_moves_only_from_where_it_was_expected(push, project):
    base = project.head
    theirs = project.commit(f"echo mine >README; git branch {BRANCH}")
    project.sh(f"git branch -f {BRANCH} {theirs}")

    assert (await push()).outcome == "stale"
    assert (await push(base)).outcome == "stale"
    assert project.sh(f"git rev-parse {BRANCH}") == theirs
    assert (await push(theirs)).outcome == "pushed"


async def test_a_deleted_branch_is_not_restored(push, project):
    assert (await push(project.head)).outcome == "stale"
    assert not project.sh(f"git branch --list {BRANCH}")


async def test_a_race_lost_during_the_push_is_stale(push, project):
    on_receiving(project, f"git branch {BRANCH} main")
    assert (await push()).outcome == "stale"


async def test_a_refusal_carries_the_hosts_words(push, project):
    on_receiving(project, "echo 'error: GH013: Repository rule violations found'; exit 1")
    result = await push()
    assert result.outcome == "refused"
    assert "GH013: Repository rule violations found" in result.message


async def test_a_branch_in_the_way_is_a_refusal(push, project):
    project.sh("git branch jobcard")
    result = await push()
    assert result.outcome == "refused"
    assert "'refs/heads/jobcard' exists" in result.message


async def test_the_workflow_timeout_is_doubt(push, project):
    words = "Unable to determine if workflow can be created or updated due to timeout"
    on_receiving(project, f"echo {words}; exit 1")
    with pytest.raises(InfrastructureError, match=words):
        await push()


@pytest.fixture
def answering(aiohttp_raw_server, mirrors, project):
    async def answering(status, text):
        async def answer(request):
            return web.Response(status=status, text=text)

        await mirrors.fetch(project.remote, project.head)
        server = await aiohttp_raw_server(answer)
        return replace(project.remote, url=str(server.make_url("/project.git")))

    return answering


@pytest.mark.parametrize(
    ("status", "text"),
    [(401, "Bad credentials"), (403, "Rate limit exceeded"), (429, ""), (500, ""), (503, "")],
)
async def test_an_expired_token_or_an_outage_is_doubt(status, text, push, answering):
    with pytest.raises(InfrastructureError):
        await push(remote=await answering(status, text))


async def test_a_forbidden_push_is_refused(push, answering):
    words = "This repository was archived so it is read-only."
    assert await push(remote=await answering(403, words)) == PushResult("refused", words)


async def test_a_damaged_artifact_goes_nowhere(push, project, artifact):
    for damage in ({"pack": artifact.pack[:-5]}, {"tree": "1" * 40}):
        with pytest.raises(InfrastructureError):
            await push(**damage)
    assert not project.sh(f"git branch --list {BRANCH}")


async def test_a_branch_is_deleted_only_where_it_was_expected(mirrors, project):
    ours = project.head
    theirs = project.commit("echo more >>README")
    project.sh("git branch done")

    async def delete(expected):
        result = await mirrors.delete_branch(project.remote, "done", expected)
        return result.outcome, project.sh("git branch --list done")

    assert await delete(ours) == ("stale", "done")
    assert await delete(theirs) == ("pushed", "")
    assert await delete(theirs) == ("pushed", "")
