"""The GraphQL API. Resolvers are dicts, in which a field with arguments is a function."""

from functools import cache, lru_cache, partial
from importlib.resources import files
from typing import Any

from graphql import (
    DocumentNode,
    GraphQLError,
    GraphQLSchema,
    build_schema,
    execute_sync,
    parse,
    validate,
)

from lab.github.auth import NOT_FOR_INTEGRATIONS
from lab.github.messages import Answer, ApiError, Json
from lab.github.model import Account, Issue, PullRequest, Repository, Revision
from lab.github.rest.call import Call
from lab.github.rest.lookup import readable
from lab.github.rest.routing import ARCHIVED
from lab.github.rules import pulls
from lab.github.rules.references import prose, referenced
from lab.github.scene import Scene
from lab.github.views.accounts import account_node_id
from lab.github.views.common import node_id, timestamp
from lab.github.views.issues import issue_node_id, issue_page

_LARGEST_PAGE = 100


class _Problem(Exception):
    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class _BadPaging(_Problem):
    """Spoils the whole query, not only its field."""


@cache
def schema() -> GraphQLSchema:
    return build_schema((files("lab.github") / "schema.graphql").read_text())


def serve(call: Call) -> Answer:
    """Past authentication, every failure is a 200 with `errors`."""
    if call.caller.account is None or call.caller.by_jwt:
        raise ApiError(401, "This endpoint requires you to be authenticated.")
    document, errors = _prepare(call.body.get("query", str) or "")
    if document is None:
        return Answer(200, {"errors": [error.formatted for error in errors]})
    root = {
        "node": lambda _, id: _node(call, id),
        "repository": lambda _, owner, name: _named_repository(call, f"{owner}/{name}"),
        "convertPullRequestToDraft": lambda _, input: _set_draft(call, input, draft=True),
        "markPullRequestReadyForReview": lambda _, input: _set_draft(call, input, draft=False),
    }
    result = execute_sync(
        schema(),
        document,
        root,
        variable_values=call.body.get("variables", dict),
        operation_name=call.body.get("operationName", str),
    )
    spoiled = any(isinstance(error.original_error, _BadPaging) for error in result.errors or ())
    content: Json = {} if result.data is None or spoiled else {"data": result.data}
    if result.errors:
        content["errors"] = [_error_json(error) for error in result.errors]
    return Answer(200, content)


@lru_cache(maxsize=64)
def _prepare(query: str) -> tuple[DocumentNode | None, list[GraphQLError]]:
    try:
        document = parse(query)
    except GraphQLError as error:
        return None, [error]
    errors = validate(schema(), document)
    return None if errors else document, errors


def _error_json(error: GraphQLError) -> Json:
    cause = error.original_error
    return {**({"type": cause.kind} if isinstance(cause, _Problem) else {}), **error.formatted}


def _scenes(call: Call) -> list[Scene]:
    visible = filter(call.caller.sees, call.world.repositories.values())
    return [Scene(call.world, call.urls, repository, call.caller) for repository in visible]


def _find_issue(call: Call, wanted: str) -> tuple[Scene, Issue]:
    for scene in _scenes(call):
        for issue in scene.repository.issues.values():
            if issue_node_id(issue) == wanted and scene.shows_issue(issue):
                return scene, issue
    raise _Problem("NOT_FOUND", f"Could not resolve to a node with the global id of '{wanted}'")


def _node(call: Call, wanted: str) -> Json:
    for scene in _scenes(call):
        if _repository_node_id(scene.repository) == wanted:
            return _repository(scene)
    return _issue(*_find_issue(call, wanted))


def _named_repository(call: Call, name: str) -> Json:
    for scene in _scenes(call):
        if scene.repository is call.world.find_repository(name):
            return _repository(scene)
    raise _Problem("NOT_FOUND", f"Could not resolve to a Repository with the name '{name}'.")


def _repository_node_id(repository: Repository) -> str:
    return node_id("R", repository.id)


def _repository(scene: Scene) -> Json:
    def numbered(kind: type[Issue], _: Any, number: int) -> Json:
        issue = scene.repository.issues.get(number)
        if issue is None or type(issue) is not kind or not scene.shows_issue(issue):
            name = "an Issue" if kind is Issue else "a PullRequest"
            raise _Problem("NOT_FOUND", f"Could not resolve to {name} with the number of {number}.")
        return _issue(scene, issue)

    return {
        "__typename": "Repository",
        "id": _repository_node_id(scene.repository),
        "databaseId": scene.repository.id,
        "nameWithOwner": scene.repository.full_name,
        "issue": partial(numbered, Issue),
        "pullRequest": partial(numbered, PullRequest),
    }


