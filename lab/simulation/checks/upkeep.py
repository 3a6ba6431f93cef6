"""The writes that look after a pull request: re-runs, its body, and its branch once merged."""

from bot.domain.effects import Rerun
from lab.github.model import PullRequest, WorkflowRun
from lab.simulation.facts import Facts
from lab.simulation.jobs import Write
from lab.simulation.stage import Stage
from lab.simulation.witness import Witness


class UpkeepChecks:
    def __init__(self, stage: Stage, facts: Facts, witness: Witness) -> None:
        self._stage = stage
        self._facts = facts
        self._witness = witness
        self._fail, self._exempt = stage.journal.fail, stage.journal.exempt
        # Each body as the App last left it, and the tick at which it did.
        self._bodies: dict[PullRequest, tuple[str, int]] = {}

    def ran_again(self, write: Write, run: WorkflowRun) -> None:
        request = write.job.taken.effect.request
        assert isinstance(request, Rerun)
        reports = self._facts.reports_on(run.suite.head_sha)
        self._witness.read_checks()
        ended = {job.attempt: job.conclusion for job in run.suite.runs}
        if request.attempt > self._stage.reruns:
            self._fail("reruns_bounded", f"attempt {request.attempt} of {run.id} was run again")
        elif ended.get(request.attempt) not in ("failure", "timed_out"):
            self._fail("reruns_bounded", f"{run.id} was run again, and had not failed")
        elif run.attempt > request.attempt + 1:
            seen = {fact.entry_id for fact in reports if fact.moment < write.last_read}
            if any(job.attempt > request.attempt and job.id in seen for job in run.suite.runs):
                self._fail("reruns_bounded", f"one failure of {run.id} was run again twice")
            else:
                self._exempt("rerun_since_last_read")

    def opened(self, pull: PullRequest) -> None:
        self._bodies[pull] = (pull.body or "", self._stage.journal.moment().tick)

    def body_edited(self, write: Write, pull: PullRequest) -> None:
        before, tick = self._bodies[pull]
        edits = [f for f in self._facts.all if f.kind == "body_edited" and f.entry_id == pull.id]
        if edits and edits[-1].moment.tick > tick:
            before = edits[-1].text
        self.opened(pull)
        if _outside_our_part(before) == _outside_our_part(pull.body or ""):
            return
        if edits and edits[-1].moment > write.last_read:
            self._exempt("body_edited_since_last_read")
        else:
            self._fail("body_kept", f"#{pull.number} changed outside Jobcard's own part")

    def branch_deleted(self, write: Write, branch: str, commit: str | None) -> None:
        pulls = [pull for pull in self._stage.repository.pull_requests if pull.head == branch]
        if not any(pull.merged_by and pull.head_sha == commit for pull in pulls):
            self._fail("only_merged_deleted", f"{branch} was deleted at {commit}, never merged")
        uses = self._facts.of(branch, "branch_restored", "stacked")
        if known := [fact for fact in uses if fact.is_known_at(write.job.informed)]:
            self._fail("only_merged_deleted", f"{branch} was deleted while in use: {known[0].kind}")
        elif uses:
            self._exempt("branch_wanted_since_last_look")


def _outside_our_part(body: str) -> tuple[str, str]:
    """Not by the bot's own way of finding it, or a fault there would hide itself."""
    before, _, rest = body.partition("<!-- jobcard evidence ")
    _, end, after = rest.partition("<!-- jobcard end -->")
    return (before, after) if end else (body, "")
