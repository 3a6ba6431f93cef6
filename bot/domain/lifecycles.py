"""The states of work, attempts and effects, and every reason that work can be in one."""

from enum import StrEnum
from typing import Self


class WorkState(StrEnum):
    ACCEPTED = "accepted"
    ELIGIBLE = "eligible"
    OWNED = "owned"
    WAITING = "waiting"
    BLOCKED = "blocked"
    RECONCILE_REQUIRED = "reconcile_required"
    UNKNOWN_EXTERNAL_STATE = "unknown_external_state"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def is_terminal(self) -> bool:
        return self in (WorkState.COMPLETED, WorkState.FAILED, WorkState.CANCELLED)

    @property
    def is_under_way(self) -> bool:
        """It moves on by itself, with no word from a person or from CI."""
        return self in (WorkState.ACCEPTED, WorkState.ELIGIBLE, WorkState.OWNED)

    @property
    def is_idle(self) -> bool:
        """Nothing is running and nothing is in doubt, so a new ask can be taken up."""
        return self in (WorkState.WAITING, WorkState.BLOCKED)


class Reason(StrEnum):
    """Why work is where it is. The reason fixes the state, so the two cannot disagree."""

    state: WorkState

    def __new__(cls, value: str, state: WorkState) -> Self:
        reason = str.__new__(cls, value)
        reason._value_ = value
        reason.state = state
        return reason

    @property
    def is_resolvable(self) -> bool:
        return self in (
            Reason.IN_DOUBT,
            Reason.FOREIGN_COMMIT,
            Reason.TAKEN_OVER,
            Reason.REFUSED_BY_GITHUB,
        )

    ASKED = "asked", WorkState.ACCEPTED
    QUEUED = "queued", WorkState.ELIGIBLE
    RETRYING = "retrying", WorkState.ELIGIBLE
    RECOVERING = "recovering", WorkState.ELIGIBLE
    BUDGET_RENEWAL = "budget_renewal", WorkState.ELIGIBLE
    WORKING = "working", WorkState.OWNED
    VERIFYING = "verifying", WorkState.OWNED
    PUBLISHING = "publishing", WorkState.OWNED
    APPROVAL = "approval", WorkState.WAITING
    CHECKS = "checks", WorkState.WAITING
    CHECKS_RERUNNING = "checks_rerunning", WorkState.WAITING
    MERGEABILITY = "mergeability", WorkState.WAITING
    REVIEW = "review", WorkState.WAITING
    CONFIRMATION = "confirmation", WorkState.WAITING
    AWAITING_MERGE = "awaiting_merge", WorkState.WAITING
    UNVERIFIED = "unverified", WorkState.WAITING
    KEPT_AS_DRAFT = "kept_as_draft", WorkState.WAITING
    TAKEN_OVER = "taken_over", WorkState.WAITING
    CONFIG_INVALID = "config_invalid", WorkState.BLOCKED
    TASK_UNAVAILABLE = "task_unavailable", WorkState.BLOCKED
    EARLIER_PULL_REQUEST = "earlier_pull_request", WorkState.BLOCKED
    QUEUE_FULL = "queue_full", WorkState.BLOCKED
    STOOD_DOWN = "stood_down", WorkState.BLOCKED
    PULL_REQUEST_CAP = "pull_request_cap", WorkState.BLOCKED
    SETUP_FAILED = "setup_failed", WorkState.BLOCKED
    QUESTION = "question", WorkState.BLOCKED
    NEEDS_INFORMATION = "needs_information", WorkState.BLOCKED
    NOT_REPRODUCED = "not_reproduced", WorkState.BLOCKED
    BLOCKED_BY = "blocked_by", WorkState.BLOCKED
    NEEDS_A_PERSON = "needs_a_person", WorkState.BLOCKED
    BUDGET_SPENT = "budget_spent", WorkState.BLOCKED
    UNPRICED_MODEL = "unpriced_model", WorkState.BLOCKED
    VERIFIER_INCONCLUSIVE = "verifier_inconclusive", WorkState.BLOCKED
    INFRASTRUCTURE = "infrastructure", WorkState.BLOCKED
    BRANCH_UNFINISHED = "branch_unfinished", WorkState.BLOCKED
    REFUSED_BY_GITHUB = "refused_by_github", WorkState.BLOCKED
    CHECKS_FAILED = "checks_failed", WorkState.BLOCKED
    CHECKS_FAILING_ON_BASE = "checks_failing_on_base", WorkState.BLOCKED
    CHECKS_CANCELLED = "checks_cancelled", WorkState.BLOCKED
    CHECKS_INFRASTRUCTURE = "checks_infrastructure", WorkState.BLOCKED
    CHECKS_AWAITING_APPROVAL = "checks_awaiting_approval", WorkState.BLOCKED
    CHECKS_MISSING = "checks_missing", WorkState.BLOCKED
    CONFLICT = "conflict", WorkState.BLOCKED
    ARCHIVED = "archived", WorkState.BLOCKED
    NO_ACCESS = "no_access", WorkState.BLOCKED
    ISSUE_HIDDEN = "issue_hidden", WorkState.BLOCKED
    INTERNAL_ERROR = "internal_error", WorkState.BLOCKED
    FOREIGN_COMMIT = "foreign_commit", WorkState.RECONCILE_REQUIRED
    IN_DOUBT = "in_doubt", WorkState.UNKNOWN_EXTERNAL_STATE
    MERGED = "merged", WorkState.COMPLETED
    DONE = "done", WorkState.COMPLETED
    ALREADY_THERE = "already_there", WorkState.COMPLETED
    NO_ANSWER = "no_answer", WorkState.FAILED
    ATTEMPTS_EXHAUSTED = "attempts_exhausted", WorkState.FAILED
    NO_CHANGE = "no_change", WorkState.FAILED
    STOPPED = "stopped", WorkState.CANCELLED
    UNLABELLED = "unlabelled", WorkState.CANCELLED
    ISSUE_CLOSED = "issue_closed", WorkState.CANCELLED
    ISSUE_GONE = "issue_gone", WorkState.CANCELLED
    DECLINED = "declined", WorkState.CANCELLED
    BRANCH_DELETED = "branch_deleted", WorkState.CANCELLED
    SUPERSEDED = "superseded", WorkState.CANCELLED


