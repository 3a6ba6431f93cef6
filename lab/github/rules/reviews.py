"""Reviews of pull requests. Every inline comment belongs to one, even a lone reply."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from lab.github.messages import ApiError, Json, validation_failed
from lab.github.model import Place, PullRequest, Review, ReviewComment
from lab.github.rules import issues
from lab.github.rules.announce import announce
from lab.github.scene import Scene
from lab.github.views.pulls import listed_pull_json
from lab.github.views.reviews import review_comment_json, review_json

STATES = {"APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED"}
_OWN_PULL_REQUEST = {"APPROVE": "approve", "REQUEST_CHANGES": "request changes on"}


class Remark(NamedTuple):
    """An inline comment that is yet to be made."""

    place: Place
    body: str
    reply_to: int | None = None


def unprocessable(reason: str) -> ApiError:
    """Unlike elsewhere, these errors are plain strings."""
    return ApiError(422, "Unprocessable Entity", errors=[reason])


def create(
    scene: Scene,
    pull: PullRequest,
    commit: str,
    event: str | None,
    body: str,
    remarks: Sequence[Remark],
) -> Review:
    """Without an `event` it is pending, and only its author sees it."""
    world = scene.world
    if any(each.state == "PENDING" and each.author == scene.actor for each in pull.reviews):
        raise unprocessable("User can only have one pending review per pull request")
    review = Review(world.new_id(), scene.actor, commit, body)
    for place, text, reply_to in remarks:
        _check_comment(scene, text)
        now = world.now()
        review.comments.append(
            ReviewComment(world.new_id(), review, place, text, reply_to, now, now)
        )
    _check(scene, pull, review, event, body)
    pull.reviews.append(review)
    if event:
        submit(scene, pull, review, event, body)
    return review


def submit(scene: Scene, pull: PullRequest, review: Review, event: str, body: str) -> None:
    if review.state != "PENDING":
        raise unprocessable("Could not submit a review that is not pending")
    _check(scene, pull, review, event, body)
    review.state, review.body, review.submitted_at = STATES[event], body, scene.world.now()
    scene.world.faults.lag.begin("reviews", review.id)
    _announce_review(scene, pull, review, "submitted")
    for comment in review.comments:
        _announce_comment(scene, pull, comment, "created")
    issues.cross_reference(scene, pull, "\n\n".join([body, *(c.body for c in review.comments)]))


def dismiss(scene: Scene, pull: PullRequest, review: Review, message: str) -> None:
    state = review.state.lower()
    if state not in ("approved", "changes_requested"):
        reason = f"Can not dismiss a {state} pull request review"
        raise ApiError(422, "Validation Failed", errors=[reason])
    review.state = "DISMISSED"
    dismissed = {"review_id": review.id, "state": state, "dismissal_message": message}
    issues.record(scene, pull, "review_dismissed", dismissed_review=dismissed)
    _announce_review(scene, pull, review, "dismissed")


def edit_comment(scene: Scene, pull: PullRequest, comment: ReviewComment, body: str) -> None:
    _check_comment(scene, body)
    changes = {"body": {"from": comment.body}}
    comment.body, comment.updated_at = body, scene.world.now()
    _announce_comment(scene, pull, comment, "edited", changes=changes)


def delete_comment(scene: Scene, pull: PullRequest, comment: ReviewComment) -> None:
    """The oldest reply takes over the thread, and a review left with nothing to say goes too."""
    review = comment.review
    review.comments.remove(comment)
    replies = [each for each in pull.review_comments if each.reply_to == comment.id]
    for reply in replies:
        reply.reply_to = None if reply is replies[0] else replies[0].id
    if review.state == "COMMENTED" and not review.body and not review.comments:
        pull.reviews.remove(review)
    _announce_comment(scene, pull, comment, "deleted")


def _check(scene: Scene, pull: PullRequest, review: Review, event: str | None, body: str) -> None:
    issues.check_body(scene, "PullRequestReview", body)
    if pull.locked and not scene.repository.grants(scene.actor, "write"):
        raise unprocessable("lock prevents review")
    if event in _OWN_PULL_REQUEST and scene.actor == pull.author:
        raise unprocessable(f"Review Can not {_OWN_PULL_REQUEST[event]} your own pull request")
    if event in ("REQUEST_CHANGES", "COMMENT") and not body.strip() and not review.comments:
        raise unprocessable("You need to leave a comment indicating the requested changes.")


def _check_comment(scene: Scene, body: str) -> None:
    if not body.strip():
        raise validation_failed("PullRequestReviewComment", "missing_field", field="body")
    issues.check_body(scene, "PullRequestReviewComment", body)


def _announce_review(scene: Scene, pull: PullRequest, review: Review, action: str) -> None:
    def describe(truth: Scene) -> Json:
        unlike_rest = {"state": review.state.lower(), "body": review.body or None}
        described = review_json(truth, pull, review) | unlike_rest
        return {
            "action": action,
            "review": described,
            "pull_request": listed_pull_json(truth, pull),
        }

    pull.updated_at = scene.world.now()
    announce(scene, "pull_request_review", describe)


def _announce_comment(
    scene: Scene, pull: PullRequest, comment: ReviewComment, action: str, **extra: Any
) -> None:
    def describe(truth: Scene) -> Json:
        described, listed = review_comment_json(truth, pull, comment), listed_pull_json(truth, pull)
        return {"action": action, "comment": described, "pull_request": listed, **extra}

    if comment.review.state != "PENDING":
        announce(scene, "pull_request_review_comment", describe)
