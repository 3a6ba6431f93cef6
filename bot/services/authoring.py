"""Makes an attempt's candidate: by carrying a change over, by running the agent, or by both."""

from dataclasses import dataclass, field
from typing import Any

from bot.domain.artifacts import Candidate, Graft, Grafted, Signature
from bot.domain.course import inherited_tests
from bot.domain.foreign_text import clean_log, head, one_line
from bot.domain.gate import trespasses
from bot.domain.inputs import Purpose
from bot.domain.lifecycles import Cause
from bot.domain.policy.attempts import needs_no_agent
from bot.domain.records import NO_AGENT, Attempt
from bot.domain.runs import Report, Setup
from bot.domain.wording.pull_requests import commit_message
from bot.ledger import artifacts
from bot.ledger.attempts import Ending
from bot.ports import CodeHost, Remote
from bot.services.agent_runs import CLAIM_CHARACTERS, Runner
from bot.services.fence import Fence
from bot.services.workshop import Workshop

_TITLE_CHARACTERS = 200


@dataclass(frozen=True)
class Draft:
    candidate: Candidate | None
    # The attempt's claim, title and answer, and its agent if none ran.
    words: dict[str, Any] = field(default_factory=dict)


def words_of(attempt: Attempt) -> dict[str, Any]:
    return {"claim": attempt.claim, "title": attempt.title, "answer": attempt.answer}


class Author:
    def __init__(self, fence: Fence, host: CodeHost, workshop: Workshop, runner: Runner) -> None:
        self._fence = fence
        self._held = fence.held
        self._host = host
        self._shop = workshop
        self._runner = runner

    async def draft(self, remote: Remote, setup: Setup) -> Draft | Ending:
        held, manifest, shop = self._held, self._held.manifest, self._shop
        if manifest.adopts:
            return Draft(await self.adopted(remote), {"agent": NO_AGENT})
        name, email = await self._host.committer(held.installed)
        author = Signature(name, email, int(held.attempt.started_at))
        graft, maker = await self._starting_point()
        words = words_of(maker) if maker else {}
        start = Grafted(None)
        if graft:
            message = commit_message(words.get("title", ""), held.key.number, manifest, author)
            start = await shop.git.graft(
                remote, manifest.commit, graft, message, author, shop.sizes
            )
        is_carried = (manifest.merges or manifest.carries) and not start.conflicts
        if is_carried and (not start.candidate or needs_no_agent(held.work, held.earlier)):
            return Draft(start.candidate, {**words, "agent": NO_AGENT})
        artifact = start.candidate.artifact if start.candidate else None
        async with shop.workspaces.open(remote, manifest.commit, setup, artifact) as workspace:
            report = await self._runner.run(workspace, start.conflicts)
            if isinstance(report, Ending):
                return report
            words = self._words(report, maker)
            message = commit_message(words["title"], held.key.number, manifest, author)
            return self._within_bounds(
                await workspace.seal(message, author, shop.sizes), start, words
            )

    async def adopted(self, remote: Remote) -> Candidate | None:
        manifest, shop = self._held.manifest, self._shop
        assert manifest.adopts
        return await shop.git.describe(remote, manifest.adopts, manifest.commit, shop.sizes)

    async def _starting_point(self) -> tuple[Graft | None, Attempt | None]:
        """What is in the checkout before the agent, and the attempt that made that."""
        held, manifest, maker = self._held, self._held.manifest, self._runner.course.latest
        if manifest.merges:
            return Graft(manifest.merges, None), None
        if carried := manifest.carries:
            makers = [each for each in held.earlier if each.artifact_version == carried.source]
            if not makers:
                return Graft(carried.source, carried.since), None
            maker = makers[-1]
        if maker is None or maker.artifact_version is None:
            return None, None
        async with self._fence.ledger.transaction() as tx:
            stored = await artifacts.get(tx, held.work.work_id, maker.artifact_version)
        is_a_fix = maker.cause is not Cause.REPRODUCED
        return Graft(stored.commit, stored.base, stored.pack), maker if is_a_fix else None

    def _words(self, report: Report, maker: Attempt | None) -> dict[str, Any]:
        claim = clean_log(report.summary, CLAIM_CHARACTERS)
        if maker:
            # It added to a change, which keeps its title, and the account of it so far.
            both = "\n\n".join(dict.fromkeys(filter(None, (maker.claim, claim))))
            return {**words_of(maker), "claim": head(both, CLAIM_CHARACTERS)}
        replies = {
            request.key: clean_log(report.replies[request.key], CLAIM_CHARACTERS)
            for request in self._held.manifest.requests
            if request.key in report.replies
        }
        return {
            "claim": claim,
            "title": one_line(report.title, _TITLE_CHARACTERS),
            "answer": replies,
        }

    def _within_bounds(
        self, candidate: Candidate | None, start: Grafted, words: dict[str, Any]
    ) -> Draft | Ending:
        held = self._held
        changes = candidate.changes if candidate else ()
        if held.stage.does == "reproduce":
            words = {**words, "answer": {"tests": [change.path for change in changes]}}
        # A reviewer may ask for the test to change, and a conflict in it must be resolved.
        is_open = held.manifest.purpose is Purpose.REVIEW
        frozen = set() if is_open else set(inherited_tests(held.earlier)) - set(start.conflicts)
        given = start.candidate.changes if start.candidate else ()
        if objection := next(trespasses(changes, given, held.stage, frozen), None):
            return Ending(Cause.POLICY, objection, words={"claim": words["claim"]})
        return Draft(candidate, words)
