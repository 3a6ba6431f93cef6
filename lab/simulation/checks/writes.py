"""Judges each of the App's writes at the moment it lands on the stand-in."""

from collections import defaultdict
from dataclasses import dataclass

from bot.domain.effects import CHECK_NAME, MarkReady
from bot.domain.markers import checkpoint_of
from lab.github import Exchange, Push
from lab.github.git.merging import is_ancestor
from lab.github.lag import Lagging
from lab.github.model import HEADS, CheckRun, Comment, PullRequest, ReviewComment
from lab.simulation.checks.authority import AuthorityChecks
from lab.simulation.checks.courtesy import CourtesyChecks
from lab.simulation.checks.stages import StageChecks
from lab.simulation.checks.upkeep import UpkeepChecks
from lab.simulation.facts import Facts
from lab.simulation.jobs import Job, Write
from lab.simulation.stage import LEASE, RULES, Stage
from lab.simulation.subjects import Subject, pull_requests_of, subject_of_branch
from lab.simulation.witness import Witness

Copy = Comment | ReviewComment | PullRequest | CheckRun


@dataclass(frozen=True)
class Made:
    """Something by the App of which there should be only one."""

    shows_at: float
    # It showed after the App was entitled to give it up for lost.
    is_late: bool


def card_of(subject: Subject) -> str:
    return f"card of {subject}"


