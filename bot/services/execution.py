"""One attempt, from its claim to its ending: a candidate is made, gated, signed and verified."""

import asyncio
from dataclasses import dataclass, replace
from typing import Any

import structlog

from bot.domain.artifacts import Artifact
from bot.domain.evidence import evidence_for
from bot.domain.foreign_text import one_line
from bot.domain.identities import verification_id
from bot.domain.lifecycles import AttemptState, Cause, Verdict
from bot.domain.policy.attempts import unjudged
from bot.domain.records import NO_AGENT, Verification
from bot.ledger import artifacts, attempts, snapshots, spending
from bot.ledger.attempts import Ending
from bot.ledger.database import LedgerUnavailableError
from bot.ports import (
    CannotSignError,
    CodeHost,
    HostUnavailableError,
    InfrastructureError,
    SetupFailedError,
    UnusableTreeError,
)
from bot.services.agent_runs import Runner
from bot.services.authoring import Author, Draft, words_of
from bot.services.fence import Fence
from bot.services.leases import LeaseLostError
from bot.services.reading import read
from bot.services.verifier import Verifier, result_of_setup
from bot.services.workshop import Workshop

log = structlog.get_logger()

_LISTED_HOSTS = 20
# With their waits, about two minutes.
_SIGNING_TRIES = 6
_CAUSES = {
    Verdict.PASS: Cause.ACCEPTED,
    Verdict.FAIL: Cause.VERIFY_FAILED,
    Verdict.INDETERMINATE: Cause.INCONCLUSIVE,
}


@dataclass(frozen=True)
class _Stored:
    artifact: Artifact
    gate: Verification | None
    agent: str


