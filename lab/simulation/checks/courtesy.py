"""A new branch needs a place under the cap, and that nobody else has a fix."""

from lab.simulation.facts import Facts
from lab.simulation.jobs import Job
from lab.simulation.stage import Stage

_LIVE = """
    SELECT branch FROM work
    WHERE head IS NOT NULL AND state NOT IN ('completed', 'failed', 'cancelled')
"""


class CourtesyChecks:
    def __init__(self, stage: Stage, facts: Facts) -> None:
        self._stage = stage
        self._facts = facts

    def branch_created(self, job: Job, branch: str) -> None:
        self._require_no_rival(job, branch)
        self._require_place(job, branch)

    def _require_no_rival(self, job: Job, branch: str) -> None:
        journal, facts = self._stage.journal, self._facts.about(job.about)
        rivals = [fact for fact in facts if fact.kind == "rival_opened"]
        retries = [fact for fact in facts if fact.is_a_go_ahead]
        for rival in rivals:
            is_overruled = bool(retries) and retries[-1].moment > rivals[0].moment
            if is_overruled or self._facts.of(rival.text, "pull_closed"):
                continue
            if rival.is_known_at(job.informed):
                journal.fail("stands_down", f"{branch} was pushed, though a person has a fix")
            else:
                journal.exempt("rival_since_last_look")

    def _require_place(self, job: Job, branch: str) -> None:
        """A pull request counts while its work is live, and from when the ledger had seen it."""
        stage = self._stage
        followed = {row["branch"] for row in stage.database.rows(_LIVE)} & set(job.seen)
        heads = {pull.head for pull in stage.repository.open_pull_requests}
        others = [
            head
            for head in (heads & followed) - {branch}
            if head not in self._facts.adoptable_branches
        ]
        if len(others) >= stage.most_pull_requests:
            stage.journal.fail("within_the_cap", f"{branch} was pushed beside {min(others)}")