def _issue(scene: Scene, issue: Issue) -> Json:
    if not readable(scene, issue):
        raise _Problem("FORBIDDEN", NOT_FOR_INTEGRATIONS)
    last = issue.revisions[-1] if issue.revisions else None
    fields = {
        "__typename": "Issue",
        "id": issue_node_id(issue),
        "fullDatabaseId": str(issue.id),
        "number": issue.number,
        "url": issue_page(scene, issue),
        "title": issue.title,
        "body": issue.body or "",
        "state": issue.state.upper(),
        "author": _actor(issue.author),
        "createdAt": timestamp(issue.created_at),
        "updatedAt": timestamp(issue.updated_at),
        "editor": _actor(last.editor if last else None),
        "lastEditedAt": timestamp(last.edited_at if last else None),
        "includesCreatedEdit": last is not None,
        "repository": lambda _: _repository(scene),
        "closedByPullRequestsReferences": lambda _, includeClosedPrs, **page: _connection(
            _closing_pulls(scene, issue, abandoned_too=includeClosedPrs), **page
        ),
        "userContentEdits": lambda _, **page: _connection(
            [_revision(scene, revision) for revision in reversed(issue.revisions)], **page
        ),
    }
    if isinstance(issue, PullRequest):
        fields |= {
            "__typename": "PullRequest",
            "fullDatabaseId": str(issue.pull_id),
            "state": "MERGED" if issue.merged_by else fields["state"],
            "isCrossRepository": issue.is_from_fork,
            "isDraft": issue.draft,
            "baseRefName": issue.base,
            "headRefName": issue.head,
            "headRefOid": scene.head_of(issue),
        }
    return fields


def _closing_pulls(scene: Scene, issue: Issue, *, abandoned_too: bool) -> list[Json]:
    """From any repository that the caller sees. Merged ones are always listed."""
    visible = filter(scene.caller.sees, scene.world.repositories.values())
    return [
        _issue(there, pull)
        for there in map(scene.at, visible)
        for pull in there.repository.pull_requests
        if (abandoned_too or pull.state == "open" or pull.merged_by)
        and pull.base == there.repository.default_branch
        and readable(there, pull)
        and issue in referenced(there, prose(pull.body), closing=True)
    ]


def _actor(account: Account | None) -> Json | None:
    if account is None:
        return None
    return {
        "__typename": account.type,
        "id": account_node_id(account),
        "databaseId": account.id,
        "login": account.login.removesuffix("[bot]"),  # Unlike in REST.
    }


def _revision(scene: Scene, revision: Revision) -> Json:
    deleted = revision.deleted_at is not None
    return {
        "id": node_id("UCE", revision.id),
        "editedAt": timestamp(revision.edited_at),
        "editor": _actor(revision.editor),
        "deletedAt": timestamp(revision.deleted_at),
        "deletedBy": _actor(revision.deleted_by),
        # Despite its name, this is the whole text as that edit left it.
        "diff": scene.world.behaviours.deleted_revision_diff if deleted else revision.body,
    }


def _connection(
    nodes: list[Json],
    first: int | None = None,
    last: int | None = None,
    after: str | None = None,
    before: str | None = None,
) -> Json:
    size = last if first is None else first
    if size is None:
        message = "You must provide a `first` or `last` value to properly paginate the connection."
        raise _BadPaging("MISSING_PAGINATION_BOUNDARIES", message)
    if not 0 <= size <= _LARGEST_PAGE:
        message = f"Requesting {size} records on the connection exceeds the limit of 100 records."
        raise _BadPaging("EXCESSIVE_PAGINATION", message)
    cursors = [node["id"] for node in nodes]
    for cursor in {after, before} - {None, *cursors}:
        raise _Problem(
            "INVALID_CURSOR_ARGUMENTS", f"`{cursor}` does not appear to be a valid cursor."
        )
    start = cursors.index(after) + 1 if after else 0
    end = cursors.index(before) if before else len(nodes)
    start, end = (max(start, end - size), end) if first is None else (start, min(end, start + size))
    page = nodes[start:end]
    return {
        "totalCount": len(nodes),
        "nodes": page,
        "edges": [{"cursor": node["id"], "node": node} for node in page],
        "pageInfo": {
            "hasPreviousPage": start > 0,
            "hasNextPage": end < len(nodes),
            "startCursor": page[0]["id"] if page else None,
            "endCursor": page[-1]["id"] if page else None,
        },
    }


def _set_draft(call: Call, given: Json, *, draft: bool) -> Json:
    scene, pull = _find_issue(call, given["pullRequestId"])
    if not isinstance(pull, PullRequest):
        raise _Problem("NOT_FOUND", "Could not resolve to PullRequest node with the global id.")
    # Reportedly this takes Contents write as well.
    if not (scene.may("pull_requests", "write") and scene.may("contents", "write")):
        denial = f"{scene.actor.login} does not have the correct permissions."
        raise _Problem("FORBIDDEN", NOT_FOR_INTEGRATIONS if call.caller.app else denial)
    if scene.repository.archived:
        raise _Problem("FORBIDDEN", ARCHIVED)
    if pull.state == "closed":
        raise _Problem("UNPROCESSABLE", "Pull request is closed.")
    if draft and not call.world.behaviours.drafts_are_supported:
        raise _Problem("UNPROCESSABLE", pulls.NO_DRAFTS)
    pulls.set_draft(scene, pull, draft=draft)
    return {"clientMutationId": given.get("clientMutationId"), "pullRequest": _issue(scene, pull)}
