"""Check suites and their runs, workflow runs and commit statuses."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from lab.github.messages import Json
from lab.github.model.accounts import Account, App

ACTIONS = "github-actions"


@dataclass(eq=False)
class CheckSuite:
    id: int
    app: App
    head_sha: str
    head_branch: str | None
    created_at: float
    runs: list[CheckRun] = field(default_factory=list)
    # Someone pressed Re-run, and the App has not answered yet.
    rerequested: bool = False
    # For a workflow: the conclusion of one that got no jobs, and the jobs that wait for others.
    stopped_by: str | None = None
    jobs_to_come: list[str] = field(default_factory=list)

    @property
    def latest_runs(self) -> list[CheckRun]:
        return list({run.name: run for run in self.runs}.values())

    @property
    def status(self) -> str:
        if self.stopped_by or self.rerequested:
            return "completed" if self.stopped_by else "queued"
        statuses = {run.status for run in self.latest_runs}
        if self.jobs_to_come or not statuses:
            statuses.add("queued")
        return statuses.pop() if len(statuses) == 1 else "in_progress"

    @property
    def conclusion(self) -> str | None:
        if self.status != "completed":
            return None
        found = {run.conclusion for run in self.latest_runs}
        worst_first = ("action_required", "cancelled", "timed_out", "failure", "success")
        if self.app.slug == ACTIONS:  # One failure cancels the rest of a matrix.
            worst_first = ("failure", "timed_out", "cancelled", "success", "skipped")
        return self.stopped_by or next((each for each in worst_first if each in found), "neutral")


@dataclass(eq=False)
class CheckRun:
    id: int
    suite: CheckSuite = field(repr=False)
    name: str
    started_at: float
    status: str = "queued"
    conclusion: str | None = None
    completed_at: float | None = None
    external_id: str = ""
    details_url: str | None = None
    output: dict[str, str] = field(default_factory=dict)
    annotations: list[Json] = field(default_factory=list)
    # For a job of a workflow.
    attempt: int = 1
    log: bytes | None = None


@dataclass(eq=False)
class WorkflowRun:
    id: int
    workflow_id: int
    number: int
    suite: CheckSuite
    name: str
    event: str
    first_jobs: list[str]
    actor: Account
    triggering_actor: Account
    started_at: float
    attempt: int = 1

    @property
    def path(self) -> str:
        return f".github/workflows/{re.sub('[^a-z0-9]+', '-', self.name.lower())}.yml"


@dataclass(frozen=True)
class Status:
    id: int
    creator: Account
    context: str
    state: str
    description: str | None
    target_url: str | None
    created_at: float
