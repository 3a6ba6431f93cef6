"""`setup` runs once for all the commits that it fits, and never hides a commit's own files."""

import asyncio
from dataclasses import replace

import pytest

from adapters.sandbox.jobs import Containment
from adapters.sandbox.workspaces import SandboxWorkspaces
from bot.domain.artifacts import SizeLimits
from bot.domain.runs import Setup
from bot.ports import SetupFailedError
from tests.adapters.sandbox_support import AUTHOR, LIMITS, sh, statuses

INSTALL = "mkdir .venv; n=instal; cat req*.txt >.venv/${n}led; echo cached >~/download"


class Witness(Containment):
    """Notes each `setup` command, and has it appear to reach a registry."""

    def __init__(self):
        super().__init__()
        self.setups = []
        self.began = asyncio.Event()

    async def run(self, launch, job):
        if job.hosts:
            self.setups.append(job)
            self.began.set()
        run = await super().run(launch, replace(job, hosts=()))
        return replace(run, reached_hosts=("registry.example",))


@pytest.fixture
def witness():
    return Witness()


@pytest.fixture
def workspaces(request, mirrors, witness, project):
    project.commit("echo old >requirements.txt")
    return SandboxWorkspaces(
        mirrors, containment=witness, try_overlay=getattr(request, "param", "") != "copies"
    )


in_either_kind_of_layer = pytest.mark.parametrize(
    "workspaces", ["overlays", "copies"], indirect=True
)


async def seal(workspace):
    return await workspace.seal("Fix it", AUTHOR, SizeLimits())


@in_either_kind_of_layer
async def test_each_workspace_gets_a_private_layer_on_one_setup(
    request, workspaces, opened, witness
):
    async def look_and_spoil():
        async with opened(INSTALL) as workspace:
            seen = await sh(workspace, "cat .venv/installed ~/download README")
            await sh(workspace, "rm -r .venv; echo spoilt | tee README ~/download")
            return seen.split(), statuses(await seal(workspace))

    results = [*await asyncio.gather(look_and_spoil(), look_and_spoil()), await look_and_spoil()]

    assert results == 3 * [(["old", "cached", "hello"], {"README": "modified"})]
    assert [job.hosts for job in witness.setups] == [["*"]]
    assert request.node.callspec.params["workspaces"] in workspaces.environment


async def test_another_repository_shares_nothing(workspaces, opened, project, witness):
    twin = replace(project.remote, repository_id=8)
    async with opened(INSTALL), workspaces.open(twin, project.head, Setup((INSTALL,), LIMITS)):
        assert len(witness.setups) == 2


@in_either_kind_of_layer
async def test_a_newer_base_shows_through_whatever_setup_left(opened, project, witness):
    project.commit("""
        mkdir was-directory; touch gone was-file was-directory/x
        echo '*.bat text eol=crlf' >.gitattributes
    """)
    # Spelt so that the command names no file.
    setup = """
        for n in a b; do echo setup >$n-file; mkdir $n-dir; mktemp -p $n-dir; done
        n=c; ln -s ~ $n-link
    """
    async with opened(setup):
        pass
    project.commit("""
        rm -r gone was-file was-directory; mkdir was-file b-file c-link; ln -s README was-directory
        echo base | tee a-file a-dir b-file/x c-link/x was-file/x run.bat; chmod +x README
    """)

    async with opened(setup) as workspace:
        seen = await sh(
            workspace,
            """
            cat a-file a-dir b-file/x c-link/x was-file/x was-directory; ls -A ~
            test ! -e gone; test -x README; test -f b-dir/*; test $(wc -c <run.bat) = 6
            git rev-parse HEAD; git diff-index HEAD
            """,
        )
        assert await workspace.seal("Fix it", AUTHOR, SizeLimits(files=0)) is None
        await sh(workspace, "echo mine >a-file; touch gone")
        candidate = await seal(workspace)

    assert seen.split() == [*5 * ["base"], "hello", project.head]
    assert statuses(candidate) == {"a-file": "modified", "gone": "added"}
    assert len(witness.setups) == 1


async def test_an_idle_environment_follows_the_base_and_still_serves_an_older_one(
    tmp_path, opened, project, witness
):
    async def files():
        async with opened(INSTALL) as workspace:
            assert await seal(workspace) is None
            return (await sh(workspace, "git diff-index HEAD; cat R* .venv/installed; ls")).split()

    first, at_first = project.head, await files()
    (cached,) = tmp_path.glob("mirrors/*/environment-*/checkout/README")
    async with opened(INSTALL):
        project.commit("echo newer >README; git mv numbers.txt renamed")
        await files()
        assert cached.read_text() == "hello\n"
    await files()
    assert cached.read_text() == "newer\n"

    project.commit("mkdir .venv; echo tracked >.venv/installed")
    assert await files() == ["newer", "tracked", "README", "renamed", "requirements.txt"]
    project.head = first
    assert await files() == at_first
    assert len(witness.setups) == 1


