"""What a program finds in the sandbox, and how its run ends."""

import asyncio
import shutil
import socket
import uuid
from pathlib import Path

import pytest

from adapters.sandbox.bubblewrap import _failure_to_start
from adapters.sandbox.workspaces import SandboxWorkspaces
from bot.domain.runs import RunLimits
from bot.ports import InfrastructureError, Job
from tests.adapters.sandbox_support import (
    LIMITS,
    NO_SETUP,
    TOKEN,
    jobcard_killed_afterwards,
    processes_with,
    sh,
    until,
)


@pytest.fixture
async def workspace(opened):
    async with opened() as workspace:
        yield workspace


class Sleeper:
    """A script that leaves a detached process behind, which the host can recognise."""

    def __init__(self):
        digits = uuid.uuid4().int % 10**12
        self._name = f"sleep\x00300.{digits}"
        self.script = f"setsid sleep 300.{digits} >/dev/null 2>&1 &"

    def processes(self):
        return processes_with(self._name)


async def test_the_userland_feels_ordinary(workspace, project):
    facts = await sh(
        workspace,
        """
        whoami
        getent hosts localhost >/dev/null
        locale charmap
        echo alternatives | awk '{print $1}'
        touch ~/kept /tmp/gone /dev/shm/gone
        echo reopened >/dev/stderr
        git status --short; git rev-parse HEAD
        echo more >>README; git diff --name-only; git commit -qam more; git log --format=%s -1
        """,
    )
    expected = ["jobcard", "UTF-8", "alternatives", "reopened", project.head, "README", "more"]
    assert facts.split() == expected
    assert await sh(workspace, "ls ~; ls /tmp") == "kept"


async def test_nothing_of_the_host_shows(monkeypatch, tmp_path, workspace):
    monkeypatch.setenv("JOBCARD_MODEL_KEY", "made-up-secret")
    seen = await sh(workspace, "env; cat /proc/1/environ /proc/1/cmdline .git/config")
    assert "made-up-secret" not in seen
    assert TOKEN not in seen
    await sh(
        workspace,
        f"""
        for path in {tmp_path} /etc/shadow /etc/gitconfig /run/jobcard/trusted; do
            test ! -e $path
        done
        for path in / /usr /etc /run/jobcard/objects /proc/sys/kernel/core_pattern; do
            test ! -w $path
        done
        grep -q 'CapEff:.0*$' /proc/self/status
        """,
    )


async def test_the_sandbox_has_a_loopback_of_its_own_and_nothing_more(workspace):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"git://127.0.0.1:{server.getsockname()[1]}/x"
        assert "refused" in await sh(workspace, f"timeout 20 git ls-remote {url} || true")
    assert await sh(workspace, "tail -n +3 /proc/net/route; grep -c ' lo:' /proc/net/dev") == "1"


async def test_other_users_cannot_enter_a_workspace_or_a_mirror(tmp_path, workspace):
    for directory in (tmp_path / "mirrors").iterdir():
        assert directory.stat().st_mode & 0o077 == 0


async def test_a_run_reports_its_exit_code_and_the_end_of_its_output(workspace):
    script = "seq 1000; echo error >&2; printf 'last\\377'; exit 3"
    run = await workspace.run(Job(["sh", "-c", script], RunLimits(60, kept_bytes=16)))
    assert (run.ending, run.exit_code, run.output) == ("exited", 3, "1000\nerror\nlast\ufffd")


async def test_limits_end_a_run(workspace):
    slow = await workspace.run(Job(["sleep", "300"], RunLimits(0.1)))
    loud = await workspace.run(Job(["yes"], RunLimits(60, output_bytes=10**6, kept_bytes=100)))
    assert (slow.ending, slow.exit_code) == ("timed_out", None)
    assert (loud.ending, loud.exit_code, len(loud.output)) == ("output_limit", None, 100)


async def test_nothing_outlives_its_run(workspace):
    sleeper = Sleeper()
    await sh(workspace, sleeper.script)
    await until(lambda: not sleeper.processes())


async def test_cancelling_kills_a_sandbox_that_was_never_root(workspace):
    sleeper = Sleeper()
    running = asyncio.create_task(sh(workspace, f"{sleeper.script} wait"))
    await until(sleeper.processes)
    assert sleeper.processes()[0].stat().st_uid != 0

    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    await until(lambda: not sleeper.processes())


