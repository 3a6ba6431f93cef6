"""What follows an attempt. Its death moves work nowhere; these rules do."""

from collections.abc import Sequence
from itertools import takewhile

from bot.domain.budget import renews_at
from bot.domain.course import course_of
from bot.domain.inputs import Manifest, Purpose
from bot.domain.lifecycles import AttemptState, Cause, Reason
from bot.domain.policy.plan import Plan
from bot.domain.records import NO_AGENT, Attempt, Work
from bot.domain.rules import Rules, backoff_seconds

# Mishaps are not the agent's fault and use none of its attempts, but each kind has an end:
# how many in a row, and where the work then waits.
_MISHAPS = {
    Cause.QUESTION: (1, Reason.QUESTION),
    Cause.NEEDS_INFORMATION: (1, Reason.NEEDS_INFORMATION),
    Cause.MANUAL: (1, Reason.NEEDS_A_PERSON),
    Cause.WORK_BUDGET: (1, Reason.BUDGET_SPENT),
    Cause.DAY_BUDGET: (30, Reason.BUDGET_SPENT),
    Cause.MONTH_BUDGET: (3, Reason.BUDGET_SPENT),
    Cause.UNPRICED: (1, Reason.UNPRICED_MODEL),
    Cause.SETUP_FAILED: (1, Reason.SETUP_FAILED),
    Cause.INCONCLUSIVE: (2, Reason.VERIFIER_INCONCLUSIVE),
    Cause.PROVIDER: (3, Reason.INFRASTRUCTURE),
    Cause.LEASE_EXPIRED: (5, Reason.INFRASTRUCTURE),
    Cause.INFRASTRUCTURE: (10, Reason.INFRASTRUCTURE),
}
_UNFINISHED = {Purpose.REPAIR: Reason.CHECKS_FAILED, Purpose.REFRESH: Reason.CONFLICT}
_INTERRUPTIONS = (
    Cause.SETUP_FAILED,
    Cause.INFRASTRUCTURE,
    Cause.THROTTLED,
    Cause.LEASE_EXPIRED,
    Cause.HANDED_OVER,
    Cause.WITHDRAWN,
)


def allowed_attempts(manifest: Manifest, rules: Rules) -> int:
    return min(manifest.config.budget.attempts, rules.max_attempts)


def rejected(work: Work, attempts: Sequence[Attempt]) -> list[Attempt]:
    return [each for each in attempts if each.ask == work.ask and each.state is AttemptState.FLAWED]


def attempts_used(work: Work, attempts: Sequence[Attempt]) -> int:
    """Those that Jobcard rejected, and those that CI did."""
    return work.repairs + sum(each.cause is not Cause.OUTDATED for each in rejected(work, attempts))


def needs_no_agent(work: Work, attempts: Sequence[Attempt]) -> bool:
    """A change that carries over cleanly is tried as it is, once."""
    return all(each.input_state_id != work.input_state_id for each in rejected(work, attempts))


def unjudged(work: Work, attempts: Sequence[Attempt]) -> Attempt | None:
    """The attempt whose candidate awaits a verdict, and so need not be paid for again."""
    for each in reversed(attempts):
        is_second_opinion = each.cause is Cause.INCONCLUSIVE and each.ask == work.ask
        is_open = each.cause in _INTERRUPTIONS or is_second_opinion
        if not is_open or each.input_state_id != work.input_state_id:
            return None
        if each.artifact_version:
            return each
    return None


def follow_attempts(plan: Plan) -> Attempt | None:
    """Move the work on from its latest attempt. Returns it once the last stage has finished."""
    attempt = plan.attempt
    if attempt is None:
        plan.move(Reason.QUEUED)
    elif attempt.cause is None:
        plan.move(Reason.VERIFYING if attempt.artifact_version else Reason.WORKING)
    elif attempt.state is AttemptState.SUCCESS:
        return attempt
    elif attempt.state is AttemptState.FLAWED or attempt.cause is Cause.NO_CHANGE:
        _after_rejection(plan, attempt)
    elif attempt.cause in _MISHAPS:
        _after_mishap(plan, attempt, attempt.cause)
    else:
        plan.update(not_before=attempt.resumes_at)
        plan.move(Reason.RECOVERING)
    return None


def _after_rejection(plan: Plan, attempt: Attempt) -> None:
    assert plan.manifest
    manifest = plan.manifest
    used = attempts_used(plan.work, plan.attempts)
    may_retry = attempt.state is AttemptState.FLAWED and not manifest.adopts
    stage = course_of(plan.work, manifest, plan.attempts).stage
    is_free = attempt.cause is Cause.OUTDATED
    if may_retry and (is_free or used < allowed_attempts(manifest, plan.rules)):
        plan.move(Reason.RETRYING, attempt.summary)
    elif plan.work.head:
        # Its pull request can still be merged, so the work has not ended.
        plan.move(_UNFINISHED.get(manifest.purpose, Reason.BRANCH_UNFINISHED), attempt.summary)
    elif stage and stage.does == "reproduce":
        plan.move(
            Reason.NOT_REPRODUCED, "\n\n".join(filter(None, (attempt.summary, attempt.claim)))
        )
    elif may_retry:
        is_reading = stage and stage.is_read_only
        plan.move(Reason.NO_ANSWER if is_reading else Reason.ATTEMPTS_EXHAUSTED, attempt.summary)
    elif attempt.agent == NO_AGENT:
        plan.move(Reason.ALREADY_THERE)
    else:
        plan.move(Reason.NO_CHANGE)


def _after_mishap(plan: Plan, attempt: Attempt, cause: Cause) -> None:
    limit, parked = _MISHAPS[cause]
    streak = takewhile(
        lambda each: each.ask == attempt.ask and each.state is not AttemptState.FLAWED,
        reversed(plan.attempts),
    )
    count = sum(each.cause is cause for each in streak)
    if count >= limit:
        plan.move(parked, attempt.summary)
        return
    ended_at = attempt.ended_at or plan.now
    if cause in (Cause.DAY_BUDGET, Cause.MONTH_BUDGET):
        plan.update(not_before=renews_at("day" if cause is Cause.DAY_BUDGET else "month", ended_at))
        plan.move(Reason.BUDGET_RENEWAL, attempt.summary)
        return
    if cause in (Cause.PROVIDER, Cause.INFRASTRUCTURE):
        plan.update(not_before=ended_at + backoff_seconds(count, attempt.attempt_id, first=5))
    plan.move(Reason.RECOVERING, attempt.summary)