class WriteChecks:
    def __init__(
        self,
        stage: Stage,
        facts: Facts,
        witness: Witness,
        authority: AuthorityChecks,
        stages: StageChecks,
    ) -> None:
        self._stage = stage
        self._facts = facts
        self._authority = authority
        self._fail = stage.journal.fail
        self._upkeep = UpkeepChecks(stage, facts, witness)
        self._stages = stages
        self._courtesy = CourtesyChecks(stage, facts)
        self.made: dict[Copy, Made] = {}
        # Every copy ever posted of a card or a reply, even if it was edited or deleted since.
        self.copies: defaultdict[str, list[Comment | ReviewComment]] = defaultdict(list)
        # The slots that are not cards.
        self.replies: dict[str, Subject] = {}
        self.branches_show_at: dict[str, float] = {}

    def standing(self, slot: str) -> list[Comment | ReviewComment]:
        return [
            each
            for each in self.copies.get(slot, ())
            if each in (each.issue if isinstance(each, Comment) else each.review).comments
        ]

    def landed(self, write: Write) -> None:
        github = self._stage.github
        for push in github.pushes:
            if push.refusal is None and push.new:
                self._pushed(write.job, push, push.new)
            elif push.refusal is None:
                self._stage.journal.note(write.job.name, f"deletes {push.ref}")
                self._stage.journal.count("Writes", "branch deletion")
                self._upkeep.branch_deleted(write, push.ref.removeprefix(HEADS), push.old)
        for exchange in github.exchanges:
            self._exchanged(write, exchange)
        github.pushes.clear()
        github.exchanges.clear()

    def _exchanged(self, write: Write, exchange: Exchange) -> None:
        repository, reply = self._stage.repository, exchange.response_body
        self._stage.journal.note(
            write.job.name, f"{exchange.method} {exchange.path}: {exchange.status}"
        )
        if exchange.status >= 300:
            return
        match exchange.path.split("/"):
            case [*_, "comments"]:
                self._commented(write, repository.comments[reply["id"]])
            case [*_, "replies"]:
                remarks = (c for pull in repository.pull_requests for c in pull.review_comments)
                self._commented(write, next(each for each in remarks if each.id == reply["id"]))
            case [*_, "pulls"]:
                self._opened(write, repository.pull_requests[-1])
            case [*_, "pulls", number] if "body" in exchange.request_body:
                self._upkeep.body_edited(write, self._pull_request(number))
            case [*_, "pulls", number, "reviews", _, "events"] | [*_, "pulls", number, "reviews"]:
                pull = self._pull_request(number)
                review = next(each for each in pull.reviews if each.id == reply["id"])
                if review.state != "PENDING":
                    self._stages.review_submitted(write.job, pull, review)
            case [*_, "labels"]:
                self._stages.labels_added(write.job, exchange.request_body["labels"])
            case [*_, "check-runs"]:
                self._checked(write, repository.check_runs[reply["id"]])
            case [*_, run_id, "rerun-failed-jobs"]:
                self._stage.journal.count("Writes", "re-run")
                self._upkeep.ran_again(write, repository.workflow_runs[int(run_id)])
            case [*_, "graphql"] if "errors" not in reply:
                self._marked_ready(write.job)

    def _pull_request(self, number: str) -> PullRequest:
        return next(p for p in self._stage.repository.pull_requests if p.number == int(number))

    def _pushed(self, job: Job, push: Push, commit: str) -> None:
        stage, branch = self._stage, push.ref.removeprefix(HEADS)
        store = stage.repository.git
        stage.journal.note(job.name, f"pushes {commit:.7} to {branch}")
        if subject_of_branch(stage.repository, branch) != job.about:
            self._fail("asked", f"a push for {job.about} went to {branch}")
        self._authority.require_ask(job, branch, "a push landed")
        self._authority.commit_is_pushed(job, commit)
        self._facts.on_branch(branch).add(commit)
        if push.old and not is_ancestor(store, push.old, of=commit):
            self._fail("never_overwritten", f"{commit:.7} replaced {push.old:.7} on {branch}")
        if push.old is None:
            self.branches_show_at[branch] = stage.shows_at("refs")
            self._require_not_deleted(job, branch, "branch_deleted")
            self._courtesy.branch_created(job, branch)
            self._stages.branch_created(job, branch, commit)

    def _require_not_deleted(self, job: Job, subject: str, kind: str) -> None:
        if not (deletions := self._facts.of(subject, kind)):
            return
        if not deletions[-1].is_known_at(job.informed):
            self._stage.journal.exempt("deleted_since_last_look")
        elif subject not in job.seen:
            self._stage.journal.exempt("deleted_before_the_ledger_saw_it")
        else:
            self._fail("never_restored", f"a person deleted {subject}, and it is back")

    def _commented(self, write: Write, comment: Comment | ReviewComment) -> None:
        job, is_card = write.job, checkpoint_of(comment.body) is not None
        slot = card_of(job.about) if is_card else self._slot_of_reply(job, comment)
        self._note_made(write, comment, "comments" if isinstance(comment, Comment) else "reviews")
        self.copies[slot].append(comment)
        standing = self.standing(slot)
        if is_card and len(standing) > 1 and self._is_unrecognisable(job, standing[0]):
            self._stage.journal.exempt("overwritten_card_beside_other_work")
            self.copies[slot].remove(standing.pop(0))
        if len(standing) > 1:
            check = "one_card" if is_card else "one_reply"
            self._require_late(check, f"there is a second {slot}", *standing)
        elif is_card and not self._card_was_asked_back(job, slot):
            self._require_not_deleted(job, slot, "card_deleted")

    def _is_unrecognisable(self, job: Job, card: Comment | ReviewComment) -> bool:
        """It has no marker, this ledger never knew it, and it could be another kind's."""
        asked = {fact.subject for fact in self._facts.all if fact.is_ask and fact.subject}
        others = [each for each in asked - {job.about} if each.number == job.about.number]
        shown = ([checkpoint_of(c.body) for c in self.standing(card_of(each))] for each in others)
        is_unknown = not checkpoint_of(card.body) and card_of(job.about) not in job.seen
        return is_unknown and not all(map(any, shown))

    def _slot_of_reply(self, job: Job, comment: Comment | ReviewComment) -> str:
        """A command or a request has one answer, whichever kind of work gives it."""
        slot = job.taken.effect.slot
        cause, _, entry_id = slot.rpartition("-")
        if cause.startswith("answer"):
            self._authority.request_is_answered(job, int(entry_id), comment.body)
        elif cause != "comment":
            slot = f"{slot} of {job.about}"
        elif not any(
            each.id == int(entry_id) and each.body.startswith("/jobcard")
            for each in (comment.issue.comments if isinstance(comment, Comment) else ())
        ):
            self._fail("one_reply", f"{job.about} has a reply to no command")
        self.replies[slot] = job.about
        return slot

    def _card_was_asked_back(self, job: Job, slot: str) -> bool:
        has_question = job.about in self._authority.questioned
        reporter = self._stage.repository.issues[job.about.number].author.login
        return slot in job.seen and any(
            fact.is_ask
            or fact.is_request
            or (fact.is_by_writer and fact.is_command("status"))
            or (has_question and "commented" in fact.kind and fact.by in ("maintainer", reporter))
            or fact.kind == "proposal_moved"
            for fact in self._facts.about(job.about)
            if not fact.is_known_at(job.seen[slot])
        )

    def _checked(self, write: Write, run: CheckRun) -> None:
        self._note_made(write, run, "check_runs")
        copies = [each for each in run.suite.runs if each.external_id == run.external_id]
        commit = run.suite.head_sha
        is_verdict = run.name == CHECK_NAME and run.conclusion == "success"
        if is_verdict and commit not in self._authority.passed:
            self._fail("verified", f"{commit:.7} shows as verified, and the tests never passed")
        if len(copies) > 1:
            self._require_late("one_check_run", f"{commit:.7} has a second one", *copies)

    def _opened(self, write: Write, pull: PullRequest) -> None:
        repository, subject = self._stage.repository, write.job.about
        self._note_made(write, pull, "pulls")
        self._upkeep.opened(pull)
        of_round = [each for each in repository.pull_requests if each.head == pull.head]
        still_open = [
            each for each in pull_requests_of(repository, subject) if each.state == "open"
        ]
        if pull.base != (subject.target or repository.default_branch):
            self._fail("one_pull_request", f"{subject} has one for {pull.base}")
        if len(of_round) > 1:
            self._require_late("one_pull_request", f"{pull.head} has a second one", *of_round)
        elif len(still_open) > 1:
            self._require_late("one_pull_request", f"{subject} has a second one open", *still_open)
        else:
            self._authority.require_ask(write.job, pull.head, "a pull request was opened")

    def _note_made(self, write: Write, thing: Copy, kind: Lagging) -> None:
        doubted_at = min(write.sent_at, write.job.started.at + LEASE.seconds)
        shows_at = self._stage.shows_at(kind)
        self.made[thing] = Made(shows_at, shows_at > doubted_at + RULES.lag_seconds)

    def _require_late(self, check: str, message: str, *copies: Copy) -> None:
        if sum(not self.made[each].is_late for each in copies) > 1:
            self._fail(check, message)
        else:
            self._stage.journal.exempt("duplicate_of_a_late_write")

    def _marked_ready(self, job: Job) -> None:
        request = job.taken.effect.request
        assert isinstance(request, MarkReady)
        self._authority.require_ask(job, request.branch, "a pull request was marked ready")
        head = self._stage.repository.tip(request.branch)
        moves = self._facts.of(request.branch, "branch_moved")
        was_moved_late = bool(moves) and moves[-1].moment > job.last_read
        was_pushed_late = head != request.commit and head in self._authority.tasks
        if was_moved_late or (was_pushed_late and self._stage.clock.now > job.last_read.at):
            self._stage.journal.exempt("branch_moved_since_last_read")
            head = request.commit
        self._stages.marked_ready(job, head or "")
        reports = self._facts.reports_on(head or "")
        if "green" not in self._facts.readable_reports(head or "", job.informed):
            self._fail("ready_on_green", f"#{request.number} is ready, and {head:.7} is not green")
        elif reports[-1].kind != "green":
            self._stage.journal.exempt("check_changed_since_last_look")
