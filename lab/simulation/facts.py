"""What people and CI did, and when each could be known."""

from dataclasses import dataclass

from lab.github.model import Account
from lab.simulation.journal import Moment
from lab.simulation.stage import Stage
from lab.simulation.subjects import Subject

# Marks every text by someone without write access, so that it can be found in a task.
FOREIGN_WORD = "foreign-{}-word"
# As a subject's kind: the fact bears on all work on that issue.
EVERY_KIND = "*"
_REPORTS = ("green", "failed", "inconclusive")


@dataclass(frozen=True)
class Fact:
    kind: str
    subject: Subject | None
    # A branch, a commit, a label, a comment's text or a marker, as the kind has it.
    text: str
    moment: Moment
    shows_at: float
    by: str
    is_by_writer: bool
    # The id of the comment, event, review or check run.
    entry_id: int

    def is_known_at(self, read: Moment) -> bool:
        return self.moment < read and self.shows_at <= read.at

    def is_command(self, *names: str) -> bool:
        is_comment = self.kind in ("commented", "pull_commented")
        return is_comment and any(self.text.split()[:2] == ["/jobcard", name] for name in names)

    def names(self, commit: str) -> bool:
        return commit.startswith(self.text.split()[2])

    @property
    def is_labelling(self) -> bool:
        """An ask that says which kind of work is wanted."""
        return self.is_by_writer and (self.kind == "labeled" or self.is_command("backport"))

    @property
    def is_ask(self) -> bool:
        is_retry = self.is_by_writer and self.is_command("retry")
        return is_retry or self.is_labelling or self.kind == "filed_for_triage"

    @property
    def is_a_go_ahead(self) -> bool:
        return self.is_by_writer and self.is_command("retry", "fix")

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
        self._tips: dict[str, set[str]] = {}
        self.all: list[Fact] = []
        self.foreign_words: dict[str, Moment] = {}
        # Foreign words in a review thread that a writer then replied in.
        self.taken_up: set[str] = set()
        # Those that a person made, or that outlived a ledger: their work never asked for a place.
        self.adoptable_branches: set[str] = set()
        # For each merged pull request, the default branch just before and just after.
        self.merges: dict[int, tuple[str, str]] = {}

    def about(self, subject: Subject) -> list[Fact]:
        wanted = (subject, Subject(subject.number, EVERY_KIND))
        return [fact for fact in self.all if fact.subject in wanted]

    def of(self, text: str, *kinds: str) -> list[Fact]:
        return [fact for fact in self.all if fact.text == text and fact.kind in kinds]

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
        subject: Subject | None,
        text: str,
        shows_at: float = 0,
        by: Account | None = None,
        entry_id: int = 0,
    ) -> None:
        is_by_writer = self._stage.repository.grants(by, "write")
        moment, login = self._stage.journal.moment(), by.login if by else ""
        self.all.append(Fact(kind, subject, text, moment, shows_at, login, is_by_writer, entry_id))
