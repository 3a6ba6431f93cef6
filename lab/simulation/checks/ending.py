"""What must be true once the faults have stopped and everything has come to rest."""

from bot.domain import kinds
from bot.domain.markers import checkpoint_of
from lab.github.model import Comment, PullRequest
from lab.simulation.checks.writes import WriteChecks, card_of
from lab.simulation.facts import Facts
from lab.simulation.stage import Stage
from lab.simulation.standing import Standing, standing_of
from lab.simulation.subjects import Subject, pull_requests_of

_WITHDRAWALS = ("stopped", "unlabelled", "issue_closed")


class EndingChecks:
    def __init__(self, stage: Stage, facts: Facts, writes: WriteChecks) -> None:
        self._stage = stage
        self._facts = facts
        self._writes = writes
        self._fail = stage.journal.fail
        self.ledger_replaced_until = 0.0

    def check(self, subjects: list[Subject]) -> None:
        for subject in subjects:
            work = standing_of(self._stage, subject)
            self._stage.journal.count("Final reasons", work.reason if work else "no work")
            if work and not work.reason.state.is_terminal:
                self._fail("settles", f"{subject} stays {work.reason}")
            if not self._is_gone(subject):
                self._check_ask(subject, work)
                self._check_card(subject, work)
                self._check_pull_requests(subject)
                self._check_branch(work)
                self._check_review(work)
        self._check_replies()

    def _is_gone(self, subject: Subject) -> bool:
        return self._stage.repository.issues[subject.number].fate is not None

    def _check_ask(self, subject: Subject, work: Standing | None) -> None:
        facts = self._facts.about(subject)
        deciding = [f for f in facts if f.is_cancellation or (f.is_ask and f.kind == "labeled")]
        if not deciding or not deciding[-1].is_ask:
            return
        earlier = [fact.kind for fact in facts if fact.moment < deciding[-1].moment]
        was_open = earlier.count("closed") == earlier.count("reopened")
        if was_open and (work is None or work.reason in _WITHDRAWALS):
            self._fail("no_ask_lost", f"the last label on {subject} started nothing")

    def _check_card(self, subject: Subject, work: Standing | None) -> None:
        slot = card_of(subject)
        cards = self._writes.standing(slot)
        shown = [checkpoint for card in cards if (checkpoint := checkpoint_of(card.body))]
        if len(shown) > 1:
            self._fail("converges", f"{subject} keeps {len(shown)} cards")
        elif shown and work is None and not shown[0].reason.state.is_terminal:
            self._fail("card_matches", f"{subject} shows {shown[0].reason}, and has no work")
        elif shown and work and (shown[0].round, shown[0].reason) != (work.round, work.reason):
            self._fail(
                "card_matches",
                f"{subject} shows {shown[0].reason} in round {shown[0].round}, "
                f"and the ledger has {work.reason} in round {work.round}",
            )
        is_due = work is not None and work.reason.state != "cancelled"
        if is_due and not cards and not self._facts.of(slot, "card_deleted"):
            self._fail("card_matches", f"{subject} has no card")

    def _check_pull_requests(self, subject: Subject) -> None:
        pulls = pull_requests_of(self._stage.repository, subject)
        first = {pull.head: pull for pull in reversed(pulls)}
        still_open = [pull for pull in pulls if pull.state == "open"]
        if len(still_open) > 1 or any(first[pull.head] is not pull for pull in still_open):
            self._fail("converges", f"{subject} keeps a duplicate pull request open")

    def _check_branch(self, work: Standing | None) -> None:
        repository = self._stage.repository
        if work is None or work.reason != "merged" or self.ledger_replaced_until:
            return
        tip = repository.tip(work.branch)
        is_as_merged = any(p.merged_by and p.head_sha == tip for p in repository.pull_requests)
        if is_as_merged and not self._facts.of(work.branch, "branch_restored", "stacked"):
            self._fail("converges", f"{work.branch} was merged, and is still there")

    def _check_review(self, work: Standing | None) -> None:
        if work is None or (work.subject.kind, work.reason) != (kinds.REVIEW, "done"):
            return
        pull = self._stage.repository.issues[work.subject.number]
        assert isinstance(pull, PullRequest)
        facts = self._facts.about(work.subject)
        is_wanted = [fact for fact in facts if fact.is_ask or fact.is_cancellation][-1].is_ask
        is_labelled = any(label.name == kinds.REVIEW_LABEL for label in pull.labels)
        # A label that a triager put back asks for nothing.
        is_labelled &= all(f.is_ask for f in [f for f in facts if f.kind == "labeled"][-1:])
        reviewed = {r.commit for r in pull.reviews if r.author.type == "Bot" and r.submitted_at}
        if is_wanted and is_labelled and pull.state == "open" and pull.head_sha not in reviewed:
            self._fail("no_ask_lost", f"the head of {work.subject} has no review")

    def _check_replies(self) -> None:
        for slot, owner in self._writes.replies.items():
            if len(copies := self._writes.standing(slot)) > 1 and not self._is_gone(owner):
                self._fail("converges", f"{owner} keeps {len(copies)} of {slot}")
        commands = {f.entry_id: f.subject for f in self._facts.all if f.text.startswith("/jobcard")}
        for command in self._stage.repository.comments.values():
            subject = commands.get(command.id)
            if subject is None or self._is_gone(subject) or command.issue.fate:
                continue
            is_answered = command.reactions or self._writes.standing(f"comment-{command.id}")
            if not is_answered and command.author.login == "maintainer":
                self._require_excuse(command, subject.number)

    def _require_excuse(self, command: Comment, number: int) -> None:
        gags = [
            fact
            for fact in self._facts.all
            if fact.kind == "unarchived"
            or (fact.kind == "unlocked" and fact.subject and fact.subject.number == number)
        ]
        if any(fact.moment.at >= command.created_at for fact in gags):
            self._stage.journal.exempt("unanswered_while_locked_or_archived")
        elif command.created_at <= self.ledger_replaced_until:
            self._stage.journal.exempt("unanswered_when_the_ledger_was_lost")
        else:
            self._fail("answered", f"{command.body} on #{command.issue.number} got no answer")
