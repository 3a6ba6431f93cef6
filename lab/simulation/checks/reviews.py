"""What reviewers asked for, read from the stand-in, and whether each has its answer."""

from collections.abc import Iterator

from bot.domain import identities, kinds
from lab.github.model import Issue, PullRequest
from lab.simulation.checks.writes import WriteChecks, reply_of
from lab.simulation.stage import RULES, Stage

_PATIENCE_SECONDS = 8 * RULES.sweep_seconds


def slot_of(stage: Stage, issue: Issue, kind: str, slot: str) -> str:
    owner = identities.work_id(RULES.host, stage.repository.id, issue.id, kinds.FIX, 1)
    return reply_of(identities.effect_id(owner, kind, slot))


class ReviewChecks:
    def __init__(self, stage: Stage, writes: WriteChecks) -> None:
        self._stage = stage
        self._writes = writes
        self._owed_since: dict[str, float] = {}

    def is_answer_owed(self, issue: Issue, branch: str) -> bool:
        """Reviewers wait for their answers before they merge, but not for ever."""
        stage, now = self._stage, self._stage.clock.now
        pull = next((each for each in stage.repository.pull_requests if each.head == branch), None)
        owed = [
            key
            for kind, key in (self._requests(issue, pull) if pull and pull.state == "open" else ())
            if not self._writes.copies.get(slot_of(stage, issue, kind, f"answer-{key}"))
        ]
        for key in owed:
            if now > self._owed_since.setdefault(key, now) + _PATIENCE_SECONDS:
                stage.journal.fail("reviews_answered", f"{key} on #{issue.number} has no answer")
        return bool(owed)

    def _requests(self, issue: Issue, pull: PullRequest) -> Iterator[tuple[str, str]]:
        """Each with the kind of effect that answers it."""
        theirs = [each for each in pull.reviews if each.author.login == "maintainer"]
        approval = max((each.id for each in theirs if each.state == "APPROVED"), default=0)
        for review in theirs:
            if review.id > approval and review.state != "DISMISSED":
                threads = {each.reply_to or each.id: each for each in review.comments}
                yield from (("review_reply", f"inline-{each.id}") for each in threads.values())
                if review.body and (threads or review.state == "CHANGES_REQUESTED"):
                    yield "comment", f"review-{review.id}"
        for comment in (*issue.comments, *pull.comments):
            is_fix = comment.body.startswith("/jobcard fix") and comment.id > pull.id
            if is_fix and comment.author.login == "maintainer":
                yield "comment", f"comment-{comment.id}"
