"""Where live work stands, worked out afresh on each look, so an obstacle that goes is gone."""

from bot.domain import kinds
from bot.domain.inputs import Purpose
from bot.domain.lifecycles import Cause, Reason, WorkState
from bot.domain.policy.attempts import follow_attempts
from bot.domain.policy.branch import branch_is_as_expected
from bot.domain.policy.ci import drop_needless_repair
from bot.domain.policy.courtesy import may_go_ahead
from bot.domain.policy.follow_ups import verify_head
from bot.domain.policy.freezing import inputs_are_frozen
from bot.domain.policy.moving_base import conflict_is_gone
from bot.domain.policy.plan import Plan
from bot.domain.policy.publication import publish, publish_rejection
from bot.domain.policy.queueing import has_room_in_line, take_place_in_line
from bot.domain.policy.requests import report_being_stuck, requests_are_withdrawn, take_new_requests
from bot.domain.policy.reviewing import post_review, review_a_new_head, still_needs_review
from bot.domain.policy.rounds import end_with_pull_request
from bot.domain.policy.scene import Scene

_REOPENING_SECONDS = 10


def advance(plan: Plan, scene: Scene) -> None:
    if scene.kind == kinds.REVIEW:
        review_a_new_head(plan, scene)
    if not plan.is_live or _may_be_reopened(plan, scene):
        return
    end_with_pull_request(plan, scene)
    if not plan.is_live:
        return
    if not scene.issue.is_open:
        # Until the lag has passed, the pull request may yet show that its merge closed the issue.
        if plan.is_before(until := (scene.issue.closed_at or 0) + plan.rules.lag_seconds):
            plan.hold_back_the_agent(until)
        else:
            plan.defer_to_authority("issue_closed")
    elif scene.repository.is_archived:
        plan.defer_to_authority("repository_archived")
    elif _is_clear(plan, scene) and has_room_in_line(plan):
        take_new_requests(plan, scene)
        if inputs_are_frozen(plan, scene):
            _follow_the_input_state(plan, scene)
            take_place_in_line(plan, scene)


def _is_clear(plan: Plan, scene: Scene) -> bool:
    if scene.kind == kinds.REVIEW:
        return still_needs_review(plan, scene)
    return not scene.has_branch or (
        branch_is_as_expected(plan, scene) and may_go_ahead(plan, scene)
    )


def _may_be_reopened(plan: Plan, scene: Scene) -> bool:
    """People close a pull request and reopen it at once, to set CI off."""
    pull_request = scene.pull_request(plan.work.round)
    if pull_request is None or pull_request.state != "closed":
        return False
    until = (pull_request.closed_at or 0) + _REOPENING_SECONDS
    if not plan.is_before(until):
        return False
    plan.hold_back_the_agent(until)
    return True


def _follow_the_input_state(plan: Plan, scene: Scene) -> None:
    assert plan.manifest
    attempt, purpose = plan.attempt, plan.manifest.purpose
    if drop_needless_repair(plan, scene):
        return
    is_unchanged = attempt is not None and attempt.cause is Cause.NO_CHANGE
    if (
        (is_unchanged and purpose in (Purpose.REVIEW, Purpose.REFRESH))
        or requests_are_withdrawn(plan, scene)
        or conflict_is_gone(plan, scene)
    ):
        # The branch stands as it is, and needs evidence under an input state that is current.
        verify_head(plan, scene)
    elif not (last := follow_attempts(plan)):
        if plan.work.state is WorkState.BLOCKED:
            publish_rejection(plan, scene)
            report_being_stuck(plan, scene)
    elif scene.has_branch:
        publish(plan, scene, last)
    elif scene.kind == kinds.REVIEW:
        post_review(plan, scene, last)
    else:
        plan.move(Reason.DONE)
