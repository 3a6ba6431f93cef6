"""Runs one attempt: the agent in a sandbox, then the verifier. Every write is fenced."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import structlog

from bot.domain.artifacts import Artifact, Candidate, Signature, SizeLimits
from bot.domain.evidence import evidence_for, judge_run
from bot.domain.foreign_text import clean_log, one_line
from bot.domain.lifecycles import AttemptState, Cause, Verdict
from bot.domain.policy.attempts import rejected, unjudged
from bot.domain.records import Verification
from bot.domain.runs import AgentRun, RunLimits
from bot.domain.wording.briefing import briefing
from bot.domain.wording.pull_requests import commit_message
from bot.ledger import artifacts, attempts, issues, snapshots, works
from bot.ledger.attempts import Claim, Ending
from bot.ledger.database import Ledger, LedgerUnavailableError, Topic, Transaction
from bot.ports import (
    Agent,
    CodeHost,
    Git,
    InfrastructureError,
    Remote,
    UnusableTreeError,
    Workspaces,
)
from bot.services.leases import Lease, LeaseLostError
from bot.services.service import Service
from bot.services.verifier import OUTPUT_CHARACTERS, SetupFailedError, Verifier

log = structlog.get_logger()

_CLAIM_CHARACTERS = 4_000
_CAUSES = {
    Verdict.PASS: Cause.ACCEPTED,
    Verdict.FAIL: Cause.VERIFY_FAILED,
    Verdict.INDETERMINATE: Cause.INCONCLUSIVE,
}


@dataclass(frozen=True)
class Workshop:
    """What a worker works with."""

    agent: Agent
    git: Git
    workspaces: Workspaces
    agent_limits: RunLimits
    verify_limits: RunLimits
    sizes: SizeLimits


class Worker(Service[Claim]):
    topic = Topic.ATTEMPT

    def __init__(
        self, ledger: Ledger, host: CodeHost, workshop: Workshop, lease: Lease, name: str
    ) -> None:
        super().__init__(ledger)
        self._host = host
        self._shop = workshop
        self._verifier = Verifier(workshop.workspaces, workshop.verify_limits, workshop.sizes)
        self._lease = lease
        self._name = name
        self._has_started = False

    async def claim(self) -> Claim | None:
        if not self._has_started:
            # The ledger may be an old backup, whose queue holds work that is done or declined.
            async with self.ledger.transaction() as tx:
                await issues.wake(tx, await works.queued(tx))
            self._has_started = True
        async with self.ledger.transaction() as tx:
            return await attempts.claim(tx, self._name, self._shop.agent.name, self._lease.seconds)

    async def handle(self, held: Claim) -> None:
        try:
            ending = await self._lease.keep(lambda: self.heartbeat(held), self._attempt(held))
            await self._write(lambda tx: attempts.end(tx, held, ending))
        except LeaseLostError:
            log.info("the attempt was replaced", attempt_id=held.attempt.attempt_id)
        else:
            log.info(
                "the attempt ended", attempt_id=held.attempt.attempt_id, cause=ending.cause.value
            )

    async def hand_over(self, held: Claim) -> None:
        async with self.ledger.transaction() as tx:
            await attempts.end(tx, held, Ending(Cause.HANDED_OVER, "its worker was shut down"))

    async def heartbeat(self, held: Claim) -> bool:
        async with self.ledger.transaction() as tx:
            return await attempts.heartbeat(tx, held, self._lease.seconds)

    async def _attempt(self, held: Claim) -> Ending:
        try:
            outcome = await self._resume(held) or await self._produce(held)
            return outcome if isinstance(outcome, Ending) else await self._judge(held, *outcome)
        except SetupFailedError as error:
            return Ending(Cause.SETUP_FAILED, error.result.summary, error.result.output)
        except UnusableTreeError as error:
            return Ending(Cause.POLICY, one_line(str(error), 300))
        except (LeaseLostError, LedgerUnavailableError):
            raise
        except Exception as error:
            is_bug = not isinstance(error, InfrastructureError)
            log.error("the attempt could not run", error=str(error), exc_info=is_bug)
            self._host.view(held.installed).forget_tokens()
            # The card is public, and the message can name the operator's paths and hosts.
            return Ending(Cause.INFRASTRUCTURE, "the checkout or the sandbox failed")

    async def _resume(self, held: Claim) -> tuple[Artifact, Verification | None] | None:
        earlier = unjudged(held.work, held.earlier)
        if earlier is None or (commit := earlier.artifact_version) is None:
            return None
        ready = AttemptState.OUTCOME_READY
        await self._write(
            lambda tx: attempts.advance(
                tx, held, ready, artifact_version=commit, claim=earlier.claim
            )
        )
        async with self.ledger.transaction() as tx:
            artifact = await artifacts.get(tx, held.work.work_id, commit)
            verdicts = await snapshots.verifications(tx, held.work.work_id)
        return artifact, evidence_for(commit, held.manifest, verdicts).gate

    async def _produce(self, held: Claim) -> tuple[Artifact, Verification | None] | Ending:
        manifest, shop = held.manifest, self._shop
        await self._write(lambda tx: attempts.advance(tx, held, AttemptState.EXECUTING))
        remote = await self._remote(held)
        if manifest.adopts:
            found = await shop.git.describe(remote, manifest.adopts, manifest.commit, shop.sizes)
            return await self._submit(held, found, "")
        name, email = await self._host.committer(held.installed)
        author = Signature(name, email, int(held.attempt.started_at))
        async with shop.workspaces.open(remote, manifest.commit) as workspace:
            await self._verifier.set_up(workspace, manifest)
            run = await shop.agent.work(workspace, await self._briefing(held), shop.agent_limits)
            words = clean_log(run.claim, _CLAIM_CHARACTERS)
            if failure := _failure(run, words):
                return failure
            message = commit_message(manifest.task, held.key.number)
            candidate = await workspace.seal(message, author, shop.sizes)
            return await self._submit(held, candidate, words)

    async def _submit(
        self, held: Claim, candidate: Candidate | None, words: str
    ) -> tuple[Artifact, Verification | None] | Ending:
        if candidate is None:
            return Ending(Cause.NO_CHANGE, "nothing was changed", claim=words)
        gate = None
        if not held.manifest.adopts:
            gate = await asyncio.to_thread(
                self._verifier.gate, held.attempt, held.manifest, candidate
            )
        await self._write(lambda tx: attempts.submit(tx, held, candidate, words, gate))
        return candidate.artifact, gate

    async def _judge(self, held: Claim, artifact: Artifact, gate: Verification | None) -> Ending:
        if gate and gate.verdict is not Verdict.PASS:
            return Ending(Cause.POLICY, gate.summary, gate.output)
        await self._write(lambda tx: attempts.advance(tx, held, AttemptState.VERIFYING))
        if not held.manifest.config.verify:
            return Ending(Cause.ACCEPTED)
        remote = await self._remote(held)
        result = await self._verifier.verify(held.attempt, held.manifest, remote, artifact)
        output = "" if result.verdict is Verdict.PASS else result.output
        return Ending(_CAUSES[result.verdict], result.summary, output, verifications=[result])

    async def _briefing(self, held: Claim) -> str:
        last = next(reversed(rejected(held.work, held.earlier)), None)
        diff = ""
        if last and last.artifact_version:
            async with self.ledger.transaction() as tx:
                diff = (await artifacts.preview(tx, last.work_id, last.artifact_version)).diff
        return briefing(held.manifest, last, diff)

    async def _remote(self, held: Claim) -> Remote:
        return await self._host.view(held.installed).remote(may_push=False)

    async def _write(self, fenced: Callable[[Transaction], Awaitable[bool]]) -> None:
        async def write() -> bool:
            async with self.ledger.transaction() as tx:
                return await fenced(tx)

        if not await self._lease.outlast(write):
            raise LeaseLostError


def _failure(run: AgentRun, words: str) -> Ending | None:
    """An agent that crashed or was cut off left half a change, which is not worth judging."""
    if run.provider_failure:
        log.error("the model's provider failed", error=run.provider_failure)
        return Ending(Cause.PROVIDER, "the model's provider refused the key or was unavailable")
    verdict, ending = judge_run(run.run)
    if verdict is Verdict.PASS:
        return None
    output = clean_log(run.run.output, OUTPUT_CHARACTERS)
    return Ending(Cause.AGENT_FAILED, f"the agent {ending}", output, words)
