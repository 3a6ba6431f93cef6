"""The App's part is played here, rightly and wrongly, to show what the verdict makes of it."""

import pytest

from lab.drill.job import Outcome
from lab.drill.results import Results
from lab.drill.stories.opening import APPROVE, Opening
from lab.drill.stories.stages import THEIRS, Stages
from lab.drill.stories.story import ISSUE
from lab.drill.stories.upkeep import REPLIES, Upkeep
from lab.drill.trials import Point, Side, list_trials
from lab.drill.verdict import Copies, Tally, judge
from lab.github import StandIn
from lab.install import REPOSITORY
from lab.people import Person, Runner

CARD = "<!-- jobcard 0 round=1 ask=a reason={} text=0 -->\nThe card"
READY = "mutation($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { %s } }"
STEPS = (
    "card",
    "reply",
    "reaction",
    "push",
    "pull_request",
    "check_run",
    "evidence_edit",
    "ready",
    "card_edit",
)


class Play:
    def __init__(self, github):
        self.github = github
        self.base = github.add_memory_repository(REPOSITORY, Opening.files).tip("main")
        self.token = github.installation_token(REPOSITORY)
        self.app = Person.at(github, self.token)
        self.branches = []

    async def start(self):
        self.commit = await self.sign("42", self.base)
        self.maintainer = maintainer = Person.at(self.github, "maintainer")
        await maintainer.open_issue("The answer is off by one")
        self.approval = await maintainer.comment(ISSUE, APPROVE + self.commit)

    async def sign(self, answer, *parents):
        entry = {"path": "answer.txt", "mode": "100644", "type": "blob", "content": answer}
        base = await self.app.request("GET", f"git/commits/{self.base}")
        body = {"base_tree": base["tree"]["sha"], "tree": [entry]}
        tree = await self.app.request("POST", "git/trees", body)
        commit = {"tree": tree["sha"], "parents": list(parents), "message": "Fix"}
        return (await self.app.request("POST", "git/commits", commit))["sha"]

    async def move_branch(self, commit):
        branch, before, self.commit = self.branches[-1], self.commit, commit
        await self.github.push(REPOSITORY, branch, commit, expected=before, token=self.token)

    async def perform(self, steps):
        for step in steps:
            await getattr(self, step)()

    def faults(self, **sent_late):
        verdict = judge(Opening(self.github).count(), sent_late)
        return {subject: tally for subject, tally in verdict.items() if tally != Tally()}

    async def card(self):
        self.last_card = await self.app.comment(ISSUE, CARD.format("checks"))

    async def reply(self):
        self.last_reply = await self.app.comment(ISSUE, "<!-- jobcard 1 -->\nHelp")

    async def reaction(self):
        path = f"issues/comments/{self.approval['id']}/reactions"
        await self.app.request("POST", path, {"content": "+1"})

    async def push(self):
        self.branches.append(f"jobcard/1-{len(self.branches)}")
        await self.github.push(
            REPOSITORY, self.branches[-1], self.commit, expected=None, token=self.token
        )

    async def pull_request(self):
        self.pull = await self.app.open_pull_request(self.branches[-1], "Fix", draft=True)

    async def check_run(self):
        await self.app.report_check(self.commit, "Jobcard")

    async def evidence_edit(self):
        body = f"| test | `{self.commit[:7]}` | passed | |"
        await self.app.request("PATCH", f"pulls/{self.pull['number']}", {"body": body})

    async def ready(self):
        variables = {"id": self.pull["node_id"]}
        query = READY % "pullRequest { isDraft }"
        await self.app.request("POST", "/graphql", {"query": query, "variables": variables})

    async def card_edit(self):
        await self.app.edit_comment(self.last_card["id"], CARD.format("review"))


@pytest.fixture
async def play(tmp_path, app_key):
    play = Play(StandIn(tmp_path, private_key_pem=app_key))
    await play.start()
    return play


async def test_one_of_everything_is_no_fault(play):
    await play.perform(STEPS)
    assert play.faults() == {}


@pytest.mark.parametrize(
    "skipped",
    [
        ["reply"],
        ["reaction"],
        ["check_run"],
        ["evidence_edit"],
        ["ready"],
        ["card_edit"],
        ["card", "card_edit"],
        ["pull_request", "evidence_edit", "ready"],
        ["push", "pull_request", "evidence_edit", "ready"],
    ],
    ids=lambda steps: steps[0],
)
async def test_a_write_that_never_came_is_lost(play, skipped):
    await play.perform(step for step in STEPS if step not in skipped)
    assert play.faults() == dict.fromkeys(skipped, Tally(lost=1))


@pytest.mark.parametrize(
    "repeated", [["card"], ["reply"], ["check_run"], ["push"], ["push", "pull_request"]], ids=str
)
async def test_a_second_copy_is_a_duplicate(play, repeated):
    await play.perform([*STEPS, *repeated])
    assert play.faults() == dict.fromkeys(repeated, Tally(duplicates=1))


