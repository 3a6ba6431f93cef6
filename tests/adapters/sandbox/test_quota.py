"""Mirrors and environments stay within the quota, and nothing in use is removed."""

from dataclasses import replace

from adapters.git.mirror import Mirrors
from adapters.sandbox.workspaces import SandboxWorkspaces
from bot.domain.artifacts import SizeLimits
from bot.domain.runs import Setup
from tests.adapters.sandbox_support import LIMITS, NO_SETUP, jobcard_killed_afterwards, sh, until

MEGABYTE = 1024**2


def kept(tmp_path, kind):
    return sorted(path.parent.name for path in tmp_path.glob(f"mirrors/[0-9]*/{kind}"))


async def test_the_least_recently_used_goes_first(tmp_path, mirrors, project):
    workspaces = SandboxWorkspaces(mirrors, quota_bytes=11 * MEGABYTE)
    setup = Setup((f"head -c {4 * MEGABYTE} /dev/urandom >~/download",), LIMITS)
    for number in (1, 2, 1, 3):
        remote = replace(project.remote, repository_id=number)
        async with workspaces.open(remote, project.head, setup):
            pass
    assert kept(tmp_path, "environment-*") == ["1", "3"]


async def test_what_any_process_uses_stays_until_it_is_done(tmp_path, mirrors, project):
    workspaces = SandboxWorkspaces(mirrors, quota_bytes=0)
    async with jobcard_killed_afterwards(f"""
import asyncio, pathlib
from tests.adapters.sandbox_support import NO_SETUP, Mirrors, Remote, SandboxWorkspaces
async def main():
    workspaces = SandboxWorkspaces(Mirrors(pathlib.Path("{tmp_path}/mirrors")))
    async with workspaces.open(Remote(1, "{project.directory}", ""), "{project.head}", NO_SETUP):
        pathlib.Path("{tmp_path}/opened").touch()
        await asyncio.Event().wait()
asyncio.run(main())
"""):
        await until((tmp_path / "opened").exists)
        async with workspaces.open(project.remote, project.head, NO_SETUP) as workspace:
            assert await sh(workspace, "cat README; git log --format=%s -1") == "hello\nchange"
        assert kept(tmp_path, "environment-*") == kept(tmp_path, "mirror.git") == ["1"]

    await mirrors.store.trim(0)
    assert kept(tmp_path, "environment-*") == kept(tmp_path, "mirror.git") == []


async def test_a_process_without_workspaces_keeps_to_its_quota_too(tmp_path, project):
    base, commit = project.head, project.commit("echo new >new")
    mirrors = Mirrors(tmp_path / "mirrors", quota_bytes=0)
    assert await mirrors.describe(project.remote, commit, base, SizeLimits())
    assert not kept(tmp_path, "mirror.git")
