"""Tries git, the sandbox, the agents and their models for real. Set-up does this too."""

import os
import re
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

from adapters.agents.agent import SandboxedAgent
from adapters.git.mirror import Mirrors
from adapters.git.runner import UNCONFIGURED
from adapters.model_check import check_model
from bot.cli.errors import UsageError
from bot.cli.settings import AgentSettings
from bot.cli.storage import data_dir
from bot.cli.wiring import make_agents, make_workshop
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
            problem = failed("agent", *_problem_and_remedy(error))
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
    unset = {name: None for name in type(settings).model_fields if _is_about_agents(name)}
    try:
        plain = settings.model_copy(update=unset | _NO_AGENT)
        shop = await make_workshop(plain, Mirrors(scratch / "mirrors"))
    except UsageError as error:
        problem, remedy = _problem_and_remedy(error)
        if "user namespaces" in remedy:
            remedy = namespace_remedy(Path("/proc/sys")) or remedy
        elif "data directory" in problem:
            remedy = "Set JOBCARD_DATA_DIR to a directory that this user owns, on a disk with room."
        return failed("sandbox", problem, remedy), None
    return ok("sandbox", f"It starts: {shop.workspaces.environment}."), shop


def _is_about_agents(name: str) -> bool:
    return bool(re.fullmatch(r"(escalation_)?(agent(_command|_program)?|model(_url|_key)?)", name))


def namespace_remedy(sysctls: Path) -> str | None:
    """For the setting that restricts user namespaces on this host, if one does."""

    def value(name: str) -> str | None:
        path = sysctls / name.replace(".", "/")
        return path.read_text().strip() if path.is_file() else None

    for name, wanted in (
        ("user.max_user_namespaces", 15000),
        ("kernel.unprivileged_userns_clone", 1),
    ):
        if value(name) == "0":
            return (
                f"User namespaces are off. As root: echo {name}={wanted} "
                ">/etc/sysctl.d/60-jobcard.conf && sysctl --system"
            )
    if value("kernel.apparmor_restrict_unprivileged_userns") == "1":
        return (
            "AppArmor restricts user namespaces. To allow them to bubblewrap alone, as root: "
            "echo 'abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }' "
            ">/etc/apparmor.d/jobcard && apparmor_parser -r /etc/apparmor.d/jobcard"
        )
    return None


class _Bench:
    """Starts agents as an attempt would, on a repository with nothing in it."""

    def __init__(self, shop: Workshop, repository: Path) -> None:
        def git(*arguments: str) -> str:
            command = ["git", "-c", "user.name=doctor", "-c", "user.email=", *arguments]
            environment = {**UNCONFIGURED, "PATH": os.environ.get("PATH", os.defpath)}
            return subprocess.check_output(command, cwd=repository, env=environment, text=True)

        repository.mkdir()
        git("init", "--quiet", "--initial-branch=main")
        git("commit", "--quiet", "--allow-empty", "--message=Start")
        self._commit = git("rev-parse", "HEAD").strip()
        self._remote = Remote(0, str(repository), "")
        self._workspaces = shop.workspaces
        self._limits = replace(shop.agent_limits, seconds=_START_SECONDS)

    async def start(self, agent: SandboxedAgent, meter: _ClosedMeter) -> Finding:
        setup = Setup((), self._limits)
        async with self._workspaces.open(self._remote, self._commit, setup) as workspace:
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
            started = failed("agent", *_problem_and_remedy(error))
    if not agent.provider:
        return [started, ok("model", "The command uses none.")]
    model = meter.model or agent.model
    if not model and started.status != "ok":
        return [started, *skipped("model", needs="a working agent")]
    return [started, await check_model("model", agent.provider, model)]


def _for_escalation(finding: Finding) -> Finding:
    remedy = re.sub(r"JOBCARD_(?=AGENT|MODEL)", "JOBCARD_ESCALATION_", finding.remedy or "")
    return replace(finding, name=f"escalation {finding.name}", remedy=remedy or None)


def _problem_and_remedy(error: Exception) -> tuple[str, str]:
    """The adapters' messages say what is wrong, perhaps quoting in brackets, then what to do."""
    text = " ".join(str(error).split())
    parts = re.fullmatch(r"(.*\)\.) (.+)", text) or re.fullmatch(r"(.*?\.) (.+)", text)
    problem, remedy = parts.groups() if parts else (text, "")
    if unset := re.search(r"(JOBCARD_\w+) must", problem):
        remedy = f"Set {unset[1]}. {remedy}".strip()
    named = re.search(r"JOBCARD_\w+", problem)
    return problem, remedy or f"Correct {named[0] if named else 'that'}."
