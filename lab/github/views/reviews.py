"""Reviews and their inline comments."""

from lab.github.diff_lines import follow
from lab.github.messages import Json
from lab.github.model import Account, PullRequest, Review, ReviewComment
from lab.github.scene import Scene
from lab.github.views.accounts import user_json
from lab.github.views.common import node_id, timestamp
from lab.github.views.issues import association, issue_page, reaction_counts


def review_json(scene: Scene, pull: PullRequest, review: Review) -> Json:
    submitted = {"submitted_at": timestamp(review.submitted_at)} if review.submitted_at else {}
    return {
        **_shared_json(scene, pull, review.author, f"pullrequestreview-{review.id}"),
        **submitted,
        "id": review.id,
        "node_id": node_id("PRR", review.id),
        "body": review.body,
        "state": review.state,
        "commit_id": review.commit,
    }


def review_comment_json(scene: Scene, pull: PullRequest, comment: ReviewComment) -> Json:
    url, original = f"{scene.api}/pulls/comments/{comment.id}", comment.place
    shared = _shared_json(scene, pull, comment.review.author, f"discussion_r{comment.id}")
    current = follow(scene.git, original, scene.head_of(pull))
    start, span = original.start_line, original.line - (original.start_line or 0)
    return {
        **shared,
        **({"in_reply_to_id": comment.reply_to} if comment.reply_to else {}),
        "_links": shared["_links"] | {"self": {"href": url}},
        "id": comment.id,
        "node_id": node_id("PRRC", comment.id),
        "url": url,
        "pull_request_review_id": comment.review.id,
        "body": comment.body,
        "path": original.path,
        "diff_hunk": original.hunk,
        "subject_type": "line",
        "side": original.side,
        "start_side": original.side if start else None,
        "commit_id": (current or original).commit,
        "line": current.line if current else None,
        "start_line": current.line - span if current and start else None,
        "position": current.position if current else None,
        "original_commit_id": original.commit,
        "original_line": original.line,
        "original_start_line": start,
        "original_position": original.position,
        "reactions": reaction_counts(url, []),
        "created_at": timestamp(comment.created_at),
        "updated_at": timestamp(comment.updated_at),
    }


def _shared_json(scene: Scene, pull: PullRequest, author: Account, anchor: str) -> Json:
    page, pull_url = f"{issue_page(scene, pull)}#{anchor}", f"{scene.api}/pulls/{pull.number}"
    return {
        "user": user_json(scene.urls, author),
        "author_association": association(scene, author),
        "html_url": page,
        "pull_request_url": pull_url,
        "_links": {"html": {"href": page}, "pull_request": {"href": pull_url}},
    }
