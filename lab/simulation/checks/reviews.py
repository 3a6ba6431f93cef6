"""What reviewers asked for, read from the stand-in, and whether each has its answer."""

from collections.abc import Iterator

from lab.github.model import PullRequest
from lab.simulation.checks.writes import WriteChecks
from lab.simulation.facts import Facts
from lab.simulation.stage import RULES, Stage
from lab.simulation.standing import Standing
from lab.simulation.subjects import Subject

_PATIENCE_SECONDS = 8 * RULES.sweep_seconds


class ReviewChecks:
    def __init__(self, stage: Stage, facts: Facts, writes: WriteChecks) -> None:
        self._stage = stage
        self._facts = facts
        self._writes = writes
        self._owed_since: dict[str, float] = {}

    def is_answer_owed(self, work: Standing) -> bool:
        """Reviewers wait for their answers before they merge, but not for ever."""
        stage, now = self._stage, self._stage.clock.now
        pull = next((p for p in stage.repository.pull_requests if p.head == work.branch), None)
        if pull is None or pull.state != "open":
            return False
        asked = self._requests(work.subject, pull)
        owed = [key for key in asked if not self._writes.copies.get(f"answer-{key}")]
        for key in owed:
            if now > self._owed_since.setdefault(key, now) + _PATIENCE_SECONDS:
                stage.journal.fail("reviews_answered", f"{key} on {work.subject} has no answer")
        return bool(owed)

    def _requests(self, subject: Subject, pull: PullRequest) -> Iterator[str]:
        theirs = [each for each in pull.reviews if each.author.login == "maintainer"]
        approval = max((each.id for each in theirs if each.state == "APPROVED"), default=0)
        for review in theirs:
            if review.id > approval and review.state != "DISMISSED":
                threads = {each.reply_to or each.id: each for each in review.comments}
                yield from (f"inline-{each.id}" for each in threads.values())
                if review.body and (threads or review.state == "CHANGES_REQUESTED"):
                    yield f"review-{review.id}"
        for fact in self._facts.about(subject):
            if fact.is_by_writer and fact.is_command("fix") and fact.entry_id > pull.id:
                yield f"comment-{fact.entry_id}"
