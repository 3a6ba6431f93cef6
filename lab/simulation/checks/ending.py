"""What must be true once the faults have stopped and everything has come to rest."""

from bot.domain import identities, kinds
from bot.domain.markers import checkpoint_of
from lab.github.model import Comment, Issue, PullRequest
from lab.simulation.checks.writes import WriteChecks, card_of, reply_of
from lab.simulation.facts import Facts
from lab.simulation.stage import RULES, Stage
from lab.simulation.standing import Standing, standing_of

_WITHDRAWALS = ("stopped", "unlabelled", "issue_closed")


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
        self._check_answers(issue)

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

    def _check_answers(self, issue: Issue) -> None:
        repository_id = self._stage.repository.id
        owner = identities.work_id(RULES.host, repository_id, issue.id, kinds.FIX, 1)
        threads = (issue, *self._pull_requests(issue))
        commands = {
            reply_of(identities.effect_id(owner, "comment", f"comment-{each.id}")): each
            for thread in threads
            for each in thread.comments
            if each.body.startswith("/jobcard")
        }
        for slot, (first, *_) in self._writes.copies.items():
            if first.issue in threads and slot != card_of(issue.number) and slot not in commands:
                self._fail("one_reply", f"#{first.issue.number} has a reply to no command")
        for slot, command in commands.items():
            where = f"{command.body} on #{command.issue.number}"
            if (replies := len(self._writes.standing(slot))) > 1:
                self._fail("converges", f"{where} keeps {replies} replies")
            elif not replies and not command.reactions and command.author.login == "maintainer":
                self._require_excuse(command, issue, where)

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
