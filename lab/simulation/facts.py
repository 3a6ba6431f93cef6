"""What people and CI did, read from the stand-in's true state, and when each could be known."""

from dataclasses import dataclass

from bot.domain.identities import issue_of_branch
from lab.github.model import Account, CheckRun, Issue, PullRequest
from lab.simulation.journal import Moment
from lab.simulation.stage import Stage

# Marks every text by someone without write access, so that it can be found in a task.
FOREIGN_WORD = "foreign-{}-word"
LOST_RUNNER = "The hosted runner lost communication with the server."
_REPORTS = ("green", "failed", "inconclusive")


@dataclass(frozen=True)
class Fact:
    kind: str
    issue: int | None
    # A branch, a commit, a comment's text or a marker, as the kind has it.
    subject: str
    moment: Moment
    shows_at: float
    is_by_writer: bool
    # The id of the comment, event, review or check run.
    entry_id: int

    def is_known_at(self, read: Moment) -> bool:
        return self.moment < read and self.shows_at <= read.at

    def is_command(self, name: str) -> bool:
        is_comment = self.kind in ("commented", "pull_commented")
        return is_comment and self.subject.split()[:2] == ["/jobcard", name]

    @property
    def is_ask(self) -> bool:
        return self.is_by_writer and (self.kind == "labeled" or self.is_command("retry"))

    @property
    def is_a_go_ahead(self) -> bool:
        return self.is_command("retry") or self.is_command("fix")

    @property
    def is_request(self) -> bool:
        """A writer's word that may set live work going again."""
        return self.is_by_writer and (self.kind == "pull_reviewed" or self.is_command("fix"))

    @property
    def is_cancellation(self) -> bool:
        is_stop = self.is_by_writer and self.is_command("stop")
        return is_stop or self.kind in ("unlabeled", "closed")


class Facts:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._noted: set[int] = set()
        self._reported: set[tuple[int, str]] = set()
        self.all: list[Fact] = []
        self.foreign_words: dict[str, Moment] = {}
        # Foreign words in a review thread that a writer then replied in.
        self.taken_up: set[str] = set()
        self._tips: dict[str, set[str]] = {}
        # Those that a person made, or that outlived a ledger: their work never asked for a place.
        self.adoptable_branches: set[str] = set()

    def about(self, issue: int | None) -> list[Fact]:
        return [fact for fact in self.all if fact.issue == issue]

    def of(self, subject: str, *kinds: str) -> list[Fact]:
        return [fact for fact in self.all if fact.subject == subject and fact.kind in kinds]

    def reports_on(self, commit: str) -> list[Fact]:
        return self.of(commit, *_REPORTS)

    def readable_reports(self, commit: str, since: Moment) -> set[str]:
        """The App may have read any from the last that it must know of, or `none` before that."""
        reports = self.reports_on(commit)
        known = [index for index, fact in enumerate(reports) if fact.is_known_at(since)]
        kinds = {fact.kind for fact in reports[max(known, default=0) :]}
        return kinds if known else {"none", *kinds}

    def on_branch(self, branch: str) -> set[str]:
        """The commits that it has been at."""
        return self._tips.setdefault(branch, set())

    def foreign_word(self) -> str:
        word = FOREIGN_WORD.format(len(self.foreign_words))
        self.foreign_words[word] = self._stage.journal.moment()
        return word

    def add(
        self,
        kind: str,
        issue: int | None,
        subject: str,
        shows_at: float = 0,
        by: Account | None = None,
        entry_id: int = 0,
    ) -> None:
        is_by_writer = self._stage.repository.grants(by, "write")
        moment = self._stage.journal.moment()
        self.all.append(Fact(kind, issue, subject, moment, shows_at, is_by_writer, entry_id))

    def catch_up(self, branches_before: dict[str, str]) -> None:
        """Notes all that the act just made has changed."""
        repository = self._stage.repository
        for thread in repository.issues.values():
            self._read_thread(thread)
        for branch in sorted({*branches_before, *repository.branches}):
            if (tip := repository.tip(branch)) != branches_before.get(branch):
                kind = "branch_moved" if tip else "branch_deleted"
                self.add(kind, issue_of_branch(branch), branch)
                self.on_branch(branch).update(filter(None, [tip]))
                if branch not in branches_before:
                    self.adoptable_branches.add(branch)
        self.read_checks()

    def read_checks(self) -> None:
        stage = self._stage
        for run in stage.repository.check_runs.values():
            report = (run.id, _kind_of(run))
            if run.suite.app is not stage.github.app and report not in self._reported:
                self._reported.add(report)
                shows_at = stage.shows_at("check_runs")
                self.add(report[1], None, run.suite.head_sha, shows_at, entry_id=run.id)

    def _read_thread(self, thread: Issue) -> None:
        is_pull = isinstance(thread, PullRequest)
        branch = thread.head if isinstance(thread, PullRequest) else ""
        issue = issue_of_branch(branch) if is_pull else thread.number
        entries = [(each.id, each.kind, each.actor, branch) for each in thread.events]
        entries += [(each.id, "commented", each.author, each.body) for each in thread.comments]
        for review in thread.reviews if isinstance(thread, PullRequest) else ():
            entries.append((review.id, "reviewed", review.author, review.body))
            entries += [(c.id, "annotated", review.author, c.body) for c in review.comments]
        for entry_id, kind, actor, subject in sorted(entries):
            if entry_id not in self._noted and actor.type == "User":
                self._noted.add(entry_id)
                shows_at = self._stage.shows_at("timeline")
                if is_pull:
                    shows_at = max(shows_at, self._stage.shows_at("pulls"))
                if kind in ("reviewed", "annotated"):
                    shows_at = max(shows_at, self._stage.shows_at("reviews"))
                kind = f"pull_{kind}" if is_pull else kind
                self.add(kind, issue, subject, shows_at, actor, entry_id)


def _kind_of(run: CheckRun) -> str:
    is_runner_lost = any(each["message"] == LOST_RUNNER for each in run.annotations)
    if run.conclusion == "failure" and not is_runner_lost:
        return "failed"
    return "green" if run.conclusion == "success" else "inconclusive"
