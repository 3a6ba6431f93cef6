"""The mirror is a cache that looks after itself, and keeps the token to itself."""

import asyncio
import base64
import shutil
from dataclasses import replace

import pytest
from aiohttp import web

from adapters.git.mirror import Mirrors
from bot.domain.artifacts import SizeLimits
from bot.ports import InfrastructureError, UnusableTreeError
from tests.adapters.sandbox_support import (
    TOKEN,
    jobcard_killed_afterwards,
    processes_with,
    sh,
    statuses,
    until,
)

LOGIN = base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()


async def test_a_commit_that_is_already_there_needs_no_remote(mirrors, project):
    await mirrors.fetch(project.remote, project.head)
    shutil.rmtree(project.directory)
    await mirrors.fetch(project.remote, project.head)


async def test_many_fetches_at_once_all_succeed(tmp_path, project):
    commits = [project.commit(f"echo {number} >>README") for number in range(4)]
    await asyncio.gather(
        *(Mirrors(tmp_path / "shared").fetch(project.remote, commit) for commit in commits * 2)
    )


@pytest.mark.parametrize(
    "damage",
    [
        "cd ../../..; rm -rf mirrors",
        "rm HEAD; touch config.lock HEAD.lock",
        "rm -rf objects/??",
        "echo nonsense >config",
        "rm -f objects/$(git rev-parse {head}:README | sed 's|..|&/|')",
        "mv refs/fetched/{head} refs/fetched/{head}.lock",
    ],
)
async def test_a_damaged_mirror_heals(damage, mirrors, project, opened):
    await mirrors.fetch(project.remote, project.head)
    project.sh(f"cd {mirrors.objects(project.remote).parent}; {damage.format(head=project.head)}")
    async with opened() as workspace:
        assert await sh(workspace, "cat README") == "hello"


async def test_damage_that_a_cached_checkout_hides_heals_at_sealing(attempt, mirrors, project):
    await attempt("true")
    blob = project.sh("git rev-parse HEAD:README")
    (mirrors.objects(project.remote) / blob[:2] / blob[2:]).unlink()
    assert "-hello" in (await attempt("echo fix >README")).diff


@pytest.mark.parametrize("commit", ["1" * 40, "--upload-pack=true", "main"])
async def test_an_unknown_commit_is_an_error(commit, mirrors, project):
    with pytest.raises(InfrastructureError):
        await mirrors.fetch(project.remote, commit)


async def test_the_operators_git_settings_are_ignored(monkeypatch, tmp_path, mirrors, project):
    (tmp_path / ".gitconfig").write_text("this is not a configuration")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(tmp_path / "elsewhere"))
    await mirrors.fetch(project.remote, project.head)


async def test_an_error_that_quotes_the_token_loses_it(aiohttp_raw_server, mirrors, project):
    async def quote(request):
        return web.Response(status=500, text=f"{request.headers['Authorization']} is {TOKEN}")

    server = await aiohttp_raw_server(quote)
    with pytest.raises(InfrastructureError, match=r"Basic \[token\] is \[token\]"):
        await mirrors.fetch(replace(project.remote, url=str(server.make_url("/r"))), project.head)


async def test_the_token_follows_no_redirect(aiohttp_raw_server, mirrors, project):
    paths = []

    async def redirect(request):
        paths.append(request.path)
        raise web.HTTPMovedPermanently("/other/info/refs?service=git-upload-pack")

    server = await aiohttp_raw_server(redirect)
    with pytest.raises(InfrastructureError, match="301"):
        await mirrors.fetch(replace(project.remote, url=str(server.make_url("/r"))), project.head)
    assert paths == ["/r/info/refs"]


async def test_killing_jobcard_during_a_fetch_leaves_no_git_lock_or_token(
    aiohttp_raw_server, tmp_path, mirrors, project
):
    asked = asyncio.Queue()

    async def hang(request):
        asked.put_nowait(request.headers["Authorization"])
        await asyncio.Event().wait()

    url = str((await aiohttp_raw_server(hang)).make_url("/hanging.git"))
    async with jobcard_killed_afterwards(f"""
import asyncio, pathlib
from adapters.git.mirror import Mirrors
from bot.ports import Remote
mirrors = Mirrors(pathlib.Path("{tmp_path}/mirrors"))
asyncio.run(mirrors.fetch(Remote(7, "{url}", "{TOKEN}"), "{project.head}"))
"""):
        assert await asked.get() == f"Basic {LOGIN}"
        assert processes_with(url)
        assert not processes_with(TOKEN) + processes_with(LOGIN)

    await until(lambda: not processes_with(url))
    await mirrors.fetch(project.remote, project.head)
    assert not project.sh(f"grep -rl -e {TOKEN} -e {LOGIN} ../mirrors || true")


async def test_a_branch_is_described_on_its_merge_base(mirrors, project):
    fork = project.head
    project.commit("git checkout -qb topic; echo one >one")
    tip = project.commit("echo two >two; echo '* -diff' >.gitattributes")
    main = project.commit("git checkout -q main; echo later >later")

    candidate = await mirrors.describe(project.remote, tip, main, SizeLimits())

    assert (candidate.artifact.commit, candidate.artifact.base) == (tip, fork)
    assert set(statuses(candidate)) == {".gitattributes", "one", "two"}
    assert "+two" in candidate.diff
    assert await mirrors.describe(project.remote, fork, main, SizeLimits()) is None
    with pytest.raises(UnusableTreeError, match="more than 2 files"):
        await mirrors.describe(project.remote, tip, main, SizeLimits(files=2))
    with pytest.raises(UnusableTreeError, match="bytes"):
        await mirrors.describe(project.remote, tip, main, SizeLimits(total_bytes=5))


async def test_an_unrelated_history_cannot_be_described(mirrors, project):
    main = project.head
    orphan = project.commit("git checkout -q --orphan other; echo new >new")
    with pytest.raises(UnusableTreeError, match="shares no history"):
        await mirrors.describe(project.remote, orphan, main, SizeLimits())
