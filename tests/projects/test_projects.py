"""Projects by other people install their dependencies through `setup`, and pass their own tests."""

from dataclasses import dataclass

import pytest

from adapters.git.mirror import Mirrors
from adapters.sandbox.jobs import Containment
from adapters.sandbox.workspaces import SandboxWorkspaces
from bot.domain.artifacts import SizeLimits
from bot.domain.runs import RunLimits, Setup
from tests.adapters.sandbox_support import AUTHOR, Project, sh, statuses
from tests.projects.registry import PROJECTS, registry_app

HOST = "registry.test"


@dataclass(frozen=True)
class Case:
    archive: str
    setup: tuple[str, ...]
    verify: str
    # What `verify` prints for the project's own tests, and then with the candidate's.
    passed: str
    passed_with_candidate: str
    candidate: str
    changes: dict[str, str]


PYTHON = Case(
    "itsdangerous-2.2.0.tar.gz",
    (
        "python3 -m venv .venv",
        ".venv/bin/pip install --disable-pip-version-check --trusted-host {host}"
        " --index-url http://{host}/simple -r requirements/tests.txt -e .",
    ),
    ".venv/bin/python -m pytest -q",
    "297 passed",
    "298 passed",
    r"""
    echo idna==3.7 >>requirements/tests.txt
    printf 'import idna\ndef test_it():\n    assert idna.encode("a") == b"a"\n' >tests/test_new.py
    """,
    {"requirements/tests.txt": "modified", "tests/test_new.py": "added"},
)
NODE = Case(
    "concat-map-0.0.1.tgz",
    ("npm install --no-audit --no-fund --no-update-notifier --registry http://{host}/npm",),
    "npm test --no-update-notifier",
    "# pass  5",
    "# pass  6",
    """
    npm pkg set devDependencies.minimist=1.2.8
    echo "require('tape')('new', t => {t.ok(require('minimist')(['-x']).x); t.end()})" >test/new.js
    """,
    {"package.json": "modified", "test/new.js": "added"},
)


async def on_loopback(name):
    assert name == HOST
    return ["127.0.0.1"]


@pytest.mark.timeout(600)
@pytest.mark.parametrize("case", [PYTHON, NODE], ids=["python", "node"])
async def test_a_project_installs_once_and_passes_its_own_tests(case, tmp_path, aiohttp_server):
    requests = []
    host = f"{HOST}:{(await aiohttp_server(registry_app(requests))).port}"
    project = Project(tmp_path / "project")
    project.commit(f"rm *; tar xf {PROJECTS / case.archive} --strip-components=1 --no-same-owner")
    containment = Containment(private_hosts=[host], resolver=on_loopback)
    workspaces = SandboxWorkspaces(Mirrors(tmp_path / "mirrors"), containment=containment)
    setup = Setup(tuple(command.format(host=host) for command in case.setup), RunLimits(300))

    def opened(artifact=None):
        return workspaces.open(project.remote, project.head, setup, artifact)

    async with opened() as first_attempt:
        assert case.passed in await sh(first_attempt, case.verify)
    assert any(path.startswith("/files/") for path in requests)

    requests.clear()
    project.commit("echo news >NEWS")
    async with opened() as second_attempt:
        assert case.passed in await sh(second_attempt, case.verify)
        await sh(second_attempt, case.candidate)
        # The agent itself has no way to the new dependency.
        await sh(second_attempt, f"! {case.verify}")
        candidate = await second_attempt.seal("Use a new dependency", AUTHOR, SizeLimits())
    assert not requests
    assert statuses(candidate) == case.changes

    async with opened(candidate.artifact) as verification:
        assert case.passed_with_candidate in await sh(verification, case.verify)
