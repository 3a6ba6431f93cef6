"""Runs the tests on one tree in a fresh sandbox, and brings out the reports that they write."""

import asyncio
import secrets
from collections.abc import Sequence
from dataclasses import replace

from bot.domain.artifacts import Artifact
from bot.domain.config import Config
from bot.domain.evidence import judge_run
from bot.domain.foreign_text import clean_log, one_line
from bot.domain.lifecycles import Verdict
from bot.domain.proof import junit
from bot.domain.proof.trials import Step, Trial
from bot.domain.runs import OUTPUT_CHARACTERS, RunLimits, Setup
from bot.ports import Job, Remote, SetupFailedError, Workspace
from bot.services.workshop import Workshop

_COLLECTING_SECONDS = 120
MAX_ARGUMENTS = 1_000

# The folder is new for each command, so no report in it is left from another time. It is in the
# home directory because that, unlike /tmp, lasts until the next program.
_RUN = """
export JOBCARD_JUNIT_DIR="$HOME/$1/reports"
export JOBCARD_JUNIT_FILE="$JOBCARD_JUNIT_DIR/junit.xml"
export PYTEST_ADDOPTS="--junitxml=$JOBCARD_JUNIT_FILE --continue-on-collection-errors"
mkdir -p "$JOBCARD_JUNIT_DIR"
: >"$HOME/$1/started"
command=$2
shift 2
exec sh -ec "$command" sh "$@"
"""
# Maven and Gradle write reports unasked. A NUL, which XML cannot hold, ends each document.
_COLLECT = r"""
exec 2>/dev/null
show='for each; do cat "$each"; printf "\0"; done'
find "$HOME/$1/reports" -type f -name '*.xml' -exec sh -c "$show" sh {} +
find . \( -name .git -o -name node_modules \) -prune -o -type f -cnewer "$HOME/$1/started" \
    \( -path '*/target/surefire-reports/TEST-*.xml' -o -path '*/build/test-results/*.xml' \) \
    -exec sh -c "$show" sh {} +
"""


class Trials:
    def __init__(self, workshop: Workshop, config: Config, setup: Setup, remote: Remote) -> None:
        self._shop = workshop
        self._hosts = config.hosts
        self._setup = setup
        self._remote = remote
        self._takes_files = config.proof.command is not None
        self.commands = (config.proof.command,) if config.proof.command else config.verify
        self.refused_hosts: list[str] = []
        self.enforcement = ""

    async def run(self, artifact: Artifact, files: Sequence[str], place: str) -> Trial:
        """`place` names the tree, for people."""
        # With "./", no name can pass for an option.
        arguments = [f"./{path}" for path in files if self._takes_files]
        if len(arguments) > MAX_ARGUMENTS:
            return Trial((), f"over {MAX_ARGUMENTS:,} test files changed")
        opening = self._shop.workspaces.open(self._remote, artifact.base, self._setup, artifact)
        try:
            async with opening as workspace:
                return await self._run_commands(workspace, arguments, place)
        except SetupFailedError as error:
            self.refused_hosts += error.run.refused_hosts
            return Trial((), f"setup failed on {place}")

    async def _run_commands(self, workspace: Workspace, files: list[str], place: str) -> Trial:
        """Goes on after a failure, since a linter may come before the tests."""
        steps: list[Step] = []
        limits = self._shop.verify_limits
        for command in self.commands:
            folder = f".jobcard-{secrets.token_hex(8)}"
            argv = ["sh", "-ec", _RUN, "sh", folder, command, *files]
            run = await workspace.run(Job(argv, limits, hosts=self._hosts))
            self.refused_hosts += run.refused_hosts
            self.enforcement = run.enforcement
            verdict, ending = judge_run(run)
            output = clean_log(f"$ {command}\n{run.output}", OUTPUT_CHARACTERS)
            step = Step(command, verdict, output)
            if verdict is Verdict.INDETERMINATE:
                return Trial((*steps, step), f"{one_line(command, 150)} {ending} on {place}")
            if verdict is Verdict.FAIL and run.met_an_outage:
                return Trial((*steps, step), f"a host did not answer the tests on {place}")
            try:
                steps.append(replace(step, cases=await _collect(workspace, folder, limits)))
            except junit.UnusableReportError as error:
                steps.append(replace(step, report_problem=f"the JUnit report {error}"))
            limits = limits.left_after(run)
        return Trial(tuple(steps))


async def _collect(workspace: Workspace, folder: str, limits: RunLimits) -> tuple[junit.Case, ...]:
    size = junit.MAX_BYTES
    limits = replace(limits, seconds=_COLLECTING_SECONDS, output_bytes=size, kept_bytes=size)
    run = await workspace.run(Job(["sh", "-c", _COLLECT, "sh", folder], limits))
    if run.ending == "output_limit":
        raise junit.UnusableReportError(f"is over {size // 1024**2} MiB")
    if run.ending != "exited":
        raise junit.UnusableReportError("could not be read")
    documents = filter(str.strip, run.output.split("\0"))
    return tuple(await asyncio.to_thread(junit.read_cases, documents))
