"""One attempt, from its claim to its ending: the agent in a sandbox, then the verifier."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

import structlog

from bot.domain.artifacts import Artifact, Candidate, Signature
from bot.domain.evidence import evidence_for, judge_run
from bot.domain.foreign_text import clean_log, one_line
from bot.domain.identities import verification_id
from bot.domain.lifecycles import AttemptState, Cause, Verdict
from bot.domain.policy.attempts import rejected, unjudged
from bot.domain.records import Verification
from bot.domain.runs import AgentRun
from bot.domain.wording.briefing import briefing
from bot.domain.wording.pull_requests import commit_message
from bot.ledger import artifacts, attempts, snapshots, transcripts
from bot.ledger.attempts import Claim, Ending
from bot.ledger.database import Ledger, LedgerUnavailableError, Transaction
from bot.ports import (
    Assignment,
    CodeHost,
    InfrastructureError,
    SetupFailedError,
    UnusableTreeError,
    Workspace,
)
from bot.services.leases import Lease, LeaseLostError
from bot.services.meter import LedgerMeter
from bot.services.verifier import OUTPUT_CHARACTERS, Verifier, result_of_setup
from bot.services.workshop import Workshop

log = structlog.get_logger()

_CLAIM_CHARACTERS = 4_000
_TITLE_CHARACTERS = 200
_LISTED_HOSTS = 20
_CAUSES = {
    Verdict.PASS: Cause.ACCEPTED,
    Verdict.FAIL: Cause.VERIFY_FAILED,
    Verdict.INDETERMINATE: Cause.INCONCLUSIVE,
}


@dataclass(frozen=True)
class _Stored:
    artifact: Artifact
    gate: Verification | None


class Execution:
    def __init__(
        self, ledger: Ledger, host: CodeHost, workshop: Workshop, lease: Lease, held: Claim
    ) -> None:
        self._ledger = ledger
        self._host = host
        self._view = host.view(held.installed)
        self._shop = workshop
        self._lease = lease
        self._held = held
        self._verifier = Verifier(workshop, held.attempt, held.manifest)
        self._notes: list[str] = []
        self._refused_hosts: list[str] = []

    async def run(self) -> Ending:
        """Raises LeaseLostError when a write finds that the attempt has been replaced."""
        ending = await self._reach_an_ending()
        hosts = sorted({*self._refused_hosts, *self._verifier.refused_hosts})[:_LISTED_HOSTS]
        return replace(ending, notes=tuple(self._notes), refused_hosts=tuple(hosts))

    async def write(self, fenced: Callable[[Transaction], Awaitable[bool]]) -> None:
        async def once() -> bool:
            async with self._ledger.transaction() as tx:
                return await fenced(tx)

        if not await self._lease.outlast(once):
            raise LeaseLostError

    async def _reach_an_ending(self) -> Ending:
        try:
            outcome = await self._resume() or await self._produce()
            return outcome if isinstance(outcome, Ending) else await self._judge(outcome)
        except SetupFailedError as error:
            self._refused_hosts += error.run.refused_hosts
            result = result_of_setup(error)
            return Ending(Cause.SETUP_FAILED, result.summary, result.output)
        except UnusableTreeError as error:
            return Ending(Cause.POLICY, one_line(str(error), 300))
        except (LeaseLostError, LedgerUnavailableError):
            raise
        except Exception as error:
            is_bug = not isinstance(error, InfrastructureError)
            log.error("the attempt could not run", error=str(error), exc_info=is_bug)
            self._view.forget_tokens()
            # The card is public, and the message can name the operator's paths and hosts.
            return Ending(Cause.INFRASTRUCTURE, "the checkout or the sandbox failed")

    async def _advance(self, state: AttemptState, **values: str) -> None:
        await self.write(lambda tx: attempts.advance(tx, self._held, state, **values))

    async def _resume(self) -> _Stored | None:
        held = self._held
        earlier = unjudged(held.work, held.earlier)
        if earlier is None or (commit := earlier.artifact_version) is None:
            return None
        words = {"claim": earlier.claim, "title": earlier.title}
        await self._advance(AttemptState.OUTCOME_READY, artifact_version=commit, **words)
        async with self._ledger.transaction() as tx:
            artifact = await artifacts.get(tx, held.work.work_id, commit)
            verdicts = await snapshots.verifications(tx, held.work.work_id)
        return _Stored(artifact, evidence_for(commit, held.manifest, verdicts).gate)

    async def _produce(self) -> _Stored | Ending:
        held, manifest, shop = self._held, self._held.manifest, self._shop
        await self._advance(AttemptState.EXECUTING)
        remote = await self._view.remote(may_push=False)
        if manifest.adopts:
            found = await shop.git.describe(remote, manifest.adopts, manifest.commit, shop.sizes)
            return await self._submit(found, "", "")
        name, email = await self._host.committer(held.installed)
        author = Signature(name, email, int(held.attempt.started_at))
        async with shop.workspaces.open(remote, manifest.commit, self._verifier.setup) as workspace:
            self._notes += workspace.notes
            run, refusal = await self._run_agent(workspace)
            words = clean_log(run.report.summary, _CLAIM_CHARACTERS)
            if stopped := refusal or _why_it_stopped(run):
                return replace(stopped, claim=words)
            title = one_line(run.report.title, _TITLE_CHARACTERS)
            message = commit_message(title or manifest.task.title, held.key.number)
            candidate = await workspace.seal(message, author, shop.sizes)
            return await self._submit(candidate, words, title)

    async def _run_agent(self, workspace: Workspace) -> tuple[AgentRun, Ending | None]:
        held, shop = self._held, self._shop
        flawed = rejected(held.work, held.earlier)
        diff = ""
        if flawed and (commit := flawed[-1].artifact_version):
            async with self._ledger.transaction() as tx:
                diff = (await artifacts.preview(tx, held.work.work_id, commit)).diff
        task = briefing(
            held.manifest, held.earlier, flawed[-1] if flawed else None, diff, self._notes
        )
        meter = LedgerMeter(self._ledger, held, shop.caps, shop.prices, self._lease)
        assignment = Assignment(task, shop.agent_limits, meter, held.manifest.config.hosts)
        run = await shop.agent_after(len(flawed)).work(workspace, assignment)
        self._refused_hosts += run.run.refused_hosts
        await self._keep_transcript(run.run.output)
        if meter.refusal and meter.refusal.cause is Cause.UNPRICED:
            log.error(
                "set JOBCARD_MODEL_PRICES or JOBCARD_WORK_TOKENS", model=meter.refusal.summary
            )
        return run, meter.refusal

    async def _keep_transcript(self, output: str) -> None:
        held, shop = self._held, self._shop
        text = await asyncio.to_thread(clean_log, output, shop.agent_limits.kept_bytes)

        async def store(tx: Transaction) -> bool:
            is_held = await attempts.heartbeat(tx, held, self._lease.seconds, "result: transcript")
            if is_held:
                attempt_id = held.attempt.attempt_id
                await transcripts.store(tx, attempt_id, text, shop.transcript_quota_bytes)
            return is_held

        await self.write(store)

    async def _submit(
        self, candidate: Candidate | None, words: str, title: str
    ) -> _Stored | Ending:
        if candidate is None:
            return Ending(Cause.NO_CHANGE, "nothing was changed", claim=words)
        gate = None
        if not self._held.manifest.adopts:
            gate = await asyncio.to_thread(self._verifier.gate, candidate)
        await self.write(
            lambda tx: attempts.submit(tx, self._held, candidate, gate, claim=words, title=title)
        )
        return _Stored(candidate.artifact, gate)

    async def _judge(self, stored: _Stored) -> Ending:
        if stored.gate and stored.gate.verdict is not Verdict.PASS:
            return Ending(Cause.POLICY, stored.gate.summary, stored.gate.output)
        stored = await self._sign(stored)
        await self._advance(AttemptState.VERIFYING)
        remote = await self._view.remote(may_push=False)
        judged = await self._verifier.judge(remote, stored.artifact)
        ending = Ending(
            _CAUSES[judged.verdict], judged.summary, judged.output, None, judged.verifications
        )
        if judged.verdict is Verdict.PASS and (attestor := self._shop.attestor):
            held, verdicts = self._held, [*filter(None, [stored.gate]), *judged.verifications]
            name = held.installed.full_name
            signed = attestor.attest(name, held.attempt, held.manifest, stored.artifact, verdicts)
            return replace(ending, attestation=signed)
        return ending

    async def _sign(self, stored: _Stored) -> _Stored:
        """Before verification, so that what is verified is the very commit that is pushed."""
        held, draft, notary = self._held, stored.artifact, self._shop.notary
        if notary is None or draft.is_final or stored.gate is None:
            return stored
        await self.write(lambda tx: attempts.heartbeat(tx, held, self._lease.seconds, "signing"))
        final = await notary.sign(held.installed, draft)
        if final is None:
            self._notes.append("GitHub could not sign the commit, so it does not show as Verified.")
            final = draft
        gate = replace(
            stored.gate,
            verification_id=verification_id(held.attempt.attempt_id, stored.gate.verifier),
            attempt_id=held.attempt.attempt_id,
            artifact_version=final.commit,
        )
        await self.write(lambda tx: attempts.finalise(tx, held, draft.commit, final, gate))
        return _Stored(final, gate)


def _why_it_stopped(run: AgentRun) -> Ending | None:
    """Why what the agent left is not a change to judge. A claim of success is not asked about."""
    if run.provider_failure:
        log.error("the model's provider failed", error=run.provider_failure)
        return Ending(Cause.PROVIDER, "the model's provider refused the key or was unavailable")
    verdict, ending = judge_run(run.run)
    if verdict is not Verdict.PASS:
        output = clean_log(run.run.output[-2 * OUTPUT_CHARACTERS :], OUTPUT_CHARACTERS)
        return Ending(Cause.AGENT_FAILED, f"the agent {ending}", output)
    report = run.report
    if report.outcome == "blocked":
        question = clean_log(report.question or report.summary, _CLAIM_CHARACTERS)
        return Ending(Cause.QUESTION, question or "It is blocked, and did not say by what.")
    if report.outcome == "manual":
        return Ending(
            Cause.MANUAL, clean_log(report.summary, _CLAIM_CHARACTERS) or "No reason given."
        )
    return None