class Execution:
    def __init__(self, fence: Fence, host: CodeHost, workshop: Workshop) -> None:
        self._fence = fence
        self._held = held = fence.held
        self._view = host.view(held.installed)
        self._shop = workshop
        self._verifier = Verifier(workshop, held.attempt, held.manifest)
        self._runner = Runner(fence, host, workshop)
        self._author = Author(fence, host, workshop, self._runner)

    async def run(self) -> Ending:
        """Raises LeaseLostError when a write finds that the attempt has been replaced."""
        ending = await self._reach_an_ending()
        hosts = sorted({*self._runner.refused_hosts, *self._verifier.refused_hosts})[:_LISTED_HOSTS]
        return replace(ending, notes=tuple(self._runner.notes), refused_hosts=tuple(hosts))

    async def _reach_an_ending(self) -> Ending:
        try:
            outcome = await self._resume() or await self._produce()
            return outcome if isinstance(outcome, Ending) else await self._judge(outcome)
        except SetupFailedError as error:
            self._runner.refused_hosts += error.run.refused_hosts
            result = result_of_setup(error)
            return Ending(Cause.SETUP_FAILED, result.summary, result.output)
        except UnusableTreeError as error:
            return Ending(Cause.POLICY, one_line(str(error), 300))
        except (LeaseLostError, LedgerUnavailableError):
            raise
        except Exception as error:
            if isinstance(error, HostUnavailableError) and error.retry_after_seconds:
                wait = error.retry_after_seconds
                return Ending(
                    Cause.THROTTLED, "it waits for GitHub's rate limit", wait_seconds=wait
                )
            is_bug = not isinstance(error, InfrastructureError)
            log.error("the attempt could not run", error=str(error), exc_info=is_bug)
            self._view.forget_tokens()
            # The card is public, and the message can name the operator's paths and hosts.
            return Ending(Cause.INFRASTRUCTURE, "GitHub, the checkout or the sandbox failed")

    async def _advance(self, state: AttemptState, **values: Any) -> None:
        await self._fence.write(lambda tx: attempts.advance(tx, self._held, state, **values))

    async def _resume(self) -> _Stored | None:
        held = self._held
        earlier = unjudged(held.work, held.earlier)
        if earlier is None or (commit := earlier.artifact_version) is None:
            return None
        words = {**words_of(earlier), "agent": earlier.agent}
        await self._advance(AttemptState.OUTCOME_READY, artifact_version=commit, **words)
        async with self._fence.ledger.transaction() as tx:
            artifact = await artifacts.get(tx, held.work.work_id, commit)
            verdicts = await snapshots.verifications(tx, held.work.work_id)
        if held.manifest.adopts:
            # A commit of ours is stored from its parent, and is adopted from where it forked.
            found = await self._author.adopted(await self._view.remote(may_push=False))
            artifact = found.artifact if found else artifact
        return _Stored(artifact, evidence_for(commit, held.manifest, verdicts).gate, earlier.agent)

    async def _produce(self) -> _Stored | Ending:
        await self._advance(AttemptState.EXECUTING)
        remote = await self._view.remote(may_push=False)
        if self._held.stage.is_read_only:
            return await read(self._fence, self._shop, self._runner, remote)
        draft = await self._author.draft(remote, self._verifier.setup)
        return draft if isinstance(draft, Ending) else await self._submit(draft)

    async def _submit(self, draft: Draft) -> _Stored | Ending:
        held, candidate, gate = self._held, draft.candidate, None
        if candidate is None:
            return Ending(Cause.NO_CHANGE, "nothing was changed", words=draft.words)
        if not held.manifest.adopts:
            gate = await asyncio.to_thread(self._verifier.gate, candidate)
        await self._fence.write(
            lambda tx: attempts.submit(tx, held, candidate, gate, **draft.words)
        )
        return _Stored(candidate.artifact, gate, draft.words.get("agent", held.attempt.agent))

    async def _judge(self, stored: _Stored) -> Ending:
        if stored.gate and stored.gate.verdict is not Verdict.PASS:
            return Ending(Cause.POLICY, stored.gate.summary, stored.gate.output)
        is_test = self._held.stage.does == "reproduce"
        stored = stored if is_test else await self._sign(stored)
        await self._advance(AttemptState.VERIFYING)
        remote = await self._view.remote(may_push=False)
        judge = self._verifier.confirm_failure if is_test else self._verifier.judge
        judged = await judge(remote, stored.artifact)
        cause = _CAUSES[judged.verdict]
        if is_test and cause is Cause.ACCEPTED:
            cause = Cause.REPRODUCED
        if cause is Cause.VERIFY_FAILED and stored.gate and stored.agent == NO_AGENT:
            cause = Cause.OUTDATED
        ending = Ending(cause, judged.summary, judged.output, verifications=judged.verifications)
        return await self._attest(stored, ending) if cause is Cause.ACCEPTED else ending

    async def _sign(self, stored: _Stored) -> _Stored:
        """Before verification, so that what is verified is the very commit that is pushed."""
        held, draft, notary = self._held, stored.artifact, self._shop.notary
        if notary is None or draft.is_final or stored.gate is None:
            return stored
        await self._fence.write(lambda tx: self._fence.is_held(tx, "signing"))
        tries = [each for each in held.earlier if each.artifact_version == draft.commit]
        try:
            if sum(each.cause is not Cause.THROTTLED for each in tries) >= _SIGNING_TRIES:
                raise CannotSignError("GitHub kept failing to sign it.")
            final = await notary.sign(held.installed, draft)
        except CannotSignError as error:
            self._runner.notes.append(
                f"The commit is unsigned, so it does not show as Verified. {error}"
            )
            final = draft
        gate = replace(
            stored.gate,
            verification_id=verification_id(held.attempt.attempt_id, stored.gate.verifier),
            attempt_id=held.attempt.attempt_id,
            artifact_version=final.commit,
        )
        await self._fence.write(lambda tx: attempts.finalise(tx, held, draft.commit, final, gate))
        return replace(stored, artifact=final, gate=gate)

    async def _attest(self, stored: _Stored, ending: Ending) -> Ending:
        held, attestor = self._held, self._shop.attestor
        if attestor is None:
            return ending
        async with self._fence.ledger.transaction() as tx:
            models = await spending.models(tx, held.work.work_id)
        agent = stored.agent
        if agent == NO_AGENT and held.manifest.carries and not held.manifest.merges:
            # A change that was only replayed is still the work of the agent that wrote it.
            writers = [e.agent for e in held.earlier if e.artifact_version and e.agent != NO_AGENT]
            agent = writers[-1] if writers else agent
        attempt = replace(held.attempt, agent=agent)
        verdicts = [*filter(None, [stored.gate]), *ending.verifications]
        name = held.installed.full_name
        signed = attestor.attest(name, attempt, held.manifest, stored.artifact, verdicts, models)
        return replace(ending, attestation=signed)