REASONS = {reason.value: reason for reason in Reason}


class AttemptState(StrEnum):
    CREATED = "created"
    EXECUTING = "executing"
    OUTCOME_READY = "outcome_ready"
    VERIFYING = "verifying"
    SUCCESS = "success"
    FLAWED = "flawed"
    BLOCKED = "blocked"
    MANUAL = "manual"
    LOST = "lost"
    SUPERSEDED = "superseded"

    @property
    def is_live(self) -> bool:
        return self in ("created", "executing", "outcome_ready", "verifying")


class Cause(StrEnum):
    """What ended an attempt. The cause fixes the attempt's last state."""

    state: AttemptState

    def __new__(cls, value: str, state: AttemptState) -> Self:
        cause = str.__new__(cls, value)
        cause._value_ = value
        cause.state = state
        return cause

    ACCEPTED = "accepted", AttemptState.SUCCESS
    ANSWERED = "answered", AttemptState.SUCCESS
    REPRODUCED = "reproduced", AttemptState.SUCCESS
    MALFORMED = "malformed", AttemptState.FLAWED
    AGENT_FAILED = "agent_failed", AttemptState.FLAWED
    POLICY = "policy", AttemptState.FLAWED
    VERIFY_FAILED = "verify_failed", AttemptState.FLAWED
    # A change that was sound fails on a newer base. No agent ran, so it uses up no attempt.
    OUTDATED = "outdated", AttemptState.FLAWED
    NO_CHANGE = "no_change", AttemptState.MANUAL
    MANUAL = "manual", AttemptState.MANUAL
    QUESTION = "question", AttemptState.BLOCKED
    NEEDS_INFORMATION = "needs_information", AttemptState.BLOCKED
    WORK_BUDGET = "work_budget", AttemptState.BLOCKED
    DAY_BUDGET = "day_budget", AttemptState.BLOCKED
    MONTH_BUDGET = "month_budget", AttemptState.BLOCKED
    UNPRICED = "unpriced", AttemptState.BLOCKED
    SETUP_FAILED = "setup_failed", AttemptState.BLOCKED
    INCONCLUSIVE = "inconclusive", AttemptState.BLOCKED
    PROVIDER = "provider", AttemptState.BLOCKED
    THROTTLED = "throttled", AttemptState.BLOCKED
    INFRASTRUCTURE = "infrastructure", AttemptState.BLOCKED
    LEASE_EXPIRED = "lease_expired", AttemptState.LOST
    HANDED_OVER = "handed_over", AttemptState.SUPERSEDED
    WITHDRAWN = "withdrawn", AttemptState.SUPERSEDED


class EffectState(StrEnum):
    INTENDED = "intended"
    SENDING = "sending"
    COMMITTED = "committed"
    REFUSED = "refused"
    UNKNOWN = "unknown"


class Verdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    INDETERMINATE = "indeterminate"