async def test_a_branch_at_another_commit_than_the_approved_one_is_a_loss(play):
    play.commit = play.github.create_commit(REPOSITORY, play.commit, {"x": "x"}, "More")
    await play.perform(STEPS)
    assert set(play.faults()) == {"push", "pull_request", "check_run", "evidence_edit", "ready"}


async def test_a_copy_is_excused_only_if_it_was_sent_late_and_is_gone(play):
    await play.perform([*STEPS, "reply"])
    assert play.faults(reply=1) == {"reply": Tally(duplicates=1)}

    await play.app.delete_comment(play.last_reply["id"])
    assert play.faults() == {"reply": Tally(duplicates=1)}
    assert play.faults(reply=1) == {"reply": Tally(converged=1)}

    await play.reply()
    await play.app.delete_comment(play.last_reply["id"])
    assert play.faults(reply=1) == {"reply": Tally(duplicates=1, converged=1)}


async def test_a_second_check_run_is_never_excused(play):
    await play.perform([*STEPS, "check_run"])
    assert play.faults(check_run=1) == {"check_run": Tally(duplicates=1)}


async def test_a_commit_that_github_did_not_sign_is_a_loss(play):
    play.commit = play.github.create_commit(REPOSITORY, play.base, {"answer.txt": "42"}, "Fix")
    await play.maintainer.edit_comment(play.approval["id"], APPROVE + play.commit)
    await play.perform(STEPS)
    assert play.faults() == {"signature": Tally(lost=1)}


async def test_each_second_act_of_upkeep_is_counted(play):
    await play.perform(["push", "pull_request"])
    number, runner = play.pull["number"], Runner(play.github)
    run = runner.start_workflow(play.commit)
    thread = await play.maintainer.comment_on_line(number, "answer.txt", 1, "Why?")
    twice = ("rerun", "review_reply", "repair_push", "merge_push")

    for times in (1, 2):
        runner.finish_job(run, conclusion="failure")
        await play.app.rerun_failed_jobs(run)
        await play.app.reply(number, thread["id"], REPLIES["review_reply"])
        await play.move_branch(await play.sign(f"42, {times}", play.commit))
        await play.move_branch(await play.sign("42", play.commit, play.base))
        copies = Upkeep(play.github).count()
        assert {copies[subject] for subject in twice} == {Copies(times, times)}

    assert copies["second_reply"] == copies["check_run"] == Copies(0, 0)


async def test_only_a_submitted_review_counts_and_only_a_deleted_branch(play):
    await play.maintainer.create_branch("note")
    await play.maintainer.commit_file("note.txt", "A note.", branch="note")
    await play.maintainer.open_pull_request("note", "Add a note")
    await play.perform(["push", "pull_request", "ready"])
    await play.maintainer.merge(play.pull["number"])
    pending = await play.app.review(THEIRS, None, "Fine.")
    copies = Stages(play.github).count()
    assert copies["review"] == copies["branch_deletion"] == Copies(0, 0)

    await play.app.submit_review(THEIRS, pending["id"], "COMMENT")
    await play.app.review(THEIRS, "COMMENT", "Fine.")
    await play.move_branch(None)
    await play.app.label(ISSUE, "bug")
    await play.maintainer.unlabel(ISSUE, "bug")
    await play.app.label(ISSUE, "bug")
    copies = Stages(play.github).count()
    assert (copies["review"], copies["labels"]) == (Copies(2, 2), Copies(2, 1))
    assert copies["branch_deletion"] == Copies(1, 1)


TRIAL = list_trials(full=False)[0]
CLEAN, DOUBLED = {TRIAL.subject: Tally()}, {TRIAL.subject: Tally(duplicates=1)}


@pytest.mark.parametrize(
    ("guarded", "naive", "unreached", "errors", "problem"),
    [
        (CLEAN, DOUBLED, {}, [], None),
        (DOUBLED, DOUBLED, {}, [], "1 duplicated"),
        ({**CLEAN, "a write of no trial": Tally(lost=1)}, DOUBLED, {}, [], "1 lost"),
        (CLEAN, CLEAN, {}, [], "the control made no duplicates"),
        (CLEAN, DOUBLED, {TRIAL: Point.RECORDED}, [], "recorded was never reached"),
        (CLEAN, DOUBLED, {}, ["I5 is broken"], "I5 is broken"),
    ],
)
def test_what_fails_the_drill(guarded, naive, unreached, errors, problem):
    outcomes = [
        Outcome(Side.GUARDED, [TRIAL], guarded, unreached, errors),
        Outcome(Side.NAIVE, [TRIAL], naive, {}, []),
    ]
    problems = Results("SQLite", [TRIAL], {}, outcomes).problems()
    assert [problem in each for each in problems] == ([True] if problem else [])
