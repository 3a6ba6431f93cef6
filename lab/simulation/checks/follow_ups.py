"""What Jobcard starts by itself needs a cause, and has an end."""

from collections import Counter

from lab.simulation.facts import Facts
from lab.simulation.jobs import Job
from lab.simulation.journal import NEVER, Moment
from lab.simulation.stage import Stage
from lab.simulation.subjects import Subject

# A change can need a replay, a merge of the base and a repair with no news in between.
_MOST_WITHOUT_NEWS = 5
_GIVEN_UP_RERUNS = """
    SELECT 1 FROM effects WHERE kind = 'rerun' AND issue_number = ? AND work_kind = ?
      AND state = 'refused' AND (failures >= 3 OR retry_at IS NULL)
"""


class FollowUpChecks:
    def __init__(self, stage: Stage, facts: Facts) -> None:
        self._stage = stage
        self._facts = facts
        self._fail = stage.journal.fail
        self._since_news: Counter[tuple[Subject, Moment]] = Counter()
        self._repaired: dict[str, set[str]] = {}

    def ledger_replaced(self) -> None:
        self._since_news.clear()
        self._repaired.clear()

    def begun(self, job: Job, purpose: str) -> None:
        self._stage.journal.count("Follow-ups", purpose)
        news = (job.about, self._facts.all[-1].moment if self._facts.all else NEVER)
        self._since_news[news] += 1
        if self._since_news[news] > _MOST_WITHOUT_NEWS:
            self._fail("follow_ups_end", f"{job.about} keeps starting work with no news")

    def repair_begun(self, job: Job, commit: str, base: str) -> None:
        stage, what = self._stage, f"a repair of {commit:.7} began"
        if "failed" not in self._facts.readable_reports(commit, job.started):
            self._fail("repair_on_failure", f"{what}, and its tests had not failed")
        if self._facts.readable_reports(base, job.started) == {"failed"}:
            self._fail("repair_on_failure", f"{what}, though {base:.7} fails too")
        for run in stage.repository.workflow_runs.values():
            may_be_flake = run.suite.head_sha == commit and run.attempt <= stage.reruns
            if may_be_flake and not stage.database.rows(_GIVEN_UP_RERUNS, *job.about):
                self._fail("repair_on_failure", f"{what} before its re-runs")

    def repair_pushed(self, job: Job, ask: str, commit: str) -> None:
        repaired = self._repaired.setdefault(ask, set())
        repaired.add(commit)
        if len(repaired) >= self._stage.attempts:
            self._fail("follow_ups_end", f"{job.about} had {len(repaired)} repairs on one ask")
