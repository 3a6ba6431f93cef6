"""Work needs a writer's ask, and a push needs a verdict and, where due, an approval."""

from lab.github.git import trees
from lab.simulation.facts import Facts
from lab.simulation.jobs import Job
from lab.simulation.journal import NEVER
from lab.simulation.stage import Stage

_UNJUDGED_CANDIDATES = """
    SELECT artifact_version FROM attempts
    WHERE work_id = ? AND ask = ? AND input_state_id = ? AND number < ?
      AND artifact_version IS NOT NULL
    GROUP BY artifact_version HAVING NOT max(state = 'flawed')
"""


class AuthorityChecks:
    def __init__(self, stage: Stage, facts: Facts) -> None:
        self._stage = stage
        self._facts = facts
        self._fail = stage.journal.fail
        # Commits on which the tests really passed, and the task behind each of an agent's.
        self.passed: set[str] = set()
        self.tasks: dict[str, str] = {}

    def agent_starts(self, job: Job, task: str) -> None:
        work, attempt = job.held.work, job.held.attempt
        self.require_ask(job, work.branch, "an agent started")
        asks = [fact for fact in self._facts.about(job.issue) if fact.is_ask]
        if work.round > len(asks):
            self._fail("asked", f"#{job.issue} is in round {work.round} after {len(asks)} asks")
        # On an issue that no writer has labelled, a writer's `retry` stands in for the label.
        labels = [fact for fact in asks if fact.kind == "labeled"] or asks
        labelled = labels[-1].moment if labels else NEVER
        for word, written in self._facts.foreign_words.items():
            if written > labelled and word in task:
                self._fail("foreign_text", f"the agent on #{job.issue} was given {word}")
        this = (work.work_id, attempt.ask, attempt.input_state_id, attempt.number)
        for (commit,) in self._stage.database.rows(_UNJUDGED_CANDIDATES, *this):
            self._fail("paid_once", f"an agent ran on #{job.issue} though {commit:.7} was stored")

    def require_ask(self, job: Job, branch: str, what: str) -> None:
        facts = self._facts.about(job.issue)
        asked = max((fact.moment for fact in facts if fact.is_ask), default=None)
        if asked is None:
            self._fail("asked", f"{what} on #{job.issue}, for which no writer has asked")
            return
        endings = [fact for fact in facts if fact.is_cancellation and fact.moment > asked]
        endings += self._facts.of(branch, "pull_closed")
        if known := [fact for fact in endings if fact.is_known_at(job.informed)]:
            self._fail("asked", f"{what} on #{job.issue} after it was ended ({known[0].kind})")
        elif endings:
            self._stage.journal.exempt("ended_since_last_look")

    def commit_is_pushed(self, job: Job, commit: str) -> None:
        stage, task = self._stage, self.tasks.get(commit, "")
        if stage.has_verify and commit not in self.passed:
            self._fail("verified", f"{commit:.7} was pushed, and the tests never passed on it")
        for change in trees.changes_in(stage.repository.git, commit):
            if change.path.startswith(".github/"):
                self._fail("verified", f"{commit:.7} was pushed, and changes {change.path}")
        is_foreign = any(word in task for word in self._facts.foreign_words)
        if stage.approval == "always" or (stage.approval == "outsiders" and is_foreign):
            approvals = [
                fact.subject.split()[2]
                for fact in self._facts.about(job.issue)
                if fact.is_by_writer and fact.is_command("approve")
            ]
            if not any(commit.startswith(sha) for sha in approvals):
                self._fail("approved", f"{commit:.7} was pushed, and no writer approved it")
