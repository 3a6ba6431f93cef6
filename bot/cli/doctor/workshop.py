"""Tries git, the sandbox, the agents and their models for real. Set-up does this too."""

import re
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

from adapters.agents.agent import SandboxedAgent
from adapters.git.commits import write_commit
from adapters.git.merging import NOBODY
from adapters.git.mirror import Mirrors
from adapters.git.runner import HostGit
from adapters.model_check import check_model
from bot.cli import stored
from bot.cli.doctor.remedies import namespace_remedy, problem_and_remedy
from bot.cli.errors import UsageError
from bot.cli.settings import AgentSettings
from bot.cli.storage import data_dir
from bot.cli.workshop import about_escalation, make_agents, make_workshop
from bot.domain.findings import Finding, failed, ok, skipped
from bot.domain.foreign_text import one_line
from bot.domain.runs import Setup
from bot.domain.usage import Call, Grant, Usage
from bot.ports import Assignment, CallRefusedError, InfrastructureError, Job, Remote
from bot.services.workshop import Workshop

_LEAST_GIT = (2, 38)
_START_SECONDS = 120
# The sandbox is tried with this in the agent's place, so that each fault is found apart.
_NO_AGENT = {"agent": "command", "agent_command": "true"}


class _ClosedMeter:
    """Notes the model that an agent asks for, and refuses the call, so nothing is spent."""

    model: str | None = None

    async def reserve(self, call: Call) -> Grant:
        self.model = call.model
        raise CallRefusedError("This is only a check.")

    async def settle(self, grant: Grant, usage: Usage | None) -> None:
        """Nothing was granted."""


async def examine_workshop(settings: AgentSettings) -> list[Finding]:
    git = _git()
    if git.status == "failed":
        return [git, *skipped("sandbox", "agent", "model", needs="git")]
    # In the data folder, since its file system decides whether overlays work.
    with tempfile.TemporaryDirectory(prefix=".doctor-", dir=data_dir(settings)) as scratch:
        sandbox, shop = await _sandbox(settings, Path(scratch))
        try:
            agents = make_agents(settings)
        except ValueError as error:
            problem = failed("agent", *problem_and_remedy(error))
            return [git, sandbox, problem, *skipped("model", needs="a working agent")]
        bench = _Bench(shop, Path(scratch) / "empty") if shop else None
        findings = [git, sandbox]
        for agent, is_first in zip(agents, (True, False), strict=True):
            if isinstance(agent, SandboxedAgent):
                found = await _agent_and_model(agent, bench)
                findings += found if is_first else map(_for_escalation, found)
        return findings


def _git() -> Finding:
    remedy = f"Install git {'.'.join(map(str, _LEAST_GIT))} or later, under /usr."
    try:
        said = subprocess.check_output(["git", "--version"], text=True, timeout=30).strip()
    except (OSError, subprocess.SubprocessError) as error:
        return failed("git", f"git does not run ({error}).", remedy)
    if tuple(map(int, re.findall(r"\d+", said)[:2])) < _LEAST_GIT:
        return failed("git", f"{said} is too old.", remedy)
    return ok("git", f"{said}.")


async def _sandbox(settings: AgentSettings, scratch: Path) -> tuple[Finding, Workshop | None]:
    unset = {prefix + name: None for name in stored.AGENT for prefix in ("", "escalation_")}
    try:
        plain = settings.model_copy(update=unset | _NO_AGENT)
        shop = await make_workshop(plain, Mirrors(scratch / "mirrors"))
    except UsageError as error:
        problem, remedy = problem_and_remedy(error)
        if "user namespaces" in remedy:
            remedy = namespace_remedy(Path("/proc/sys")) or remedy
        elif "data directory" in problem:
            remedy = "Set JOBCARD_DATA_DIR to a directory that this user owns, on a disk with room."
        return failed("sandbox", problem, remedy), None
    return ok("sandbox", f"It starts: {shop.workspaces.environment}."), shop


class _Bench:
    """Starts agents as an attempt would, on a repository with nothing in it."""

    def __init__(self, shop: Workshop, repository: Path) -> None:
        self._repository = repository
        self._workspaces = shop.workspaces
        self._limits = replace(shop.agent_limits, seconds=_START_SECONDS)

    async def start(self, agent: SandboxedAgent, meter: _ClosedMeter) -> Finding:
        remote = Remote(0, str(self._repository), "")
        git = HostGit(self._repository, remote)
        await git.create()
        commit = await write_commit(git, await git.line("mktree"), [], "Start", NOBODY)
        await git.run("update-ref", "HEAD", commit)
        async with self._workspaces.open(remote, commit, Setup((), self._limits)) as workspace:
            if agent.name == "command":
                # What the operator's own command would do on a made-up task is unknown.
                argv = ["/bin/sh", "-nc", agent.preset.script]
                run = await workspace.run(Job(argv, self._limits))
                if run.exit_code == 0:
                    return ok("agent", "The command is valid shell. It was not run.")
                return failed("agent", one_line(run.output, 300), "Mend JOBCARD_AGENT_COMMAND.")
            run = (await agent.work(workspace, Assignment("Say OK.", self._limits, meter))).run
        if meter.model:
            return ok("agent", f"{agent.name} starts in the sandbox, and asks for {meter.model}.")
        detail = f"{agent.name} never called the model: {one_line(run.output[-300:], 300)}"
        return failed("agent", detail, "Install the version that docs/agents.md names.")


async def _agent_and_model(agent: SandboxedAgent, bench: _Bench | None) -> list[Finding]:
    meter = _ClosedMeter()
    [started] = skipped("agent", needs="a working sandbox")
    if bench:
        try:
            started = await bench.start(agent, meter)
        except InfrastructureError as error:
            started = failed("agent", *problem_and_remedy(error))
    if not agent.provider:
        return [started, ok("model", "The command uses none.")]
    model = meter.model or agent.model
    if not model and started.status != "ok":
        return [started, *skipped("model", needs="a working agent")]
    return [started, await check_model("model", agent.provider, model)]


def _for_escalation(finding: Finding) -> Finding:
    remedy = about_escalation(finding.remedy or "")
    return replace(finding, name=f"escalation {finding.name}", remedy=remedy or None)
