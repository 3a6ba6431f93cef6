"""Makes an attempt's candidate: by carrying a change over, by running the agent, or by both."""

from dataclasses import dataclass, field, replace
from typing import Any

import structlog

from bot.domain.artifacts import Candidate, Graft, Grafted, Signature
from bot.domain.evidence import judge_run
from bot.domain.foreign_text import clean_log, one_line
from bot.domain.lifecycles import Cause, Verdict
from bot.domain.policy.attempts import attempts_used, needs_no_agent, rejected
from bot.domain.records import NO_AGENT, Attempt
from bot.domain.runs import AgentRun, Report, Setup
from bot.domain.wording.briefing import briefing
from bot.domain.wording.pull_requests import commit_message
from bot.ledger import artifacts
from bot.ledger.attempts import Ending
from bot.ports import Assignment, CodeHost, Remote, Workspace
from bot.services.fence import Fence
from bot.services.meter import LedgerMeter
from bot.services.transcribing import keep_transcript, live_transcript
from bot.services.verifier import OUTPUT_CHARACTERS
from bot.services.workshop import Workshop

log = structlog.get_logger()

_CLAIM_CHARACTERS = 4_000
_TITLE_CHARACTERS = 200


@dataclass(frozen=True)
class Draft:
    candidate: Candidate | None
    # The attempt's claim, title and answer, and its agent if none ran.
    words: dict[str, Any] = field(default_factory=dict)


def words_of(attempt: Attempt) -> dict[str, Any]:
    return {"claim": attempt.claim, "title": attempt.title, "answer": attempt.answer}


class Author:
    def __init__(self, fence: Fence, host: CodeHost, workshop: Workshop, setup: Setup) -> None:
        self._fence = fence
        self._held = fence.held
        self._host = host
        self._shop = workshop
        self._setup = setup
        self.notes: list[str] = []
        self.refused_hosts: list[str] = []

    async def draft(self) -> Draft | Ending:
        held, manifest, shop = self._held, self._held.manifest, self._shop
        remote = await self._host.view(held.installed).remote(may_push=False)
        if manifest.adopts:
            found = await shop.git.describe(remote, manifest.adopts, manifest.commit, shop.sizes)
            return Draft(found, {"agent": NO_AGENT})
        name, email = await self._host.committer(held.installed)
        author = Signature(name, email, int(held.attempt.started_at))
        grafted, words = await self._graft(remote, author)
        if (
            grafted
            and not grafted.conflicts
            and (not grafted.candidate or needs_no_agent(held.work, held.earlier))
        ):
            return Draft(grafted.candidate, {**words, "agent": NO_AGENT})
        start = grafted.candidate.artifact if grafted and grafted.candidate else None
        async with shop.workspaces.open(remote, manifest.commit, self._setup, start) as workspace:
            self.notes += workspace.notes
            run, refusal = await self._run_agent(workspace, grafted.conflicts if grafted else ())
            # A change that was only carried over is still told of in its first author's words.
            words = words or self._words(run.report)
            if stopped := refusal or _why_it_stopped(run):
                return replace(stopped, words={"claim": self._words(run.report)["claim"]})
            message = commit_message(words["title"], held.key.number, manifest, author)
            return Draft(await workspace.seal(message, author, shop.sizes), words)

    async def _graft(
        self, remote: Remote, author: Signature
    ) -> tuple[Grafted | None, dict[str, Any]]:
        held, manifest, words = self._held, self._held.manifest, {}
        if manifest.merges:
            graft = Graft(manifest.merges, None)
        elif carried := manifest.carries:
            graft = Graft(carried.source, carried.since)
            if makers := [each for each in held.earlier if each.artifact_version == carried.source]:
                async with self._fence.ledger.transaction() as tx:
                    stored = await artifacts.get(tx, held.work.work_id, carried.source)
                graft, words = replace(graft, pack=stored.pack), words_of(makers[-1])
        else:
            return None, words
        message = commit_message(words.get("title", ""), held.key.number, manifest, author)
        git, sizes = self._shop.git, self._shop.sizes
        return await git.graft(remote, manifest.commit, graft, message, author, sizes), words

    def _words(self, report: Report) -> dict[str, Any]:
        replies = {
            request.key: clean_log(report.replies[request.key], _CLAIM_CHARACTERS)
            for request in self._held.manifest.requests
            if request.key in report.replies
        }
        claim = clean_log(report.summary, _CLAIM_CHARACTERS)
        return {
            "claim": claim,
            "title": one_line(report.title, _TITLE_CHARACTERS),
            "answer": replies,
        }

    async def _run_agent(
        self, workspace: Workspace, conflicts: tuple[str, ...]
    ) -> tuple[AgentRun, Ending | None]:
        held, shop, fence = self._held, self._shop, self._fence
        flawed = rejected(held.work, held.earlier)
        last = (
            flawed[-1] if flawed and flawed[-1].input_state_id == held.work.input_state_id else None
        )
        diff = ""
        if last and last.artifact_version:
            async with fence.ledger.transaction() as tx:
                diff = (await artifacts.preview(tx, held.work.work_id, last.artifact_version)).diff
        task = briefing(held.manifest, held.earlier, last, diff, self.notes, conflicts)
        meter = LedgerMeter(fence.ledger, held, shop.caps, shop.prices, fence.lease)
        assignment = Assignment(task, shop.agent_limits, meter, held.manifest.config.hosts)
        agent = shop.agent_after(attempts_used(held.work, held.earlier))
        async with live_transcript(fence) as on_output:
            run = await agent.work(workspace, replace(assignment, on_output=on_output))
        self.refused_hosts += run.run.refused_hosts
        await keep_transcript(
            fence, run.run.output, shop.agent_limits.kept_bytes, shop.transcript_quota_bytes
        )
        if meter.refusal and meter.refusal.cause is Cause.UNPRICED:
            log.error(
                "set JOBCARD_MODEL_PRICES or JOBCARD_WORK_TOKENS", model=meter.refusal.summary
            )
        return run, meter.refusal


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
