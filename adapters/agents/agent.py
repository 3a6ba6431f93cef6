"""Runs an agent's program in a workspace, with a gateway to the model for that one run."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace

from adapters.agents import scripts
from adapters.agents.presets import Preset
from adapters.agents.programs import Program
from adapters.agents.reports import MAX_REPORT_BYTES, read_report
from adapters.agents.stopping import run_until
from adapters.gateway.provider import Provider
from adapters.gateway.redaction import without_unfinished
from adapters.gateway.server import Gateway
from adapters.sandbox.jobs import ServedJob
from bot.domain.runs import AgentRun, Run
from bot.domain.usage import Protocol
from bot.ports import Assignment, CallRefusedError, InfrastructureError, Job, Workspace

TASK_FILE = "/run/jobcard/task.md"
# Below the ephemeral range, and not one that a project's own test servers are likely to want.
GATEWAY_PORT = 28417
GATEWAY_URL = f"http://127.0.0.1:{GATEWAY_PORT}"
# What each protocol's clients read: the address's variable and value, the key's, the model's.
CLIENT_VARIABLES: dict[Protocol, tuple[str, str, str, str]] = {
    "anthropic": ("ANTHROPIC_BASE_URL", GATEWAY_URL, "ANTHROPIC_API_KEY", "ANTHROPIC_MODEL"),
    "openai": ("OPENAI_BASE_URL", f"{GATEWAY_URL}/v1", "OPENAI_API_KEY", "OPENAI_MODEL"),
    "gemini": ("GOOGLE_GEMINI_BASE_URL", GATEWAY_URL, "GEMINI_API_KEY", "GEMINI_MODEL"),
}
KEY_REMOVED = "[attempt key]"
AFTERWARDS_SECONDS = 60

Watcher = Callable[[str], None]


@dataclass
class SandboxedAgent:
    name: str
    preset: Preset
    program: Program | None
    model: str | None
    provider: Provider | None

    async def work(self, workspace: Workspace, assignment: Assignment) -> AgentRun:
        gateway = Gateway(self.provider, assignment.meter) if self.provider else None
        job = self._job(assignment, gateway)
        run = await run_until(gateway.exhausted if gateway else asyncio.Event(), workspace, job)
        if gateway:
            self._require_working_machinery(gateway, run)
        written = await self._tidy_up(workspace, assignment)
        if gateway:
            run = replace(run, output=run.output.replace(gateway.key, KEY_REMOVED))
            written = written.replace(gateway.key, KEY_REMOVED)
        report = await asyncio.to_thread(read_report, written, run.output, self.preset.speech)
        return AgentRun(run, report, _provider_failure(gateway, run) if gateway else None)

    def _job(self, assignment: Assignment, gateway: Gateway | None) -> ServedJob:
        environment = {
            **self.preset.environment,
            "JOBCARD_TASK_FILE": TASK_FILE,
            "JOBCARD_REPORT_FILE": scripts.REPORT_FILE,
            "JOBCARD_STATE": scripts.STATE,
        }
        if self.program:
            environment["JOBCARD_PROGRAM"] = self.program.inside
        if self.model:
            environment["JOBCARD_MODEL"] = self.model
        if self.provider and gateway:
            for protocol in self.provider.protocols:
                url_name, url, key_name, model_name = CLIENT_VARIABLES[protocol]
                environment |= {url_name: url, key_name: gateway.key}
                environment |= {model_name: self.model} if self.model else {}
        files = {**self.preset.files, TASK_FILE: assignment.task}
        return ServedJob(
            scripts.start(self.preset),
            assignment.limits,
            environment,
            files={path: text.encode(errors="replace") for path, text in files.items()},
            mounts=self.program.mounts if self.program else {},
            hosts=assignment.hosts,
            services={GATEWAY_PORT: gateway.serving} if gateway else {},
            last_active=gateway.last_active if gateway else float,
            context=assignment.context,
            on_output=_hiding_key(assignment.on_output, gateway),
        )

    async def _tidy_up(self, workspace: Workspace, assignment: Assignment) -> str:
        """Puts hidden paths back, and returns the report's text."""
        limits = replace(assignment.limits, seconds=AFTERWARDS_SECONDS)
        limits = replace(limits, output_bytes=2 * MAX_REPORT_BYTES, kept_bytes=MAX_REPORT_BYTES)
        return (await workspace.run(Job(scripts.afterwards(self.preset), limits))).output

    def _require_working_machinery(self, gateway: Gateway, run: Run) -> None:
        error = gateway.account.closed_by
        if error and not isinstance(error, CallRefusedError):
            raise InfrastructureError(f"The spend could not be recorded: {error!r}") from error
        if self.preset.program and self.program and run.exit_code and not gateway.was_called:
            said = run.output.replace(gateway.key, KEY_REMOVED).strip()[-500:]
            raise InfrastructureError(
                f"{self.program.on_host} ended before it called the model ({said}). "
                "JOBCARD_AGENT_PROGRAM must name the program itself, not a version manager's shim, "
                "and all users must be able to read it. The Node or Python that a script needs "
                "must be under /usr or in JOBCARD_TOOLCHAINS."
            )


def _hiding_key(watcher: Watcher | None, gateway: Gateway | None) -> Watcher | None:
    if not (watcher and gateway):
        return watcher
    key = gateway.key
    return lambda output: watcher(without_unfinished(output.replace(key, KEY_REMOVED), key))


def _provider_failure(gateway: Gateway, run: Run) -> str | None:
    """An agent that had answers and ended well got over whatever failed last."""
    if gateway.account.closed_by or (run.exit_code == 0 and gateway.health.has_answered):
        return None
    return gateway.health.failure
