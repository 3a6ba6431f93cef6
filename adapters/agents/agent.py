"""Runs an agent's program in a workspace, with a gateway to the model for that one run."""

from dataclasses import dataclass
from pathlib import Path

from adapters.agents.presets import Preset
from adapters.gateway.server import Gateway, Provider
from adapters.sandbox.jobs import ServedJob
from bot.domain.runs import AgentRun, Run, RunLimits
from bot.ports import InfrastructureError, Workspace

TASK_FILE = "/run/jobcard/task.md"
PROGRAMS = "/run/jobcard/bin"
# Below the ephemeral range, and not one that a project's own test servers are likely to want.
GATEWAY_PORT = 28417
# How a shell says that it could not run a program.
NOT_RUNNABLE = (126, 127)


@dataclass
class SandboxedAgent:
    name: str
    preset: Preset
    program: Path | None
    model: str | None
    provider: Provider | None

    async def work(self, workspace: Workspace, task: str, limits: RunLimits) -> AgentRun:
        gateway = Gateway(self.provider) if self.provider else None
        environment = {**self.preset.environment, "JOBCARD_TASK_FILE": TASK_FILE}
        mounts = {}
        if self.program:
            environment["JOBCARD_PROGRAM"] = f"{PROGRAMS}/{self.program.name}"
            mounts[environment["JOBCARD_PROGRAM"]] = self.program
        if self.model:
            environment["ANTHROPIC_MODEL"] = self.model
        if gateway:
            environment["ANTHROPIC_BASE_URL"] = f"http://127.0.0.1:{GATEWAY_PORT}"
            environment["ANTHROPIC_API_KEY"] = gateway.key
        run = await workspace.run(
            ServedJob(
                ["/bin/sh", "-c", self.preset.script],
                limits,
                environment,
                files={TASK_FILE: task.encode(errors="replace")},
                mounts=mounts,
                services={GATEWAY_PORT: gateway.serving} if gateway else {},
            )
        )
        if self.preset.program and run.exit_code in NOT_RUNNABLE:
            raise InfrastructureError(
                f"{self.program} does not run in the sandbox ({run.output.strip()[-500:]}). "
                "JOBCARD_AGENT_PROGRAM must name a self-contained program that all users can run."
            )
        failure = _provider_failure(gateway, run) if gateway else None
        return AgentRun(run, self.preset.read_claim(run.output), failure)


def _provider_failure(gateway: Gateway, run: Run) -> str | None:
    """An agent that had answers and ended well got over whatever failed last."""
    return None if run.exit_code == 0 and gateway.model_has_answered else gateway.failure
