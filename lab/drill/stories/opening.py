"""From a label, by way of an approval and a green CI, to a pull request that is ready."""

import re
from collections.abc import Callable

from lab.drill.stories.story import FIX, ISSUE, TITLE, Story, files
from lab.drill.verdict import Copies, standing
from lab.people import Person

APPROVE = "/jobcard approve "


class Opening(Story):
    files = files("checks: {required: [test]}\napproval: always\n")
    agent = FIX
    agent_runs = 1

    async def play(self, cue: Callable[[str], None]) -> None:
        await self.maintainer.open_issue(TITLE, labels=["jobcard"])
        await self.maintainer.comment(ISSUE, "/jobcard help")
        offer = await self.until(lambda: re.search(rf"{APPROVE}(\w{{40}})", self.card()))
        await self.maintainer.comment(ISSUE, offer[0])
        await self.until(lambda: self.card_says("checks"))
        await Person.at(self.github, "ci").report_check(offer[1])

    def count(self) -> dict[str, Copies]:
        repository, app = self.repository, self.github.app.account
        comments = repository.comments.values()
        approval = next((each for each in comments if each.body.startswith(APPROVE)), None)
        commit = approval.body.removeprefix(APPROVE) if approval else ""
        reactions = approval.reactions if approval else []
        pulls = [each for each in repository.open_pull_requests if each.head_sha == commit]
        events = [event.kind for pull in repository.pull_requests for event in pull.events]
        runs = [each.suite.head_sha for each in self.check_runs()]
        evidence = f"| `{commit[:7]}` | passed |"
        return {
            "card": self.count_comments(are_cards=True),
            "reply": self.count_comments(are_cards=False),
            "reaction": standing(sum(each.author == app for each in reactions)),
            "signature": standing(self.signed().get(commit) == [repository.tip("main")]),
            "push": Copies(len(self.pushes()), list(repository.branches.values()).count(commit)),
            "pull_request": Copies(len(repository.pull_requests), len(pulls)),
            "check_run": Copies(len(runs), runs.count(commit)),
            "evidence_edit": standing(sum((each.body or "").count(evidence) for each in pulls[:1])),
            "ready": Copies(events.count("ready_for_review"), sum(not p.draft for p in pulls)),
            "card_edit": standing(self.card_says("review")),
        }