async def test_a_killed_jobcard_takes_its_sandbox_along_and_the_next_start_tidies_up(
    tmp_path, project, workspaces, workspace
):
    sleeper = Sleeper()
    async with jobcard_killed_afterwards(f"""
import asyncio, pathlib
from tests.adapters.sandbox_support import NO_SETUP, Mirrors, Remote, SandboxWorkspaces, sh
async def main():
    workspaces = SandboxWorkspaces(Mirrors(pathlib.Path("{tmp_path}/mirrors")))
    remote = Remote(7, "{project.directory}", "")
    async with workspaces.open(remote, "{project.head}", NO_SETUP) as opened:
        await sh(opened, "mkdir -p a/b; chmod 0 a/b a; {sleeper.script} wait")
asyncio.run(main())
"""):
        await until(sleeper.processes)
    await until(lambda: not sleeper.processes())
    scratch = tmp_path / "mirrors/scratch"
    assert len(list(scratch.iterdir())) == 2

    await workspaces.check()

    assert len(list(scratch.iterdir())) == 1
    assert await sh(workspace, "cat README") == "hello"


async def test_files_mounts_and_toolchains_are_read_only_even_from_a_private_directory(
    tmp_path, mirrors, project
):
    toolchain = tmp_path / "private/toolchain"
    project.sh(f"mkdir -p {toolchain}/bin; cd {toolchain}; echo 'echo tool' >bin/tool")
    project.sh(f"chmod -R 777 {toolchain}; chmod 700 {toolchain.parent}")
    script = f"tool; cat /in/file; /in/tool; echo $WORD; for f in /in/* {toolchain}; do"
    job = Job(
        ["sh", "-ec", f"{script} test ! -w $f; done"],
        LIMITS,
        {"WORD": "word"},
        {"/in/file": b"file\n"},
        {"/in/tool": toolchain / "bin/tool"},
    )
    workspaces = SandboxWorkspaces(mirrors, toolchains=[toolchain])
    async with workspaces.open(project.remote, project.head, NO_SETUP) as workspace:
        run = await workspace.run(job)
    assert (run.exit_code, run.output.split()) == (0, ["tool", "file", "tool", "word"])
    assert toolchain.parent.stat().st_mode & 0o777 == 0o700


async def test_nothing_is_mounted_where_a_program_could_have_left_a_link(workspace):
    with pytest.raises(ValueError, match="can write"):
        await workspace.run(Job(["true"], LIMITS, files={"/workspace/note": b""}))


async def test_a_sandbox_that_does_not_start_is_not_a_failed_run(tmp_path, workspace):
    with pytest.raises(InfrastructureError, match="did not start"):
        await workspace.run(Job(["true"], LIMITS, mounts={"/in": tmp_path / "missing"}))


async def test_the_check_names_cause_and_remedy(monkeypatch, tmp_path, mirrors, workspaces):
    assert workspaces.environment.startswith("bubblewrap ")
    with pytest.raises(InfrastructureError, match=r"missing.*each toolchain"):
        await SandboxWorkspaces(mirrors, toolchains=[tmp_path / "missing"]).check()

    failing = shutil.which("false")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InfrastructureError, match="Install the bubblewrap package"):
        await SandboxWorkspaces(mirrors).check()

    (tmp_path / "bwrap").symlink_to(failing)
    with pytest.raises(InfrastructureError, match="unprivileged user namespaces"):
        await workspaces.check()


@pytest.mark.parametrize(
    "complaint",
    [
        "Can't mount proc on /newroot/proc: Operation not permitted",
        "cannot open /proc/sys/user/max_user_namespaces: Read-only file system",
    ],
)
async def test_a_containers_masked_proc_gets_its_own_remedy(complaint):
    process = await asyncio.create_subprocess_exec(
        "echo", complaint, stdout=asyncio.subprocess.PIPE
    )
    assert "systempaths=unconfined" in str(await _failure_to_start(process))


async def test_a_workspace_leaves_no_directory_and_no_descriptor(tmp_path, attempt):
    await attempt("true")
    descriptors = len(list(Path("/proc/self/fd").iterdir()))
    await attempt("echo new >new")
    assert len(list(Path("/proc/self/fd").iterdir())) <= descriptors
    assert not list((tmp_path / "mirrors/scratch").iterdir())
