"""Briefs an agent and runs it, on a meter, with its transcript kept."""

from collections.abc import Sequence
from dataclasses import replace

import structlog

from bot.domain.course import course_of
from bot.domain.evidence import judge_run
from bot.domain.foreign_text import clean_log
from bot.domain.lifecycles import Cause, Verdict
from bot.domain.policy.attempts import rejected
from bot.domain.runs import OUTPUT_CHARACTERS, AgentRun, Report
from bot.domain.wording.briefing import Situation, briefing
from bot.ledger import artifacts
from bot.ledger.attempts import Ending
from bot.ports import Assignment, CodeHost, ContextCheckout, Workspace
from bot.services.fence import Fence
from bot.services.meter import LedgerMeter
from bot.services.transcribing import keep_transcript, live_transcript
from bot.services.workshop import Workshop

log = structlog.get_logger()

CLAIM_CHARACTERS = 4_000


class Runner:
    def __init__(self, fence: Fence, host: CodeHost, workshop: Workshop) -> None:
        self._fence = fence
        self._held = held = fence.held
        self._host = host
        self._shop = workshop
        self.course = course_of(held.work, held.manifest, held.earlier)
        self.notes: list[str] = []
        self.refused_hosts: list[str] = []

    async def run(
        self,
        workspace: Workspace,
        conflicts: Sequence[str] = (),
        diff: str = "",
        evidence: str = "",
    ) -> Report | Ending:
        held, shop, fence = self._held, self._shop, self._fence
        self.notes += workspace.notes
        hosts, context = held.manifest.config.hosts, await self._context()
        situation = Situation(
            self.course, held.earlier, self.notes, conflicts, diff=diff, evidence=evidence
        )
        task = briefing(held.manifest, held.stage, await self._with_last_rejection(situation))
        meter = LedgerMeter(fence.ledger, held, shop.caps, shop.prices, fence.lease)
        agent = shop.agent_for(held.work, held.earlier, held.stage)
        async with live_transcript(fence) as on_output:
            assignment = Assignment(task, shop.agent_limits, meter, hosts, context, on_output)
            run = await agent.work(workspace, assignment)
        self.refused_hosts += run.run.refused_hosts
        await keep_transcript(
            fence, run.run.output, shop.agent_limits.kept_bytes, shop.transcript_quota_bytes
        )
        if meter.refusal and meter.refusal.cause is Cause.UNPRICED:
            log.error(
                "set JOBCARD_MODEL_PRICES or JOBCARD_WORK_TOKENS", model=meter.refusal.summary
            )
        if stopped := meter.refusal or _why_it_stopped(run):
            return replace(
                stopped, words={"claim": clean_log(run.report.summary, CLAIM_CHARACTERS)}
            )
        return run.report

    async def _with_last_rejection(self, situation: Situation) -> Situation:
        held = self._held
        since = self.course.finished[-1].number if self.course.finished else 0
        flawed = [
            each
            for each in rejected(held.work, held.earlier)
            if each.number > since and each.input_state_id == held.work.input_state_id
        ]
        if not flawed or not (commit := flawed[-1].artifact_version):
            return replace(situation, rejected=flawed[-1] if flawed else None)
        async with self._fence.ledger.transaction() as tx:
            diff = (await artifacts.preview(tx, held.work.work_id, commit)).diff
        return replace(situation, rejected=flawed[-1], rejected_diff=diff)

    async def _context(self) -> list[ContextCheckout]:
        installed, checkouts = self._held.installed, []
        for pinned in self._held.manifest.context:
            other = replace(
                installed, repository_id=pinned.repository_id, full_name=pinned.full_name
            )
            view = self._host.view(other)
            # Either may have changed its visibility since the input state was frozen.
            is_secret = (await view.repository()).is_private
            if is_secret and not (await self._host.view(installed).repository()).is_private:
                self.notes.append(f"/context/{pinned.full_name} was left out: it may not be used.")
                continue
            remote = await view.remote(may_push=False)
            checkouts.append(ContextCheckout(pinned.full_name, remote, pinned.commit))
        return checkouts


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
        question = clean_log(report.question or report.summary, CLAIM_CHARACTERS)
        return Ending(Cause.QUESTION, question or "It is blocked, and did not say by what.")
    if report.outcome == "manual":
        return Ending(
            Cause.MANUAL, clean_log(report.summary, CLAIM_CHARACTERS) or "No reason given."
        )
    return None
