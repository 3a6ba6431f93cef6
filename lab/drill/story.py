"""The job that every trial interrupts. It takes the App through each of its writes."""

import re
from collections.abc import Callable
from typing import TypeVar

from lab.github import StandIn
from lab.github.model import Comment
from lab.install import REPOSITORY
from lab.people import Person

T = TypeVar("T")

FILES = {
    "answer.txt": "41\n",
    ".github/jobcard.yml": (
        "verify: [grep -q ^42 answer.txt]\nchecks: {required: [test]}\napproval: always\n"
    ),
}
ISSUE = 1
APPROVE = "/jobcard approve "
HALFWAY_FILE = "agent-is-halfway"
# No two runs make the same change, so a second run's could not pass for the first's.
AGENT = 'echo "42, as of $(date +%s.%N)" > answer.txt'
STUCK_AGENT = f"echo 4 > answer.txt; touch {HALFWAY_FILE}; sleep 3600"


def is_card(body: str) -> bool:
    return " round=" in body.partition("\n")[0]


def own_comments(github: StandIn) -> list[Comment]:
    comments = github.repository(REPOSITORY).comments.values()
    return [each for each in comments if each.author == github.app.account]


def card_text(github: StandIn) -> str:
    return next((each.body for each in own_comments(github) if is_card(each.body)), "")


def card_says(github: StandIn, reason: str) -> bool:
    return f" reason={reason} " in card_text(github)


async def until(github: StandIn, look: Callable[[], T | None]) -> T:
    async def ask() -> T | None:
        return look()

    return await github.until(ask)


async def play(github: StandIn) -> None:
    """The maintainer and CI act once each, on what they see. Nobody reminds the App of anything."""
    maintainer, ci = Person.at(github, "maintainer"), Person.at(github, "ci")
    await maintainer.open_issue("The answer is off by one", labels=["jobcard"])
    await maintainer.comment(ISSUE, "/jobcard help")
    offer = await until(github, lambda: re.search(rf"{APPROVE}(\w{{40}})", card_text(github)))
    await maintainer.comment(ISSUE, offer[0])
    await until(github, lambda: card_says(github, "checks"))
    await ci.report_check(offer[1])
