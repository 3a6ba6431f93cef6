"""Watches every transaction: what it tells the ledger, and whether a stale job could write."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from bot.domain.effects import PostComment, Push
from bot.domain.markers import checkpoint_of
from bot.ledger.attempts import Claim
from bot.ledger.issues import Look
from bot.ledger.outbox import Taken
from lab.simulation.checks.follow_ups import FollowUpChecks
from lab.simulation.checks.writes import WriteChecks, card_of
from lab.simulation.jobs import Job
from lab.simulation.journal import NEVER, Moment
from lab.simulation.stage import Stage
from lab.simulation.subjects import Subject, subject_of_branch

_RECORDS = ("work", "attempts", "artifacts", "verifications", "effects", "acts")
_ITS = "issue_number = ? AND work_kind = ?"
_LAST_CHANGE = f"SELECT max(sequence) FROM events WHERE {_ITS} AND kind != 'refusal'"


@dataclass
class Knowledge:
    """What the ledger has had the chance to learn. It is lost and restored with the ledger."""

    looked: dict[Subject | None, Moment] = field(default_factory=dict)
    seen: dict[str, Moment] = field(default_factory=dict)


class LedgerChecks:
    def __init__(self, stage: Stage, writes: WriteChecks, follow_ups: FollowUpChecks) -> None:
        self._stage = stage
        self._writes = writes
        self._follow_ups = follow_ups
        self._rows = stage.database.rows
        self.knowledge = Knowledge()
        self._restored = NEVER
        self._last_event = 0
        self._takers: dict[str, Job] = {}
        self._snapshots: dict[Job, int | None] = {}

    def replaced(self, knowledge: Knowledge) -> None:
        self.knowledge = knowledge
        self._follow_ups.ledger_replaced()
        self._restored = self._stage.journal.moment()
        self._last_event = self._value("SELECT max(sequence) FROM events") or 0

    def claimed(self, job: Job) -> None:
        # An intent from a backup is no excuse: GitHub can be read again before acting on it.
        job.informed = max(self.knowledge.looked.get(job.subject, NEVER), self._restored)
        job.seen = dict(self.knowledge.seen)
        if isinstance(job.item, Taken):
            self._takers[job.item.effect.effect_id] = job

    @contextmanager
    def watching(self, job: Job | None) -> Iterator[None]:
        database = self._stage.database
        changes = database.changes
        before = self._records() if job and self._is_stale(job) else None
        is_look = job is not None and isinstance(job.item, Look)
        revision = self._revision(job) if job and is_look else None
        yield
        if database.changes == changes:
            return
        self._read_events(job)
        if job and before is not None:
            self._stage.journal.count("Stale jobs stopped", job.name.split()[1])
            if self._records() != before:
                self._stage.journal.fail("no_stale_write", f"{job.name} wrote after its time")
        elif job and is_look and self._revision(job) != revision:
            self._looked(job)

    def _is_stale(self, job: Job) -> bool:
        match job.item:
            case Claim(attempt=attempt):
                query = "SELECT ended_at FROM attempts WHERE attempt_id = ?"
                return self._value(query, attempt.attempt_id) is not None
            case Taken(effect=effect):
                query = "SELECT state FROM effects WHERE effect_id = ?"
                is_in_flight = self._value(query, effect.effect_id) in ("sending", "unknown")
                return self._takers[effect.effect_id] is not job or not is_in_flight
            case Look():
                last_change = self._value(_LAST_CHANGE, *job.about)
                return bool(self._snapshots.setdefault(job, last_change) != last_change)
        return False

    def _looked(self, job: Job) -> None:
        knowledge, started = self.knowledge, job.started
        knowledge.looked[job.about] = started
        for branch in self._stage.repository.branches:
            shows_at = self._writes.branches_show_at.get(branch)
            if (
                subject_of_branch(self._stage.repository, branch) == job.about
                and shows_at
                and shows_at < started.at
            ):
                knowledge.seen[branch] = started
        # A look that GitHub refused is recorded too.
        for card in self._writes.standing(card_of(job.about)) if job.has_read_timeline else ():
            if self._writes.made[card].shows_at < started.at and checkpoint_of(card.body):
                knowledge.seen[card_of(job.about)] = started

    def _read_events(self, job: Job | None) -> None:
        journal = self._stage.journal
        for event in self._rows("SELECT * FROM events WHERE sequence > ?", self._last_event):
            self._last_event = event["sequence"]
            kind, state, detail = event["kind"], event["state"], event["detail"]
            where = Subject(event["issue_number"], event["work_kind"])
            journal.note(f"  ledger {where}", f"{kind} {state}: {detail:.90}")
            subject = detail.partition(":")[0]
            if kind == "work":
                journal.count("Reasons passed through", subject)
            elif kind == "ci":
                journal.count("CI verdicts", state)
            elif kind == "follow_up" and job:
                self._followed_up(job, event["input_state_id"])
            elif kind in ("refusal", "ruling"):
                journal.count(f"{kind.capitalize()}s", state)
            elif (kind, state) == ("effect", "unknown"):
                journal.count("Effects put in doubt", subject)
            elif (kind, state) == ("effect", "committed") and job and isinstance(job.item, Taken):
                self._confirmed(job)

    def _followed_up(self, job: Job, input_state_id: str) -> None:
        query = "SELECT manifest FROM input_states WHERE input_state_id = ?"
        manifest = json.loads(self._value(query, input_state_id))
        is_carried = manifest["replays"] > 0
        self._follow_ups.begun(job, "carried" if is_carried else manifest["purpose"])
        if manifest["purpose"] == "repair" and not is_carried:
            self._follow_ups.repair_begun(job, manifest["commit"], manifest["default_commit"])

    def _confirmed(self, job: Job) -> None:
        match job.taken.effect.request:
            case Push(branch=branch):
                self.knowledge.seen.setdefault(branch, job.informed)
            case PostComment(body=body) if checkpoint_of(body):
                self.knowledge.seen.setdefault(card_of(job.about), job.informed)

    def _records(self) -> list[list[Any]]:
        return [self._rows(f"SELECT * FROM {table}") for table in _RECORDS]

    def _revision(self, job: Job) -> Any:
        return self._value(f"SELECT revision FROM issues WHERE {_ITS}", *job.about)

    def _value(self, query: str, *parameters: object) -> Any:
        return next((row[0] for row in self._rows(query, *parameters)), None)
