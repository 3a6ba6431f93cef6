"""Reads facts from the stand-in's true state, and says which work each is meant for."""

from bot.domain import kinds
from lab.github.model import Account, CheckRun, Issue, PullRequest
from lab.simulation.facts import EVERY_KIND, Facts
from lab.simulation.stage import Stage
from lab.simulation.subjects import KINDS, LABELS, Subject, subject_of_branch

LOST_RUNNER = "The hosted runner lost communication with the server."
_LABELLINGS = ("labeled", "unlabeled")


class Witness:
    def __init__(self, stage: Stage, facts: Facts) -> None:
        self._stage = stage
        self._facts = facts
        # A writer's `retry` has adopted a label that someone else put there.
        self._taken_up: set[Subject] = set()
        self._noted: set[int] = set()
        self._reported: set[tuple[int, str]] = set()

    def catch_up(self, branches_before: dict[str, str]) -> None:
        """Notes all that the act just made has changed."""
        repository, facts = self._stage.repository, self._facts
        for thread in repository.issues.values():
            self._read_thread(thread)
        for branch in sorted({*branches_before, *repository.branches}):
            if (tip := repository.tip(branch)) != branches_before.get(branch):
                facts.add("branch_moved" if tip else "branch_deleted", None, branch)
                facts.on_branch(branch).update(filter(None, [tip]))
                if branch not in branches_before:
                    facts.adoptable_branches.add(branch)
        for pull in repository.pull_requests:
            if pull.merged_by and pull.number not in facts.merges:
                facts.merges[pull.number] = (
                    branches_before[pull.base],
                    repository.branches[pull.base],
                )
        self.read_checks()

    def read_checks(self) -> None:
        stage = self._stage
        for run in stage.repository.check_runs.values():
            report = (run.id, _kind_of(run))
            if run.suite.app is not stage.github.app and report not in self._reported:
                self._reported.add(report)
                shows_at = stage.shows_at("check_runs")
                self._facts.add(report[1], None, run.suite.head_sha, shows_at, entry_id=run.id)

    def _read_thread(self, thread: Issue) -> None:
        entries = [
            (each.id, each.kind, each.actor, each.detail.get("label", {}).get("name", ""))
            for each in thread.events
        ]
        entries += [(each.id, "commented", each.author, each.body) for each in thread.comments]
        for review in thread.reviews if isinstance(thread, PullRequest) else ():
            entries.append((review.id, "reviewed", review.author, review.body))
            entries += [(c.id, "annotated", review.author, c.body) for c in review.comments]
        for entry in sorted(entries):
            if entry[0] not in self._noted and entry[2].type == "User":
                self._noted.add(entry[0])
                self._note(thread, *entry)

    def _note(self, thread: Issue, entry_id: int, kind: str, by: Account, text: str) -> None:
        stage, add = self._stage, self._facts.add
        shows_at, subject = stage.shows_at("timeline"), self._addressee(thread, kind, text, by)
        if isinstance(thread, PullRequest):
            is_review = kind in ("reviewed", "annotated")
            shows_at = max(shows_at, stage.shows_at("reviews" if is_review else "pulls"))
            owner = subject_of_branch(stage.repository, thread.head)
            is_its_own = kind in _LABELLINGS or self._named(thread, text) is not None
            if not is_its_own and (owner or kind != "commented"):
                add(
                    f"pull_{kind}",
                    owner,
                    text if is_review else text or thread.head,
                    shows_at,
                    by,
                    entry_id,
                )
                if kind not in ("closed", "reopened") and not text.startswith("/jobcard approve"):
                    return
                if thread.merged_by and kind == "closed":
                    subject = Subject(thread.number, kinds.REVIEW)
        add(kind, subject, text, shows_at, by, entry_id)

    def _addressee(self, thread: Issue, kind: str, text: str, by: Account) -> Subject:
        """A command is for the work that it names, else the fix, else the last asked for."""
        fix, name = Subject(thread.number), _command_in(text)[0]
        if kind in _LABELLINGS:
            return Subject(thread.number, KINDS.get(text, "none"))
        if name in ("", "approve"):
            return Subject(thread.number, EVERY_KIND)
        if named := self._named(thread, text):
            return named
        if name in ("stop", "resolve") and _command_in(text)[1]:
            return Subject(thread.number, "none")
        is_labelled = any(label.name == LABELS[kinds.FIX] for label in thread.labels)
        if name == "retry" and is_labelled and self._stage.repository.grants(by, "write"):
            self._taken_up.add(fix)
        asked = self._asked(thread)
        is_for_a_fix = name in ("fix", "confirm") and not isinstance(thread, PullRequest)
        return fix if is_for_a_fix or fix in (*asked, *self._taken_up) or not asked else asked[-1]

    def _named(self, thread: Issue, text: str) -> Subject | None:
        name, argument = _command_in(text)
        if name == "backport":
            return Subject(thread.number, f"backport:{argument}")
        return next((s for s in self._asked(thread) if kinds.name_of(s.kind) == argument), None)

    def _asked(self, thread: Issue) -> list[Subject]:
        labellings = (fact.subject for fact in self._facts.all if fact.is_labelling)
        asked = [s for s in labellings if s and s.number == thread.number and s.kind != "none"]
        is_triaged = self._stage.triages_new_issues and not isinstance(thread, PullRequest)
        return [Subject(thread.number, kinds.TRIAGE)] * is_triaged + asked


def _command_in(text: str) -> tuple[str, str]:
    prefix, name, argument, *_ = [*text.split(), "", "", ""]
    return (name, argument) if prefix == "/jobcard" else ("", "")


def _kind_of(run: CheckRun) -> str:
    is_runner_lost = any(each["message"] == LOST_RUNNER for each in run.annotations)
    if run.conclusion == "failure" and not is_runner_lost:
        return "failed"
    return "green" if run.conclusion == "success" else "inconclusive"
