"""The issues that a run labels, and what the stand-in shows for each. It reads no ledger."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from lab.drill.stories.story import is_card
from lab.drill.verdict import Copies, Tally, judge, standing
from lab.github import StandIn
from lab.github.model import Repository
from lab.people import Person

# With no CI to wait for, a verified change goes straight on to review.
CONFIG = "checks: {required: []}\nmax_open_pull_requests: 100000\n"
SUBJECTS = ("card", "push", "pull_request", "check_run", "ready")

# A repository's id, and a number in it.
Key = tuple[int, int]

_BRANCH = re.compile(r"jobcard/(\d+)-")
_COMMENTS = re.compile(r"/repos/(.+)/issues/(\d+)/comments")


class Backlog:
    def __init__(self, github: StandIn, repositories: Sequence[Repository]) -> None:
        self._github = github
        self._repositories = repositories
        self._made: Counter[tuple[str, Key]] = Counter()
        self.issues: list[Key] = []

    async def label(self, count: int) -> None:
        """The repositories take turns."""
        for _ in range(count):
            repository = self._repositories[len(self.issues) % len(self._repositories)]
            maintainer = Person.at(self._github, "maintainer", repository.full_name)
            number = await maintainer.open_issue(f"Task {len(self.issues)}", labels=["jobcard"])
            self.issues.append((repository.id, number))

    def count_done(self) -> int:
        self._take_records()
        return len(self.issues) - len(self.unfinished())

    def unfinished(self) -> list[str]:
        done = {key for key, card in self._cards() if " reason=review " in card}
        names = {each.id: each.full_name for each in self._repositories}
        return [f"{names[key[0]]}#{key[1]}" for key in self.issues if key not in done]

    def verdict(self, held_up: Collection[Key] = ()) -> dict[str, Tally]:
        """For a `held_up` issue, a frozen process may have sent a write after its resend."""
        total = dict.fromkeys(SUBJECTS, Tally())
        for key, copies in self._count().items():
            late = dict.fromkeys(SUBJECTS, int(key in held_up))
            for subject, tally in judge(copies, late).items():
                total[subject] += tally
        return total

    def _take_records(self) -> None:
        """A deleted card shows only in the stand-in's records, which are too large to keep."""
        github, app = self._github, self._github.app.account.login
        for each in github.exchanges:
            posted = (each.actor, each.status) == (app, 201) and _COMMENTS.fullmatch(each.path)
            if posted and is_card(each.request_body["body"]):
                self._made["card", (github.repository(posted[1]).id, int(posted[2]))] += 1
        for push in github.pushes:
            if push.actor == app and not push.refusal:
                self._made["push", _owner(github.repository(push.repository), push.ref)] += 1
        for records in (github.exchanges, github.pushes, github.deliveries):
            records.clear()

    def _cards(self) -> list[tuple[Key, str]]:
        return [
            ((repository.id, each.issue.number), each.body)
            for repository in self._repositories
            for each in repository.comments.values()
            if each.author == self._github.app.account and is_card(each.body)
        ]

    def _count(self) -> dict[Key, dict[str, Copies]]:
        self._take_records()
        made, showing = self._made.copy(), Counter(("card", key) for key, _ in self._cards())
        for repository in self._repositories:
            runs: Counter[str] = Counter()
            for run in repository.check_runs.values():
                runs[run.suite.head_sha] += run.suite.app is self._github.app
            for branch, tip in repository.branches.items():
                showing["push", _owner(repository, branch)] += 1
                showing["check_run", _owner(repository, branch)] += runs[tip]
            for pull in repository.pull_requests:
                made["pull_request", _owner(repository, pull.head)] += 1
            for pull in repository.open_pull_requests:
                key = _owner(repository, pull.head)
                showing["pull_request", key] += 1
                showing["ready", key] += not pull.draft
                made["ready", key] += sum(e.kind == "ready_for_review" for e in pull.events)
        return {
            key: {
                **{each: Copies(made[each, key], showing[each, key]) for each in SUBJECTS},
                "check_run": standing(showing["check_run", key]),
            }
            for key in self.issues
        }


def _owner(repository: Repository, branch: str) -> Key:
    """No issue has the number 0."""
    named = _BRANCH.search(branch)
    return repository.id, int(named[1]) if named else 0


def table(verdict: dict[str, Tally]) -> str:
    rows = [(name, each.duplicates, each.lost, each.converged) for name, each in verdict.items()]
    heading = ("", "duplicated", "lost", "converged")
    return "\n".join("{:<14}{:>12}{:>6}{:>11}".format(*row) for row in (heading, *rows))


def is_clean(verdict: dict[str, Tally]) -> bool:
    return not any(each.duplicates or each.lost for each in verdict.values())
