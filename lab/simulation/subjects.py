"""One kind of work on one issue or pull request, and the names that go with it."""

from functools import lru_cache
from typing import NamedTuple

from bot.domain import identities, kinds
from bot.domain.config import DEFAULT_LABEL
from bot.domain.records import IssueKey
from lab.github.model import PullRequest, Repository
from lab.simulation.stage import EXPLAIN_LABEL, RELEASES, RULES

LABELS = {
    kinds.FIX: DEFAULT_LABEL,
    kinds.TRIAGE: kinds.TRIAGE_LABEL,
    kinds.of_reading(EXPLAIN_LABEL): EXPLAIN_LABEL,
    kinds.REVIEW: kinds.REVIEW_LABEL,
    **{f"backport:{target}": kinds.BACKPORT_LABEL + target for target in RELEASES},
}
KINDS = {label: kind for kind, label in LABELS.items()}
_MOST_ROUNDS = 40


class Subject(NamedTuple):
    number: int
    kind: str = kinds.FIX

    @classmethod
    def of(cls, key: IssueKey) -> "Subject":
        return cls(key.number, key.kind)

    @property
    def target(self) -> str | None:
        return kinds.backport_target(self.kind)

    def __str__(self) -> str:
        return f"#{self.number}" + (f" {self.kind}" if self.kind != kinds.FIX else "")


def subject_of_branch(repository: Repository, branch: str) -> Subject | None:
    thread = repository.issues.get(identities.issue_of_branch(branch) or 0)
    if not isinstance(thread, PullRequest):
        return Subject(thread.number) if thread else None
    return _backports(repository.id, thread.id, thread.number).get(branch)


@lru_cache
def _backports(repository_id: int, issue_id: int, number: int) -> dict[str, Subject]:
    return {
        identities.branch_name(
            identities.work_id(RULES.host, repository_id, issue_id, kind, round_), number
        ): Subject(number, kind)
        for kind in filter(kinds.backport_target, LABELS)
        for round_ in range(1, _MOST_ROUNDS)
    }


def pull_requests_of(repository: Repository, subject: Subject) -> list[PullRequest]:
    pulls = repository.pull_requests
    return [pull for pull in pulls if subject_of_branch(repository, pull.head) == subject]


def file_of(repository: Repository, number: int) -> str:
    """The file that the issue is about, which is also what its pull requests are about."""
    thread = repository.issues.get(number)
    origin = identities.issue_of_branch(thread.head) if isinstance(thread, PullRequest) else None
    return file_of(repository, origin) if origin else f"issue-{number}.txt"


def test_of(path: str) -> str:
    return f"tests/{path}"
