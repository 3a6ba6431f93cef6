"""Runs an agent in a real sandbox."""

from dataclasses import replace
from pathlib import Path

import pytest

from adapters.agents import make_agent
from bot.domain.artifacts import SizeLimits
from bot.ports import Assignment
from tests.adapters.gateway.support import TokenMeter
from tests.adapters.sandbox_support import AUTHOR, LIMITS
from tests.agents.programs import agent_environment

UNSET = dict.fromkeys(["command", "program", "model", "model_url", "model_key"])


def agent(name="command", **settings):
    return make_agent(name, **{**UNSET, **settings})


def real(preset, model, /, **settings):
    environment = agent_environment(preset)
    defaults = {
        "program": Path(environment["JOBCARD_AGENT_PROGRAM"]),
        "model": environment["JOBCARD_MODEL"],
        "model_url": model.url,
        "model_key": model.key,
    }
    return agent(preset, **{**defaults, **settings})


def assignment(task="Fix it.", meter=None, hosts=(), **limits):
    limits = replace(LIMITS, **{"seconds": 150, "kept_bytes": 4 * 1024**2, **limits})
    return Assignment(task, limits, meter or TokenMeter(), hosts)


@pytest.fixture
def work(opened):
    """Returns the agent's run and the candidate."""

    async def work(agent, *arguments, **options):
        async with opened() as workspace:
            result = await agent.work(workspace, assignment(*arguments, **options))
            return result, await workspace.seal("Fix it", AUTHOR, SizeLimits())

    return work
