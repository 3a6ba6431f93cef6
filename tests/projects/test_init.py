"""What `jobcard init` proposes works in the sandbox, and tells a good change from a bad one."""

import pytest

from adapters.git.mirror import Mirrors
from adapters.sandbox.jobs import Containment
from adapters.sandbox.workspaces import SandboxWorkspaces
from bot.cli.init.command import init
from bot.domain.artifacts import SizeLimits
from bot.domain.config import CONFIG_PATH
from bot.domain.config_reading import parse_config
from bot.domain.runs import RunLimits, Setup
from tests.adapters.sandbox_support import AUTHOR, Project, sh, statuses
from tests.projects.registry import PROJECTS, registry_app
from tests.projects.test_projects import HOST, PYTHON, on_loopback

SMALL = r"""
mkdir tests; echo idna >requirements.txt; echo 'ANSWER = 42' >answer.py
printf 'import answer, idna\ndef test_it():\n    assert answer.ANSWER == 42\n' >tests/test_it.py
"""
REAL = f"tar xf {PROJECTS / PYTHON.archive} --strip-components=1 --no-same-owner"


@pytest.mark.timeout(600)
@pytest.mark.parametrize(
    ("files", "passed", "source"),
    [(SMALL, "1 passed", "answer.py"), (REAL, PYTHON.passed, "src/itsdangerous/signer.py")],
    ids=["small", "itsdangerous"],
)
async def test_the_proposal_runs_as_written(files, passed, source, tmp_path, aiohttp_server):
    host = f"{HOST}:{(await aiohttp_server(registry_app([]))).port}"
    project = Project(tmp_path / "project")
    project.commit(f"rm *\n{files}")
    await init(project.directory, only_print=False)
    project.commit(":")
    config = parse_config((project.directory / CONFIG_PATH).read_bytes())
    to_loopback = (
        rf"mkdir ~/.pip; printf '[global]\nindex-url=http://{host}/simple\ntrusted-host={host}\n'"
        " >~/.pip/pip.conf"
    )
    containment = Containment(private_hosts=[host], resolver=on_loopback)
    workspaces = SandboxWorkspaces(Mirrors(tmp_path / "mirrors"), containment=containment)
    setup = Setup((to_loopback, *config.setup), RunLimits(300))
    [verify] = config.verify

    async with workspaces.open(project.remote, project.head, setup) as attempt:
        assert passed in await sh(attempt, verify)
        await sh(attempt, f"echo 'raise ValueError' >>{source}")
        candidate = await attempt.seal("Break it", AUTHOR, SizeLimits())
    assert statuses(candidate) == {source: "modified"}
    async with workspaces.open(project.remote, project.head, setup, candidate.artifact) as check:
        assert "ValueError" in await sh(check, f"! {verify}")
