"""Comments and their reactions."""

from collections.abc import Iterable

from lab.github.messages import Answer, Json, not_found
from lab.github.model import Comment, Reaction
from lab.github.rest import lookup
from lab.github.rest.call import Call
from lab.github.rest.lookup import ISSUES_OR_PULLS, named_issue
from lab.github.rest.routing import Routes
from lab.github.rules import comments
from lab.github.scene import Scene
from lab.github.views.issues import REACTIONS, comment_json, reaction_json

routes = Routes()

_COMMENT = "/issues/comments/{id#}"


@routes.repository("GET", "/issues/{number#}/comments", *ISSUES_OR_PULLS)
def list_issue_comments(call: Call, scene: Scene) -> list[Json]:
    return _page(call, scene, named_issue(call, scene, redirects=False).comments)


@routes.repository("GET", "/issues/comments", *ISSUES_OR_PULLS)
def list_repository_comments(call: Call, scene: Scene) -> list[Json]:
    found = [
        each for each in scene.repository.comments.values() if lookup.readable(scene, each.issue)
    ]
    # Without `sort`, GitHub ignores `direction`.
    return _page(call, scene, lookup.ordered(call, found, "asc") if "sort" in call.query else found)


@routes.repository("POST", "/issues/{number#}/comments", *ISSUES_OR_PULLS)
def create_comment(call: Call, scene: Scene) -> Answer:
    issue = named_issue(call, scene, redirects=False)
    return Answer(
        201, comment_json(scene, comments.create(scene, issue, call.body.need("body", str)))
    )


@routes.repository("GET", _COMMENT, *ISSUES_OR_PULLS)
def get_comment(call: Call, scene: Scene) -> Json:
    return comment_json(scene, _comment(call, scene))


@routes.repository("PATCH", _COMMENT, *ISSUES_OR_PULLS)
def update_comment(call: Call, scene: Scene) -> Json:
    comment = _changeable_comment(call, scene)
    comments.edit(scene, comment, call.body.need("body", str))
    return comment_json(scene, comment)


@routes.repository("DELETE", _COMMENT, *ISSUES_OR_PULLS)
def delete_comment(call: Call, scene: Scene) -> None:
    comments.delete(scene, _changeable_comment(call, scene))


@routes.repository("GET", _COMMENT + "/reactions", *ISSUES_OR_PULLS)
def list_reactions(call: Call, scene: Scene) -> list[Json]:
    wanted = call.query.choice("content", REACTIONS)
    found = [each for each in _comment(call, scene).reactions if wanted in (None, each.content)]
    return call.page(found, lambda each: reaction_json(scene, each))


@routes.repository("POST", _COMMENT + "/reactions", *ISSUES_OR_PULLS)
def react(call: Call, scene: Scene) -> Answer:
    comment, content = _comment(call, scene), call.body.need("content", str)
    call.body.choice("content", REACTIONS)
    for reaction in comment.reactions:
        if (reaction.author, reaction.content) == (scene.actor, content):
            return Answer(200, reaction_json(scene, reaction))
    comment.reactions.append(Reaction(call.world.new_id(), scene.actor, content, call.world.now()))
    return Answer(201, reaction_json(scene, comment.reactions[-1]))


def _comment(call: Call, scene: Scene) -> Comment:
    comment = scene.repository.comments.get(int(call.parts["id"]))
    if comment is None or comment.issue.fate or not scene.shows("comments", comment.id):
        raise not_found()
    lookup.require_access(call, scene, comment.issue)
    return comment


def _changeable_comment(call: Call, scene: Scene) -> Comment:
    """Anyone with write access may edit or delete anyone's comment."""
    comment = _comment(call, scene)
    if comment.author != scene.actor:
        lookup.require_access(call, scene, comment.issue, "write")
    return comment


def _page(call: Call, scene: Scene, found: Iterable[Comment]) -> list[Json]:
    shown = [each for each in lookup.updated_since(call, found) if scene.shows("comments", each.id)]
    return call.page(shown, lambda each: comment_json(scene, each))
