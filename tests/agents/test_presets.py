"""The real programs against a scripted model: what is too large or too slow for `make test`."""

from pathlib import Path

import pytest

from adapters.sandbox.workspaces import SandboxWorkspaces
from lab.model import ScriptedModel
from tests.adapters.agents.stories import EveryPreset
from tests.adapters.agents.support import real, work
from tests.adapters.gateway.support import TokenMeter
from tests.adapters.sandbox_support import mirrors, opened, project
from tests.agents.programs import PROGRAMS, agent_environment

__all__ = ["mirrors", "opened", "project", "work"]


@pytest.fixture
def workspaces(preset, mirrors):
    toolchain = agent_environment(preset)["JOBCARD_TOOLCHAINS"]
    return SandboxWorkspaces(mirrors, toolchains=[Path(toolchain)] if toolchain else [])


@pytest.mark.parametrize("preset", ["codex", "opencode", "gemini", "mini-swe-agent"])
class TestPresets(EveryPreset):
    pass


@pytest.mark.parametrize("preset", PROGRAMS)
async def test_an_outage_midway_soon_ends_the_run_as_the_providers_failure(preset, work):
    class FailsAfterOneCall(TokenMeter):
        async def settle(self, grant, usage):
            model.outage_status = 503
            await super().settle(grant, usage)

    meter = FailsAfterOneCall()
    async with ScriptedModel(["echo fixed >README"]) as model:
        result, _ = await work(real(preset, model), meter=meter)
    assert "503" in (result.provider_failure or ""), result.run
    assert (result.run.ending, meter.spent) == ("exited", model.served)
