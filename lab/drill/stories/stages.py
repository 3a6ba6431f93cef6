"""An issue is triaged, fixed and merged, while a person's pull request is reviewed."""

import json
from collections.abc import Callable

from lab.drill.stories.story import FIX, ISSUE, TITLE, Story, files
from lab.drill.verdict import Copies, standing
from lab.github.model import PullRequest

THEIRS = 2
_CONFIG = "checks: {required: []}\ntriage: {labels: [bug]}\npipelines: {jobcard: [triage, fix]}\n"
_TRIAGE = json.dumps({"answer": {"category": "bug", "summary": "Off by one.", "labels": ["bug"]}})
_REVIEW = json.dumps({"answer": {"risk": "low", "summary": "It adds a note."}})
_BY_STAGE = f"""
case $(head -n 1 "$JOBCARD_TASK_FILE") in
Triage*) echo '{_TRIAGE}' > "$JOBCARD_REPORT_FILE" ;;
Review*) echo '{_REVIEW}' > "$JOBCARD_REPORT_FILE" ;;
*) {FIX} ;;
esac
"""


class Stages(Story):
    files = files(_CONFIG)
    agent = _BY_STAGE
    agent_runs = 3

    async def play(self, cue: Callable[[str], None]) -> None:
        maintainer = self.maintainer
        await maintainer.open_issue(TITLE)
        await maintainer.create_branch("note")
        await maintainer.commit_file("note.txt", "Mind the answer.\n", branch="note")
        await maintainer.open_pull_request("note", "Add a note")
        await maintainer.label(THEIRS, "jobcard:review")
        await maintainer.label(ISSUE, "jobcard")
        await self.until(lambda: self.card_says("review"))
        await maintainer.merge(self._ours()[0].number)

    def count(self) -> dict[str, Copies]:
        repository, app, ours = self.repository, self.github.app.account, self._ours()
        issues = repository.issues.values()
        labelled = sum(e.kind == "labeled" and e.actor == app for i in issues for e in i.events)
        labels = [label.name for issue in issues for label in issue.labels]
        reviews = [
            review
            for pull in repository.pull_requests
            for review in pull.reviews
            if review.author == app and review.state != "PENDING"
        ]
        merged = [each for each in ours if each.merged_by]
        pushes = self.pushes()
        return {
            "card": self.count_comments(are_cards=True),
            "review_card": self.count_comments(are_cards=True, number=THEIRS),
            "card_edit": standing(self.card_says("merged") and self.card_says("done", THEIRS)),
            "pull_request": Copies(len(ours), len(merged)),
            "check_run": self.count_check_runs(),
            "labels": Copies(labelled, labels.count("bug")),
            "review": standing(len(reviews)),
            "branch_deletion": Copies(
                made=sum(each.new is None for each in pushes),
                showing=sum(repository.tip(each.head) is None for each in merged),
            ),
        }

    def _ours(self) -> list[PullRequest]:
        return [each for each in self.repository.pull_requests if each.number != THEIRS]
