"""What every act needs: the people, and the things that belong to one issue."""

from bot.domain.identities import issue_of_branch
from lab.github.model import Issue, PullRequest
from lab.people import Person
from lab.simulation.checks.writes import WriteChecks
from lab.simulation.facts import Facts
from lab.simulation.stage import Stage
from lab.simulation.standing import standing_of


class NotPossibleError(Exception):
    """What the act needs is not there."""


class Hands:
    def __init__(self, stage: Stage, facts: Facts, writes: WriteChecks, issue: Issue) -> None:
        self._stage = stage
        self._facts = facts
        self._writes = writes
        self._random = stage.random
        self._repository = stage.repository
        self._name = stage.repository.full_name
        self._web = stage.github.acts
        self._maintainer = self._person("maintainer")
        self.issue = issue
        self.number = issue.number

    async def say(self, text: str, by: str = "maintainer", thread: int | None = None) -> str:
        await self._person(by).comment(thread or self.number, text)
        return f"{by} says {text}" + (f" on #{thread}" if thread else "")

    def _person(self, login: str) -> Person:
        return Person.at(self._stage.github, login, self._name)

    def _anyone(self) -> str:
        return self._stage.pick({"maintainer": 4, "outsider": 2, "triager": 1})

    def _words(self, by: str) -> str:
        if by == "maintainer":
            return f"guidance-{self._stage.journal.moment().tick}-word"
        return self._facts.foreign_word()

    def _main(self) -> str:
        return self._repository.branches[self._repository.default_branch]

    def _branch(self) -> str:
        if work := standing_of(self._stage, self.number):
            return work.branch
        raise NotPossibleError

    def _head(self) -> str:
        if head := self._repository.tip(self._branch()):
            return head
        raise NotPossibleError

    def _pull_request(self) -> PullRequest:
        """The oldest that is open. People leave a duplicate to Jobcard."""
        first = {pull.head: pull for pull in reversed(self._repository.pull_requests)}
        for pull in self._repository.open_pull_requests:
            if issue_of_branch(pull.head) == self.number and first[pull.head] is pull:
                return pull
        raise NotPossibleError
