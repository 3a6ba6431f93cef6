"""What people and CI did, read from the stand-in's true state, and when each could be known."""

from dataclasses import dataclass

from bot.domain.identities import issue_of_branch
from lab.github.model import Account, Issue, PullRequest
from lab.simulation.journal import Moment
from lab.simulation.stage import Stage

# Marks every text by someone without write access, so that it can be found in a task.
FOREIGN_WORD = "foreign-{}-word"


@dataclass(frozen=True)
class Fact:
    kind: str
    issue: int | None
    # A branch, a commit, a comment's text or a marker, as the kind has it.
    subject: str
    moment: Moment
    shows_at: float
    is_by_writer: bool

    def is_known_at(self, read: Moment) -> bool:
        return self.moment < read and self.shows_at <= read.at

    def is_command(self, name: str) -> bool:
        is_comment = self.kind in ("commented", "pull_commented")
        return is_comment and self.subject.split()[:2] == ["/jobcard", name]

    @property
    def is_ask(self) -> bool:
        return self.is_by_writer and (self.kind == "labeled" or self.is_command("retry"))

    @property
    def is_cancellation(self) -> bool:
        is_stop = self.is_by_writer and self.is_command("stop")
        return is_stop or self.kind in ("unlabeled", "closed")


class Facts:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._noted: set[int] = set()
        self.all: list[Fact] = []
        self.foreign_words: dict[str, Moment] = {}

    def about(self, issue: int | None) -> list[Fact]:
        return [fact for fact in self.all if fact.issue == issue]

    def of(self, subject: str, *kinds: str) -> list[Fact]:
        return [fact for fact in self.all if fact.subject == subject and fact.kind in kinds]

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
    ) -> None:
        is_by_writer = self._stage.repository.grants(by, "write")
        moment = self._stage.journal.moment()
        self.all.append(Fact(kind, issue, subject, moment, shows_at, is_by_writer))

    def catch_up(self, branches_before: dict[str, str]) -> None:
        """Notes all that the act just made has changed."""
        repository = self._stage.repository
        for thread in repository.issues.values():
            self._read_thread(thread)
        for branch in sorted({*branches_before, *repository.branches}):
            if (tip := repository.tip(branch)) != branches_before.get(branch):
                kind = "branch_moved" if tip else "branch_deleted"
                self.add(kind, issue_of_branch(branch), branch)

    def _read_thread(self, thread: Issue) -> None:
        is_pull = isinstance(thread, PullRequest)
        branch = thread.head if isinstance(thread, PullRequest) else ""
        issue = issue_of_branch(branch) if is_pull else thread.number
        entries = [(each.id, each.kind, each.actor, branch) for each in thread.events]
        entries += [(each.id, "commented", each.author, each.body) for each in thread.comments]
        for entry_id, kind, actor, subject in sorted(entries):
            if entry_id not in self._noted and actor.type == "User":
                self._noted.add(entry_id)
                shows_at = self._stage.shows_at("timeline")
                if is_pull:
                    shows_at = max(shows_at, self._stage.shows_at("pulls"))
                self.add(f"pull_{kind}" if is_pull else kind, issue, subject, shows_at, actor)
