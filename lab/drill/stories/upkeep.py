"""A pull request meets a CI that stays red, a review with two threads, and a conflict."""

from collections.abc import Callable

from lab.drill.stories.story import FIX, TITLE, Story, files
from lab.drill.verdict import Copies, standing
from lab.people import Runner

REPLIES = {"review_reply": "See the issue.", "second_reply": "It is the same in every base."}
_REPORT = '{"replies": {' + ", ".join(f'"%s": "{text}"' for text in REPLIES.values()) + "}}"
_ANSWER_OR_FIX = rf"""
set -- $(sed -n 's/^## \(.*\), by maintainer$/\1/p' "$JOBCARD_TASK_FILE")
if [ "$1" ]; then printf '{_REPORT}' "$@" > "$JOBCARD_REPORT_FILE"; else {FIX}; fi
"""


class Upkeep(Story):
    files = files("checks: {required: [test]}\n") | {".github/workflows/ci.yml": "on: push\n"}
    agent = _ANSWER_OR_FIX
    # The fix, the repair, the review and the conflict.
    agent_runs = 4

    async def play(self, cue: Callable[[str], None]) -> None:
        maintainer, runner = self.maintainer, Runner(self.github)
        await maintainer.open_issue(TITLE, labels=["jobcard"])
        pull = (await self.until(lambda: self.repository.pull_requests))[0]
        first = pull.head_sha
        cue("red_ci")
        run = runner.start_workflow(first)
        runner.finish_job(run, conclusion="failure")
        await self.until(lambda: runner.waiting_jobs(run))
        runner.finish_job(run, conclusion="failure")
        await self.until(lambda: pull.head_sha != first and self.count_check_runs().showing)
        threads = [("answer.txt", 1, text) for text in ("Why 42?", "In which base?")]
        await maintainer.review(pull.number, "REQUEST_CHANGES", comments=threads)
        await self.until(lambda: all(self._count_reply(text).showing for text in REPLIES.values()))
        cue("conflict")
        await maintainer.commit_file("answer.txt", "40\n")

    def count(self) -> dict[str, Copies]:
        repository, signed = self.repository, self.signed()
        pulls = repository.pull_requests
        pushed = [each.new for each in self.pushes()]
        # What the pull request holds of the App's, newest first.
        held, commit = [], pulls[0].head_sha if pulls else ""
        while commit in signed:
            held.append(commit)
            commit = signed[commit][0]

        def count_pushes(is_one: Callable[[list[str]], bool]) -> Copies:
            made = [each for each in pushed if each in signed and is_one(signed[each])]
            return Copies(len(made), sum(each in held for each in made))

        return {
            "card": self.count_comments(are_cards=True),
            "pull_request": Copies(len(pulls), len(repository.open_pull_requests)),
            "check_run": self.count_check_runs(),
            "rerun": standing(sum(run.attempt - 1 for run in repository.workflow_runs.values())),
            "repair_push": count_pushes(lambda parents: len(parents) == 1 and parents[0] in pushed),
            **{subject: self._count_reply(text) for subject, text in REPLIES.items()},
            "merge_push": count_pushes(lambda parents: parents[1:] == [repository.tip("main")]),
        }

    def _count_reply(self, text: str) -> Copies:
        comments = [each for pull in self.repository.pull_requests for each in pull.review_comments]
        return Copies(
            made=sum(text in each.request_body["body"] for each in self.created("/replies")),
            showing=sum(text in each.body for each in comments),
        )
