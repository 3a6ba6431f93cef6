"""What must be true once the faults have stopped and everything has come to rest."""

from bot.domain import identities
from bot.domain.markers import checkpoint_of
from lab.github.model import Comment, Issue, PullRequest
from lab.simulation.checks.reviews import slot_of
from lab.simulation.checks.writes import WriteChecks, card_of
from lab.simulation.facts import Facts
from lab.simulation.stage import Stage
from lab.simulation.standing import Standing, standing_of

_WITHDRAWALS = ("stopped", "unlabelled", "issue_closed")
# What may be said in reply to each kind of act: the kind of effect, and how its slot begins.
_REPLIES = {
    "commented": [("comment", each) for each in ("comment", "answer-comment", "stuck-comment")],
    "reviewed": [("comment", "answer-review"), ("comment", "stuck-review")],
    "annotated": [("review_reply", "answer-inline")],
}


class EndingChecks:
    def __init__(self, stage: Stage, facts: Facts, writes: WriteChecks) -> None:
        self._stage = stage
        self._facts = facts
        self._writes = writes
        self._fail = stage.journal.fail
        self.ledger_replaced_until = 0.0

    def check(self, issue: Issue) -> None:
        work = standing_of(self._stage, issue.number)
        self._stage.journal.count("Final reasons", work.reason if work else "no work")
        if work and not work.reason.state.is_terminal:
            self._fail("settles", f"#{issue.number} stays {work.reason}")
        if issue.fate:
            return
        self._check_ask(issue, work)
        self._check_card(issue, work)
        self._check_pull_requests(issue)
        self._check_replies(issue)
        self._check_answers(issue)
        self._check_branch(work)

    def _check_ask(self, issue: Issue, work: Standing | None) -> None:
        facts = self._facts.about(issue.number)
        deciding = [f for f in facts if f.is_cancellation or (f.is_ask and f.kind == "labeled")]
        if not deciding or not deciding[-1].is_ask:
            return
        earlier = [fact.kind for fact in facts if fact.moment < deciding[-1].moment]
        was_open = earlier.count("closed") == earlier.count("reopened")
        if was_open and (work is None or work.reason in _WITHDRAWALS):
            self._fail("no_ask_lost", f"the last label on #{issue.number} started nothing")

    def _check_card(self, issue: Issue, work: Standing | None) -> None:
        slot = card_of(issue.number)
        cards = self._writes.standing(slot)
        shown = [checkpoint for card in cards if (checkpoint := checkpoint_of(card.body))]
        if len(shown) > 1:
            self._fail("converges", f"#{issue.number} keeps {len(shown)} cards")
        elif shown and work is None and not shown[0].reason.state.is_terminal:
            self._fail("card_matches", f"#{issue.number} shows {shown[0].reason}, and has no work")
        elif shown and work and (shown[0].round, shown[0].reason) != (work.round, work.reason):
            self._fail(
                "card_matches",
                f"#{issue.number} shows {shown[0].reason} in round {shown[0].round}, "
                f"and the ledger has {work.reason} in round {work.round}",
            )
        is_due = work is not None and work.reason.state != "cancelled"
        if is_due and not cards and not self._facts.of(slot, "card_deleted"):
            self._fail("card_matches", f"#{issue.number} has no card")

    def _check_pull_requests(self, issue: Issue) -> None:
        pulls = self._pull_requests(issue)
        first = {pull.head: pull for pull in reversed(pulls)}
        still_open = [pull for pull in pulls if pull.state == "open"]
        if len(still_open) > 1 or any(first[pull.head] is not pull for pull in still_open):
            self._fail("converges", f"#{issue.number} keeps a duplicate pull request open")

    def _check_branch(self, work: Standing | None) -> None:
        repository = self._stage.repository
        if work is None or work.reason != "merged" or self.ledger_replaced_until:
            return
        tip = repository.tip(work.branch)
        is_as_merged = any(p.merged_by and p.head_sha == tip for p in repository.pull_requests)
        if is_as_merged and not self._facts.of(work.branch, "branch_restored", "stacked"):
            self._fail("converges", f"{work.branch} was merged, and is still there")

    def _check_replies(self, issue: Issue) -> None:
        """Each has a cause, and is there once."""
        threads, facts = (issue, *self._pull_requests(issue)), self._facts.about(issue.number)
        causes = {
            slot_of(self._stage, issue, kind, f"{prefix}-{fact.entry_id}")
            for fact in facts
            for kind, prefix in _REPLIES.get(fact.kind.removeprefix("pull_"), ())
        }
        reviews = [review for pull in self._pull_requests(issue) for review in pull.reviews]
        for slot, (first, *_) in self._writes.copies.items():
            is_here = (
                first.issue in threads if isinstance(first, Comment) else first.review in reviews
            )
            if not is_here or slot == card_of(issue.number):
                continue
            if slot not in causes:
                self._fail("one_reply", f"#{issue.number} has a reply to nothing")
            elif (copies := len(self._writes.standing(slot))) > 1:
                self._fail("converges", f"#{issue.number} keeps {copies} of {slot}")

    def _check_answers(self, issue: Issue) -> None:
        threads = (issue, *self._pull_requests(issue))
        for command in (each for thread in threads for each in thread.comments):
            if not command.body.startswith("/jobcard") or command.author.login != "maintainer":
                continue
            slot = slot_of(self._stage, issue, "comment", f"comment-{command.id}")
            if not command.reactions and not self._writes.standing(slot):
                self._require_excuse(command, issue, f"{command.body} on #{command.issue.number}")

    def _require_excuse(self, command: Comment, issue: Issue, where: str) -> None:
        gags = [f for f in self._facts.all if f.kind == "unarchived" or f.issue == issue.number]
        gags = [fact for fact in gags if fact.kind in ("unlocked", "unarchived")]
        if any(fact.moment.at >= command.created_at for fact in gags):
            self._stage.journal.exempt("unanswered_while_locked_or_archived")
        elif command.created_at <= self.ledger_replaced_until:
            self._stage.journal.exempt("unanswered_when_the_ledger_was_lost")
        else:
            self._fail("answered", f"{where} got no answer")

    def _pull_requests(self, issue: Issue) -> list[PullRequest]:
        pulls = self._stage.repository.pull_requests
        return [pull for pull in pulls if identities.issue_of_branch(pull.head) == issue.number]
