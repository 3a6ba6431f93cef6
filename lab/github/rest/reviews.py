"""Reviews and their inline comments."""

from dataclasses import replace

from lab.github.diff_lines import places
from lab.github.messages import Answer, Json, not_found
from lab.github.model import PullRequest, Review, ReviewComment
from lab.github.rest import lookup
from lab.github.rest.call import Call
from lab.github.rest.fields import Fields
from lab.github.rest.lookup import named_pull
from lab.github.rest.routing import Routes
from lab.github.rules import reviews
from lab.github.rules.reviews import Remark, unprocessable
from lab.github.scene import Scene
from lab.github.views.pulls import pull_files_json
from lab.github.views.reviews import review_comment_json, review_json

routes = Routes()

_REVIEWS = "/pulls/{number#}/reviews"
_COMMENTS = "/pulls/{number#}/comments"
_COMMENT = "/pulls/comments/{id#}"


@routes.repository("GET", _REVIEWS, "pull_requests")
def list_reviews(call: Call, scene: Scene) -> list[Json]:
    pull = named_pull(call, scene)
    shown = [review for review in pull.reviews if _shows(scene, review)]
    return call.page(shown, lambda review: review_json(scene, pull, review))


@routes.repository("POST", _REVIEWS, "pull_requests")
def create_review(call: Call, scene: Scene) -> Json:
    pull, body = named_pull(call, scene), call.body
    commit, event = _commit(scene, pull, body), body.choice("event", reviews.STATES)
    remarks = [_remark(scene, pull, commit, each) for each in body.inner_each("comments")]
    review = reviews.create(scene, pull, commit, event, body.get("body", str) or "", remarks)
    return review_json(scene, pull, review)


@routes.repository("GET", _REVIEWS + "/{id#}", "pull_requests")
def get_review(call: Call, scene: Scene) -> Json:
    return review_json(scene, *_review(call, scene))


@routes.repository("POST", _REVIEWS + "/{id#}/events", "pull_requests")
def submit_review(call: Call, scene: Scene) -> Json:
    pull, review = _review(call, scene)
    call.body.choice("event", reviews.STATES)
    body = call.body.get("body", str) or review.body
    reviews.submit(scene, pull, review, call.body.need("event", str), body)
    return review_json(scene, pull, review)


@routes.repository("DELETE", _REVIEWS + "/{id#}", "pull_requests")
def delete_pending_review(call: Call, scene: Scene) -> Json:
    pull, review = _review(call, scene)
    if review.state != "PENDING":
        raise reviews.unprocessable("Can not delete a non-pending pull request review")
    pull.reviews.remove(review)
    return review_json(scene, pull, review)


@routes.repository("PUT", _REVIEWS + "/{id#}/dismissals", "pull_requests", role="write")
def dismiss_review(call: Call, scene: Scene) -> Json:
    pull, review = _review(call, scene)
    reviews.dismiss(scene, pull, review, call.body.need("message", str))
    return review_json(scene, pull, review)


@routes.repository("GET", _REVIEWS + "/{id#}/comments", "pull_requests")
def list_comments_of_review(call: Call, scene: Scene) -> list[Json]:
    """This older endpoint gives positions in the diff, and no line numbers."""
    pull, review = _review(call, scene)
    page = call.page(review.comments, lambda each: review_comment_json(scene, pull, each))
    return [{k: v for k, v in each.items() if not k.endswith(("line", "side"))} for each in page]


@routes.repository("GET", _COMMENTS, "pull_requests")
def list_comments(call: Call, scene: Scene) -> list[Json]:
    pull = named_pull(call, scene)
    shown = [each for each in pull.review_comments if scene.shows("reviews", each.review.id)]
    found = lookup.updated_since(call, shown)
    listed = lookup.ordered(call, found, "asc") if "sort" in call.query else found
    return call.page(listed, lambda each: review_comment_json(scene, pull, each))