async def test_a_change_to_its_inputs_runs_setup_again(opened, project, witness):
    async def installed():
        async with opened(INSTALL) as workspace:
            return await sh(workspace, "cat .venv/installed")

    assert await installed() == "old"
    project.commit("echo new >requirements.txt")
    assert await installed() == "new"
    project.commit("echo old >requirements.txt")
    assert await installed() == "old"
    assert len(witness.setups) == 2


async def test_what_setup_did_on_a_branch_does_not_reach_the_main_line(opened, project, witness):
    main = project.head
    project.commit("git checkout -qb topic; echo unreviewed >hook")
    async with opened("cat hoo? >~/ran || true"):
        project.head = main
    async with opened("cat hoo? >~/ran || true") as workspace:
        assert await sh(workspace, "cat ~/ran") == ""


async def test_a_copy_of_the_source_never_stands_in_for_a_candidate(attempt, opened, project):
    project.commit("mkdir -p src/library; echo old >src/library/core")
    artifact = (await attempt("echo new >src/library/added")).artifact
    async with opened("cp -r src ~/installed", artifact=artifact) as workspace:
        assert await sh(workspace, "cat ~/installed/library/added") == "new"


@pytest.mark.parametrize("mode", ["timestamp", "unchecked-hash"])
async def test_stale_bytecode_never_passes_for_a_candidate(mode, attempt, opened, project):
    project.commit("echo 'print(1)' | tee edited.py deleted.py")
    artifact = (await attempt("echo 'print(2)' >edited.py; rm deleted.py")).artifact
    compile_all = f"python3 -m compileall -q --invalidation-mode {mode} ."
    setup = f"{compile_all}; {compile_all} -b; date +%s >~/second"
    async with opened(setup, artifact=artifact) as workspace:
        assert await sh(workspace, "python3 -c 'import edited'; test ! -e deleted.pyc") == "2"
        await sh(workspace, "test $(stat -c %Y edited.py) -gt $(cat ~/second)")


async def test_a_candidates_dependencies_are_installed_for_it_alone(attempt, opened, witness):
    artifact = (await attempt("echo new >requirements.txt")).artifact
    for _ in range(2):
        async with opened(INSTALL, artifact=artifact, hosts=("listed.example",)) as workspace:
            assert await sh(workspace, "cat .venv/installed") == "new"
    async with opened(INSTALL) as workspace:
        assert await sh(workspace, "cat .venv/installed") == "old"

    narrowed = ["registry.example", "listed.example"]
    assert [job.hosts for job in witness.setups] == [["*"], narrowed, narrowed]


async def test_work_on_top_of_an_artifact_is_sealed_with_it(attempt, opened, project):
    artifact = (await attempt("echo first >first")).artifact
    async with opened(artifact=artifact) as workspace:
        await sh(workspace, "echo second >second")
        candidate = await seal(workspace)
    assert statuses(candidate) == {"first": "added", "second": "added"}
    assert candidate.artifact.base == project.head


async def test_a_failure_says_whose_setup_it_was(attempt, opened, project, witness):
    artifact = (await attempt("echo broken >requirements.txt")).artifact
    commands = ("true", "echo looking; grep -q old requirements.txt; echo found")

    async def failure(artifact):
        with pytest.raises(SetupFailedError) as raised:
            async with opened(*commands, artifact=artifact):
                pass
        error = raised.value
        assert (error.command, error.run.exit_code, error.run.output) == (
            commands[1],
            1,
            "looking\n",
        )
        return error

    assert (await failure(artifact)).is_on_candidate
    first, second, *_ = witness.setups
    assert second.limits.seconds < first.limits.seconds
    project.commit("echo broken >requirements.txt")
    assert not (await failure(artifact)).is_on_candidate
    assert not (await failure(None)).is_on_candidate


async def test_a_setup_that_leaves_unreadable_files_has_failed(opened):
    with pytest.raises(SetupFailedError) as raised:
        async with opened("mkdir closed; chmod 0 closed"):
            pass
    assert "Permission denied" in raised.value.run.output


async def test_a_cancelled_setup_leaves_nothing_behind(tmp_path, opened, witness):
    async def open_it():
        async with opened("touch half; sleep 300"):
            pass

    opening = asyncio.create_task(open_it())
    await witness.began.wait()
    opening.cancel()
    await asyncio.wait([opening])
    assert not [*tmp_path.glob("mirrors/*/environment-*"), *tmp_path.glob("mirrors/scratch/*")]


async def test_a_base_that_holds_an_agents_work_is_set_up_like_a_candidate(
    opened, project, witness
):
    default = project.head
    project.commit("echo edited >README")
    async with opened(INSTALL, trusted_commit=default) as workspace:
        assert await sh(workspace, "cat README; echo more >>README") == "edited"
        assert (await seal(workspace)).artifact.base == project.head
    project.commit("echo new >requirements.txt")
    for _ in range(2):
        async with opened(INSTALL, trusted_commit=default) as workspace:
            assert await sh(workspace, "cat .venv/installed") == "new"
            assert await seal(workspace) is None

    assert [job.hosts for job in witness.setups] == [["*"], *2 * [["registry.example"]]]
