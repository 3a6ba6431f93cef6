"""What the stories share. They see only the stand-in, and nothing here reads the ledger."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from typing import ClassVar, TypeVar

from lab.drill.verdict import Copies
from lab.github import StandIn
from lab.github.model import CheckRun, Comment
from lab.github.records import Exchange, Push
from lab.install import REPOSITORY
from lab.people import Person

T = TypeVar("T")

ISSUE = 1
TITLE = "The answer is off by one"
HALFWAY_FILE = "agent-is-halfway"
# No two runs make the same change, so a second run's could not pass for the first's.
FIX = 'echo "42, as of $(date +%s.%N)" > answer.txt'
STUCK_AGENT = f"echo 4 > answer.txt; touch {HALFWAY_FILE}; sleep 3600"


def files(config: str) -> dict[str, str]:
    return {
        "answer.txt": "41\n",
        ".github/jobcard.yml": f"verify: grep -q ^42 answer.txt\n{config}",
    }


def is_card(body: str) -> bool:
    return " round=" in body.partition("\n")[0]


class Story(ABC):
    files: ClassVar[dict[str, str]]
    agent: ClassVar[str]
    # When nothing interrupts it.
    agent_runs: ClassVar[int]

    def __init__(self, github: StandIn) -> None:
        self.github = github
        self.repository = github.repository(REPOSITORY)
        self.maintainer = Person.at(github, "maintainer")

    @abstractmethod
    async def play(self, cue: Callable[[str], None]) -> None:
        """People and CI act once each, on what they see. Nobody reminds the App of anything."""

    @abstractmethod
    def count(self) -> dict[str, Copies]:
        """By subject: each thing that the App must leave exactly one of."""

    async def until(self, look: Callable[[], T | None]) -> T:
        async def ask() -> T | None:
            return look()

        return await self.github.until(ask)

    def own_comments(self, number: int = ISSUE) -> list[Comment]:
        comments, app = self.repository.comments.values(), self.github.app.account
        return [each for each in comments if each.author == app and each.issue.number == number]

    def card(self, number: int = ISSUE) -> str:
        return next((each.body for each in self.own_comments(number) if is_card(each.body)), "")

    def card_says(self, reason: str, number: int = ISSUE) -> bool:
        return f" reason={reason} " in self.card(number)

    def created(self, path_ending: str) -> list[Exchange]:
        return [
            each
            for each in self.github.exchanges
            if each.status == 201 and each.path.endswith(path_ending)
            if each.actor == self.github.app.account.login
        ]

    def pushes(self) -> list[Push]:
        app = self.github.app.account.login
        return [each for each in self.github.pushes if each.actor == app and not each.refusal]

    def signed(self) -> dict[str, list[str]]:
        """The parents of each commit that GitHub signed for the App."""
        made = self.created("/git/commits")
        return {each.response_body["sha"]: each.request_body["parents"] for each in made}

    def check_runs(self) -> list[CheckRun]:
        runs = self.repository.check_runs.values()
        return [each for each in runs if each.suite.app is self.github.app]

    def count_comments(self, *, are_cards: bool, number: int = ISSUE) -> Copies:
        posted = self.created(f"/issues/{number}/comments")
        return Copies(
            made=sum(is_card(each.request_body["body"]) == are_cards for each in posted),
            showing=sum(is_card(each.body) == are_cards for each in self.own_comments(number)),
        )

    def count_check_runs(self) -> Copies:
        """Each commit that was pushed is owed one."""
        runs = Counter(each.suite.head_sha for each in self.check_runs())
        owed = [runs[each.new] for each in self.pushes() if each.new]
        return Copies(max(runs.values(), default=0), min(owed, default=0))