@routes.repository("POST", _COMMENTS, "pull_requests")
def create_comment(call: Call, scene: Scene) -> Answer:
    pull, body = named_pull(call, scene), call.body
    if parent := body.get("in_reply_to", int):
        return _reply(call, scene, parent)
    body.need("commit_id", str)
    return _comment_alone(scene, pull, _remark(scene, pull, _commit(scene, pull, body), body))


@routes.repository("POST", _COMMENTS + "/{id#}/replies", "pull_requests")
def create_reply(call: Call, scene: Scene) -> Answer:
    return _reply(call, scene, int(call.parts["id"]))


@routes.repository("GET", _COMMENT, "pull_requests")
def get_comment(call: Call, scene: Scene) -> Json:
    return review_comment_json(scene, *_comment(scene, int(call.parts["id"])))


@routes.repository("PATCH", _COMMENT, "pull_requests")
def update_comment(call: Call, scene: Scene) -> Json:
    pull, comment = _changeable_comment(call, scene)
    reviews.edit_comment(scene, pull, comment, call.body.need("body", str))
    return review_comment_json(scene, pull, comment)


@routes.repository("DELETE", _COMMENT, "pull_requests")
def delete_comment(call: Call, scene: Scene) -> None:
    reviews.delete_comment(scene, *_changeable_comment(call, scene))


def _reply(call: Call, scene: Scene, parent_id: int) -> Answer:
    pull, parent = _comment(scene, parent_id)
    if pull is not named_pull(call, scene):
        raise not_found()
    remark = Remark(parent.place, call.body.need("body", str), parent.reply_to or parent.id)
    return _comment_alone(scene, pull, remark)


def _comment_alone(scene: Scene, pull: PullRequest, remark: Remark) -> Answer:
    review = reviews.create(scene, pull, pull.head_sha, "COMMENT", "", [remark])
    return Answer(201, review_comment_json(scene, pull, review.comments[0]))


def _commit(scene: Scene, pull: PullRequest, body: Fields) -> str:
    commit = body.get("commit_id", str) or pull.head_sha
    if scene.resolve(commit) != commit:
        raise unprocessable("The commitOID is not part of the pull request")
    return commit


def _remark(scene: Scene, pull: PullRequest, commit: str, given: Fields) -> Remark:
    path, text = given.need("path", str), given.need("body", str)
    files = {file["filename"]: file for file in pull_files_json(scene, pull, commit)}
    if path not in files:
        raise unprocessable("Path could not be resolved")
    side, start = given.choice("side", ("LEFT", "RIGHT")) or "RIGHT", given.get("start_line", int)
    shown = list(places(commit, path, files[path].get("patch", "")))
    if "position" in given:
        found = [place for place in shown if place.position == given.get("position", int)]
    else:
        by_line = {place.line: place for place in shown if place.side == side}
        line = given.get("line", int) or 0
        spans_one_hunk = start is None or (
            0 < line - start < len(by_line) and all(n in by_line for n in range(start, line))
        )
        found = [by_line[line]] if line in by_line and spans_one_hunk else []
    if not found:
        raise unprocessable("Line could not be resolved")
    return Remark(replace(found[0], start_line=start), text)


def _shows(scene: Scene, review: Review) -> bool:
    is_anothers_draft = review.state == "PENDING" and review.author != scene.caller.account
    return not is_anothers_draft and scene.shows("reviews", review.id)


def _review(call: Call, scene: Scene) -> tuple[PullRequest, Review]:
    pull = named_pull(call, scene)
    for review in pull.reviews:
        if review.id == int(call.parts["id"]) and _shows(scene, review):
            return pull, review
    raise not_found()


def _comment(scene: Scene, comment_id: int) -> tuple[PullRequest, ReviewComment]:
    for pull in scene.repository.pull_requests:
        for comment in pull.review_comments:
            if comment.id == comment_id and _shows(scene, comment.review):
                return pull, comment
    raise not_found()


def _changeable_comment(call: Call, scene: Scene) -> tuple[PullRequest, ReviewComment]:
    pull, comment = _comment(scene, int(call.parts["id"]))
    if comment.review.author != scene.actor:
        lookup.require_access(call, scene, pull, "write")
    return pull, comment
