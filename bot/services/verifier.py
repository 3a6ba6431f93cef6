"""Judges a candidate: the policy gate, then the repository's commands in a fresh sandbox."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.domain import gate, identities
from bot.domain.artifacts import Artifact, Candidate, SizeLimits
from bot.domain.evidence import POLICY, VERIFY, judge_run
from bot.domain.foreign_text import clean_log, one_line
from bot.domain.inputs import Manifest
from bot.domain.lifecycles import Verdict
from bot.domain.records import Attempt, Verification
from bot.domain.runs import RunLimits
from bot.ports import Job, Remote, UnusableTreeError, Workspace, Workspaces

OUTPUT_CHARACTERS = 16_000
_LISTED_OBJECTIONS = 50


@dataclass(frozen=True)
class Result:
    verdict: Verdict
    summary: str
    output: str


class SetupFailedError(Exception):
    def __init__(self, result: Result) -> None:
        self.result = result


class Verifier:
    def __init__(self, workspaces: Workspaces, limits: RunLimits, sizes: SizeLimits) -> None:
        self._workspaces = workspaces
        self._limits = limits
        self._sizes = sizes

    async def set_up(self, workspace: Workspace, manifest: Manifest) -> None:
        """Ready a workspace for the agent."""
        await self._run_setup(workspace, manifest)
        try:
            await workspace.finish_setup()
        except UnusableTreeError as error:
            raise SetupFailedError(Result(Verdict.FAIL, one_line(str(error), 300), "")) from error

    async def _run_setup(self, workspace: Workspace, manifest: Manifest) -> None:
        result = await self._run_all(workspace, manifest.config.setup)
        if result.verdict is not Verdict.PASS:
            raise SetupFailedError(result)

    def gate(self, attempt: Attempt, manifest: Manifest, candidate: Candidate) -> Verification:
        found = list(gate.objections(candidate.changes, manifest.config.protected, self._sizes))
        result = Result(Verdict.PASS, "no objection", "")
        if found:
            result = Result(Verdict.FAIL, found[0], "\n".join(found[:_LISTED_OBJECTIONS]))
        return _verification(attempt, candidate.artifact, POLICY, gate.VERSION, "jobcard", result)

    async def verify(
        self, attempt: Attempt, manifest: Manifest, remote: Remote, artifact: Artifact
    ) -> Verification:
        commands = manifest.config.verify
        async with self._workspaces.open(remote, artifact.base) as workspace:
            await self._run_setup(workspace, manifest)
            await workspace.apply(artifact)
            result = await self._run_all(workspace, commands)
        version = identities.digest(manifest.config.setup, commands)
        environment = self._workspaces.environment
        return _verification(attempt, artifact, VERIFY, version, environment, result)

    async def _run_all(self, workspace: Workspace, commands: Sequence[str]) -> Result:
        """Stops at the first command that does not pass. Together they have one time limit."""
        log, limits = "", self._limits
        verdict, summary = Verdict.PASS, "every command passed"
        for command in commands:
            # -e: in a script of several lines, a later success must not hide a failure.
            run = await workspace.run(Job(["sh", "-ec", command], limits))
            log = clean_log(f"{log}\n$ {command}\n{run.output}", OUTPUT_CHARACTERS)
            verdict, ending = judge_run(run)
            if verdict is not Verdict.PASS:
                summary = f"{one_line(command, 150)} {ending}"
                break
            limits = RunLimits(max(limits.seconds - run.seconds, 0.1), limits.output_bytes)
        return Result(verdict, summary, log)


def _verification(
    attempt: Attempt,
    artifact: Artifact,
    verifier: str,
    version: str,
    environment: str,
    result: Result,
) -> Verification:
    return Verification(
        verification_id=identities.verification_id(attempt.attempt_id, verifier),
        attempt_id=attempt.attempt_id,
        artifact_version=artifact.commit,
        input_state_id=attempt.input_state_id,
        verifier=verifier,
        verifier_version=version,
        environment=environment,
        verdict=result.verdict,
        summary=result.summary,
        output=result.output,
    )
