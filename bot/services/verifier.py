"""Judges one attempt's candidate: the gate, the repository's commands, then the proof."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from bot.domain import gate, identities
from bot.domain.artifacts import Artifact, Candidate
from bot.domain.evidence import POLICY, PROOF, REPRODUCE, VERIFY, judge_run
from bot.domain.foreign_text import clean_log, one_line
from bot.domain.inputs import Manifest
from bot.domain.lifecycles import Verdict
from bot.domain.proof.findings import Findings, Outcome
from bot.domain.records import Attempt, Verification
from bot.domain.runs import OUTPUT_CHARACTERS, Run, Setup
from bot.domain.wording import proof as wording
from bot.ports import Job, Remote, SetupFailedError, Workspace
from bot.services.prover import Prover
from bot.services.trials import Trials
from bot.services.workshop import Workshop

_LISTED_OBJECTIONS = 50


@dataclass(frozen=True)
class Result:
    verdict: Verdict
    summary: str
    output: str
    enforcement: str = ""


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    summary: str = ""
    # What the agent and the card are shown of a failure.
    output: str = ""
    verifications: tuple[Verification, ...] = ()


def result_of(command: str, run: Run, earlier_output: str = "") -> Result:
    verdict, ending = judge_run(run)
    output = clean_log(f"{earlier_output}\n$ {command}\n{run.output}", OUTPUT_CHARACTERS)
    return Result(verdict, f"{one_line(command, 150)} {ending}", output, run.enforcement)


def result_of_setup(failure: SetupFailedError) -> Result:
    result = result_of(failure.command, failure.run)
    if result.verdict is Verdict.PASS:
        return replace(result, verdict=Verdict.FAIL, summary="setup left files that cannot be used")
    if failure.run.refused_hosts or failure.run.met_an_outage:
        # The change may be right, and only the network not there for it.
        return replace(result, verdict=Verdict.INDETERMINATE)
    return result


class Verifier:
    def __init__(self, workshop: Workshop, attempt: Attempt, manifest: Manifest) -> None:
        self._shop = workshop
        self._attempt = attempt
        self._manifest = manifest
        self._config = config = manifest.config
        self.setup = Setup(
            config.setup,
            workshop.verify_limits,
            config.setup_inputs,
            config.hosts,
            manifest.default_commit,
        )
        self.refused_hosts: list[str] = []

    def gate(self, candidate: Candidate) -> Verification:
        found = list(gate.objections(candidate.changes, self._config.protected, self._shop.sizes))
        result = Result(Verdict.PASS, "no objection", "")
        if found:
            result = Result(Verdict.FAIL, found[0], "\n".join(found[:_LISTED_OBJECTIONS]))
        return self._record(candidate.artifact, POLICY, gate.VERSION, "jobcard", result)

    async def judge(self, remote: Remote, artifact: Artifact) -> Judgement:
        verified = [await self._verify(remote, artifact)] if self._config.verify else []
        for each in verified:
            if each.verdict is not Verdict.PASS:
                return Judgement(each.verdict, each.summary, each.output, (each,))
        findings, proof = await self._try_tests(remote, artifact, PROOF, Prover.prove)
        if self._config.proof.required and proof.verdict is not Verdict.PASS:
            summary = f"a proof of the fix is required, but {proof.summary}"
            output = wording.rejection(findings, proof.output)
            return Judgement(proof.verdict, summary, output, (*verified, proof))
        has_news = findings.outcome is not Outcome.NO_TEST_CHANGED or findings.flags
        summary = verified[0].summary if verified else ""
        return Judgement(Verdict.PASS, summary, "", (*verified, *([proof] if has_news else [])))

    async def confirm_failure(self, remote: Remote, artifact: Artifact) -> Judgement:
        """Passes when the artifact changes only tests, and they fail for a reason of their own."""
        findings, result = await self._try_tests(remote, artifact, REPRODUCE, Prover.reproduce)
        is_confirmed = result.verdict is Verdict.PASS
        output = "" if is_confirmed else wording.rejection(findings, result.output)
        return Judgement(result.verdict, result.summary, output, (result,))

    async def _try_tests(
        self,
        remote: Remote,
        artifact: Artifact,
        verifier: str,
        question: Callable[[Prover], Awaitable[Findings]],
    ) -> tuple[Findings, Verification]:
        config = self._config
        trials = Trials(self._shop, config, self.setup, remote)
        prover = Prover(self._shop.git, trials, self._manifest, remote, artifact)
        findings = await question(prover)
        self.refused_hosts += trials.refused_hosts
        output = prover.output(OUTPUT_CHARACTERS)
        result = Result(findings.outcome.verdict, wording.summary(findings), output)
        version = identities.digest(config.setup, trials.commands, config.proof.model_dump())
        environment = self._environment(trials.enforcement) if output else "jobcard"
        record = self._record(artifact, verifier, version, environment, result)
        return findings, replace(record, findings=findings.model_dump(mode="json"))

    def _environment(self, enforcement: str) -> str:
        return "; ".join(filter(None, (self._shop.workspaces.environment, enforcement)))

    async def _verify(self, remote: Remote, artifact: Artifact) -> Verification:
        workspaces = self._shop.workspaces
        try:
            async with workspaces.open(remote, artifact.base, self.setup, artifact) as workspace:
                result = await self._run_commands(workspace)
        except SetupFailedError as error:
            if not error.is_on_candidate:
                raise
            self.refused_hosts += error.run.refused_hosts
            result = result_of_setup(error)
            result = replace(result, summary=f"with the changed dependencies, {result.summary}")
        version = identities.digest(self._config.setup, self._config.verify)
        environment = self._environment(result.enforcement)
        return self._record(artifact, VERIFY, version, environment, result)

    async def _run_commands(self, workspace: Workspace) -> Result:
        """Stops at the first command that does not pass. Together they have one time limit."""
        result, limits = Result(Verdict.PASS, "", ""), self._shop.verify_limits
        for command in self._config.verify:
            # -e: in a script of several lines, a later success must not hide a failure.
            run = await workspace.run(Job(["sh", "-ec", command], limits, hosts=self._config.hosts))
            self.refused_hosts += run.refused_hosts
            result = result_of(command, run, result.output)
            if result.verdict is not Verdict.PASS:
                return result
            limits = limits.left_after(run)
        return replace(result, summary="every command passed")

    def _record(
        self, artifact: Artifact, verifier: str, version: str, environment: str, result: Result
    ) -> Verification:
        return Verification(
            verification_id=identities.verification_id(self._attempt.attempt_id, verifier),
            attempt_id=self._attempt.attempt_id,
            artifact_version=artifact.commit,
            input_state_id=self._attempt.input_state_id,
            verifier=verifier,
            verifier_version=version,
            environment=environment,
            verdict=result.verdict,
            summary=result.summary,
            output=result.output,
        )
