"""Work needs a writer's ask, and a push needs a verdict and, where due, an approval."""

import re

from lab.github.git import trees
from lab.github.git.merging import merge_base
from lab.github.git.objects import read_commit
from lab.github.model import PullRequest
from lab.simulation.checks.follow_ups import FollowUpChecks
from lab.simulation.facts import Facts
from lab.simulation.jobs import Job
from lab.simulation.journal import NEVER
from lab.simulation.stage import Stage
from lab.simulation.subjects import Subject, file_of, test_of

_LAST_CANDIDATE = """
    SELECT artifact_version, state FROM attempts
    WHERE work_id = ? AND ask = ? AND input_state_id = ? AND number < ?
      AND artifact_version IS NOT NULL
    ORDER BY number DESC LIMIT 1
"""
_OTHER_ISSUES = re.compile(r"# Other issues\n.*?</untrusted-", re.DOTALL)
_REPAIRS = """
    SELECT ask FROM attempts WHERE artifact_version = ? AND purpose = 'repair' AND agent != 'none'
"""


class AuthorityChecks:
    def __init__(self, stage: Stage, facts: Facts, follow_ups: FollowUpChecks) -> None:
        self._stage = stage
        self._facts = facts
        self._follow_ups = follow_ups
        self._fail = stage.journal.fail
        # Commits on which the tests really passed, and the tasks behind each of Jobcard's.
        self.passed: set[str] = set()
        self.tasks: dict[str, str] = {}
        # Every task that an agent was given, and the issues on which one has asked a question.
        self._given: list[str] = []
        self.questioned: set[Subject] = set()

    def agent_starts(self, job: Job, task: str) -> None:
        work, attempt = job.held.work, job.held.attempt
        self.require_ask(job, work.branch, "an agent started")
        self._given.append(task)
        facts = self._facts.about(job.about)
        asks = [fact for fact in facts if fact.is_ask]
        # A review begins anew for each head.
        if work.round > len(asks) + sum(fact.kind == "proposal_moved" for fact in facts):
            self._fail("asked", f"{job.about} is in round {work.round} after {len(asks)} asks")
        if [fact.kind for fact in asks] == ["filed_for_triage"]:
            self._require_first_of_its_author(job.about)
        # On an issue that no writer has labelled, a writer's `retry` stands in for the label.
        labels = [fact for fact in asks if fact.kind == "labeled"] or asks
        labelled = labels[-1].moment if labels else NEVER
        own, allowed = _OTHER_ISSUES.sub("", task), self._allowed_words(job)
        if job.held.stage.does != "triage":
            own = task
        for word, written in self._facts.foreign_words.items():
            if written > labelled and word in own and word not in allowed:
                self._fail("foreign_text", f"the agent on {job.about} was given {word}")
        this = (work.work_id, attempt.ask, attempt.input_state_id, attempt.number)
        for commit, state in self._stage.database.rows(_LAST_CANDIDATE, *this):
            if state not in ("flawed", "success"):
                self._fail("paid_once", f"an agent ran on {job.about}, and {commit:.7} was stored")

    def _require_first_of_its_author(self, subject: Subject) -> None:
        issues = self._stage.repository.issues
        for earlier in (issues[number] for number in range(1, subject.number)):
            is_issue = not isinstance(earlier, PullRequest) and not earlier.fate
            if is_issue and earlier.author == issues[subject.number].author:
                self._fail("within_the_cap", f"{subject} was not its author's first today")

    def _allowed_words(self, job: Job) -> set[str]:
        """The reporter's answers are for triage, and for a change that must be approved."""
        stage, allowed = self._stage, set(self._facts.taken_up)
        is_guarded = "triage" in stage.pipeline and stage.approval != "never"
        if job.held.stage.does == "triage" or is_guarded:
            reporter = stage.repository.issues[job.about.number].author.login
            for fact in self._facts.all:
                is_here = fact.subject and fact.subject.number == job.about.number
                if is_here and fact.by == reporter and fact.kind in ("commented", "comment_edited"):
                    allowed.update(fact.text.split())
        return allowed

    def require_ask(self, job: Job, branch: str, what: str) -> None:
        facts = self._facts.about(job.about)
        asked = max((fact.moment for fact in facts if fact.is_ask), default=None)
        if asked is None:
            self._fail("asked", f"{what} on {job.about}, for which no writer has asked")
            return
        endings = [fact for fact in facts if fact.is_cancellation and fact.moment > asked]
        endings += self._facts.of(branch, "pull_closed")
        if known := [fact for fact in endings if fact.is_known_at(job.informed)]:
            self._fail("asked", f"{what} on {job.about} after it was ended ({known[0].kind})")
        elif endings:
            self._stage.journal.exempt("ended_since_last_look")

    def commit_is_pushed(self, job: Job, commit: str) -> None:
        stage, task = self._stage, self.tasks.get(commit, "")
        if stage.has_verify and commit not in self.passed:
            self._fail("verified", f"{commit:.7} was pushed, and the tests never passed on it")
        for path in sorted(self._own_changes(commit) - self._may_change(job.about)):
            check = "verified" if path.startswith(".github/") else "never_overwritten"
            self._fail(check, f"{commit:.7} was pushed, and changes {path}")
        for (ask,) in stage.database.rows(_REPAIRS, commit)[:1]:
            self._follow_ups.repair_pushed(job, ask, commit)
        is_foreign = any(word in task for word in self._facts.foreign_words)
        if stage.approval == "always" or (stage.approval == "outsiders" and is_foreign):
            facts = self._facts.about(job.about)
            if not any(
                f.is_by_writer and f.is_command("approve") and f.names(commit) for f in facts
            ):
                self._fail("approved", f"{commit:.7} was pushed, and no writer approved it")

    def request_is_answered(self, job: Job, entry_id: int, answer: str) -> None:
        self._stage.journal.count("Writes", "answer to a review")
        (request,) = [fact for fact in self._facts.all if fact.entry_id == entry_id]
        words = request.text.removeprefix("/jobcard fix ")
        if not request.is_by_writer or not any(words in task for task in self._given):
            self._fail("answers_are_true", f"{words} was answered, and no agent was to do it")
        for commit in re.findall(r"\b[0-9a-f]{40}\b", answer):
            pushed = (self._facts.on_branch(p.head) for p in self._stage.repository.pull_requests)
            if not any(commit in each for each in pushed) or words not in self.tasks[commit]:
                self._fail("answers_are_true", f"{commit:.7} is no pushed answer to {words}")

    def _may_change(self, subject: Subject) -> set[str]:
        repository = self._stage.repository
        paths = {path := file_of(repository, subject.number)}
        if "reproduce" in self._stage.pipeline:
            paths.add(test_of(path))
        if subject.target and (merge := self._facts.merges.get(subject.number)):
            paths |= {each.path for each in trees.diff_commits(repository.git, *merge)}
        return paths

    def _own_changes(self, commit: str) -> set[str]:
        """For a merge, the paths that are not as a plain merge would have left them."""
        store = self._stage.repository.git
        first, *merged = read_commit(store, commit).parents
        changed = {each.path: each.new for each in trees.diff_commits(store, first, commit)}
        upstream = {
            each.path: each.new
            for parent in merged
            for each in trees.diff_commits(store, merge_base(store, first, parent), parent)
            if each.new != trees.find(store, trees.tree_of(store, first), each.path)
        }
        return {path for path, _ in changed.items() ^ upstream.items()}
