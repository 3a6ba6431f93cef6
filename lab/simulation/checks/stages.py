"""Stages run in order and once, and what the reading ones publish is within their bounds."""

from lab.github.git import trees
from lab.github.model import PullRequest, Review
from lab.simulation.checks.authority import AuthorityChecks
from lab.simulation.facts import Facts
from lab.simulation.jobs import Job
from lab.simulation.stage import TRIAGE_LABELS, Stage
from lab.simulation.subjects import Subject, file_of, test_of

_FINISHED = """
    SELECT stage, ask, input_state_id, answer ->> 'send_back' AS is_sent_back FROM attempts
    WHERE work_id = ? AND state = 'success' AND number < ? ORDER BY number
"""
_WAS_REJECTED = "SELECT 1 FROM attempts WHERE work_id = ? AND state = 'flawed'"


class StageChecks:
    def __init__(self, stage: Stage, facts: Facts, authority: AuthorityChecks) -> None:
        self._stage = stage
        self._facts = facts
        self._authority = authority
        self._fail, self._exempt = stage.journal.fail, stage.journal.exempt
        # What each stage's agents had in their checkouts, by the stage's name and work's branch.
        self._read: dict[tuple[str, Subject, str], set[str]] = {}

    def agent_starts(self, job: Job, commit: str, *, has_conflict: bool) -> None:
        held = job.held
        seen = self._read.setdefault((held.stage.name, job.about, held.work.branch), set())
        seen.add(held.manifest.reviews or commit)
        self._require_unfinished(job)
        if held.attempt.number == 1:
            self._require_unblocked(job)
        is_carried = held.manifest.carries or held.manifest.merges
        was_rejected = self._stage.database.rows(_WAS_REJECTED, held.work.work_id)
        if is_carried and not has_conflict and not was_rejected:
            self._fail("paid_once", f"an agent ran on {job.about}, though the change is clean")

    def _require_unfinished(self, job: Job) -> None:
        attempt, name = job.held.attempt, job.held.stage.name
        finished = self._stage.database.rows(_FINISHED, attempt.work_id, attempt.number)
        if job.held.stage.does in ("change", "review"):
            inputs = (attempt.ask, attempt.input_state_id)
            finished = [row for row in finished if (row["ask"], row["input_state_id"]) == inputs]
        # A review may send a change back once.
        turns = 1 + any(row["is_sent_back"] for row in finished) * (
            "review" in self._stage.pipeline
        )
        if sum(row["stage"] == name for row in finished) >= turns:
            self._fail("stage_runs_once", f"{name} had finished on {job.about}, and ran again")

    def _require_unblocked(self, job: Job) -> None:
        facts = self._facts.about(job.about)
        blocks = [fact for fact in facts if fact.kind == "blocked"]
        if not blocks or any(f.is_a_go_ahead and f.moment > blocks[0].moment for f in facts):
            return
        if self._stage.repository.issues[int(blocks[-1].text)].state == "closed":
            return
        if blocks[-1].is_known_at(job.informed):
            self._fail("waits_for_blocker", f"{job.about} started while it was blocked")
        else:
            self._exempt("ended_since_last_look")

    def branch_created(self, job: Job, branch: str, commit: str) -> None:
        stage, subject = self._stage, job.about
        path = file_of(stage.repository, subject.number)
        if subject.target:
            stage.journal.count("Writes", "backport")
            self._require_whole(subject, commit, path)
            return
        for name in stage.pipeline:
            if (name, subject, branch) not in self._read:
                self._fail("every_stage_runs", f"{branch} was pushed, and {name} never ran")
        if "reproduce" in stage.pipeline and "wants" not in stage.read(commit, test_of(path)):
            self._fail("every_stage_runs", f"{commit:.7} lacks the test that reproduces it")

    def _require_whole(self, subject: Subject, commit: str, disputed: str) -> None:
        stage = self._stage
        if subject.number not in self._facts.merges:
            self._fail("backport_is_whole", f"{subject} was pushed before the merge")
            return
        before, after = self._facts.merges[subject.number]
        for path, *_ in trees.diff_commits(stage.repository.git, before, after):
            if path != disputed and stage.read(commit, path) != stage.read(after, path):
                self._fail("backport_is_whole", f"{commit:.7} lacks {path} as it was merged")

    def marked_ready(self, job: Job, commit: str) -> None:
        reporter = self._stage.repository.issues[job.about.number].author.login
        said = [fact for fact in self._facts.about(job.about) if fact.by == reporter]
        is_confirmed = any(fact.is_command("confirm") and fact.names(commit) for fact in said)
        if self._stage.reporter_confirms and not is_confirmed:
            self._fail("confirmed", f"{job.about} is ready, and {commit:.7} was not confirmed")

    def labels_added(self, job: Job, labels: list[str]) -> None:
        self._stage.journal.count("Writes", "labels")
        if strange := set(labels) - set(TRIAGE_LABELS):
            self._fail("labels_are_listed", f"{job.about} was given the label {min(strange)}")
        for fact in (fact for label in labels for fact in self._facts.of(label, "unlabeled")):
            if fact.subject and fact.subject.number == job.about.number:
                if fact.is_known_at(job.informed):
                    self._fail("never_restored", f"a person removed {fact.text}, and it is back")
                else:
                    self._exempt("deleted_since_last_look")

    def review_submitted(self, job: Job, pull: PullRequest, review: Review) -> None:
        self._stage.journal.count("Writes", "review")
        self._authority.require_ask(job, "", "a review was posted")
        ours = [r for r in pull.reviews if r.author == review.author and r.state != "PENDING"]
        if review.state != "COMMENTED":
            self._fail("never_approves", f"the review of #{pull.number} is {review.state}")
        if any(each.commit == review.commit and each is not review for each in ours):
            self._fail("one_review", f"{review.commit:.7} has a second review")
        if review.commit not in self._read.get(("review", job.about, ""), ()):
            self._fail("answers_are_true", f"{review.commit:.7} has a review, and was never read")
