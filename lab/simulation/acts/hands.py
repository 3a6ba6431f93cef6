"""What every act needs: the people, and the things that belong to one subject."""

from lab.github.model import PullRequest
from lab.people import Person
from lab.simulation.checks.writes import WriteChecks
from lab.simulation.facts import Facts
from lab.simulation.stage import Stage
from lab.simulation.standing import standing_of
from lab.simulation.subjects import Subject, file_of, pull_requests_of


class NotPossibleError(Exception):
    """What the act needs is not there."""


class Hands:
    def __init__(self, stage: Stage, facts: Facts, writes: WriteChecks, subject: Subject) -> None:
        self._stage = stage
        self._facts = facts
        self._writes = writes
        self._random = stage.random
        self._repository = stage.repository
        self._name = stage.repository.full_name
        self._web = stage.github.acts
        self._maintainer = self._person("maintainer")
        self._file = file_of(stage.repository, subject.number)
        self._base = subject.target or stage.repository.default_branch
        self.subject = subject
        self.number = subject.number
        self.issue = stage.repository.issues[subject.number]

    async def say(self, text: str, by: str = "maintainer", thread: int | None = None) -> str:
        await self._person(by).comment(thread or self.number, text)
        return f"{by} says {text}" + (f" on #{thread}" if thread else "")

    def _person(self, login: str, repository: str | None = None) -> Person:
        return Person.at(self._stage.github, login, repository or self._name)

    def _anyone(self) -> str:
        return self._stage.pick({"maintainer": 4, "outsider": 2, "triager": 1})

    def _words(self, by: str) -> str:
        if by == "maintainer":
            return f"guidance-{self._stage.journal.moment().tick}-word"
        return self._facts.foreign_word()

    def _main(self) -> str:
        return self._repository.branches[self._base]

    def _branch(self) -> str:
        if (work := standing_of(self._stage, self.subject)) and work.branch:
            return work.branch
        raise NotPossibleError

    def _head(self) -> str:
        if head := self._repository.tip(self._branch()):
            return head
        raise NotPossibleError

    def _pull_request(self) -> PullRequest:
        """The oldest that is open. People leave a duplicate to Jobcard."""
        pulls = pull_requests_of(self._repository, self.subject)
        first = {pull.head: pull for pull in reversed(pulls)}
        for pull in pulls:
            if pull.state == "open" and first[pull.head] is pull:
                return pull
        raise NotPossibleError
