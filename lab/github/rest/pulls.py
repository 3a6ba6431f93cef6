"""Pull requests."""

from lab.github.messages import Answer, ApiError, Json, not_found, validation_failed
from lab.github.model import Repository
from lab.github.rest import lookup
from lab.github.rest.call import Call
from lab.github.rest.issues import apply_edits
from lab.github.rest.lookup import named_pull
from lab.github.rest.routing import Routes
from lab.github.rules import issues, merges, pulls
from lab.github.scene import Scene
from lab.github.views.commits import commit_json
from lab.github.views.issues import issue_page
from lab.github.views.pulls import listed_pull_json, pull_commits, pull_files_json, pull_json

routes = Routes()


@routes.repository("GET", "/pulls", "pull_requests")
def list_pulls(call: Call, scene: Scene) -> list[Json]:
    base = call.query.get("base", str)
    owner, qualified, head = (call.query.get("head", str) or "").partition(":")
    found = [
        pull
        for pull in lookup.in_state(call, scene.repository.pull_requests)
        # A `head` without "owner:" is ignored, so it matches everything.
        if (
            not qualified
            or (pull.head, pull.head_repository.owner.login.lower()) == (head, owner.lower())
        )
        and base in (None, pull.base)
        and scene.shows_issue(pull)
    ]
    direction = "desc" if call.query.get("sort", str) in (None, "created") else "asc"
    listed = lookup.ordered(call, found, direction)
    return call.page(listed, lambda pull: _versioned(call, listed_pull_json(scene, pull)))


@routes.repository("POST", "/pulls", "pull_requests")
def create_pull(call: Call, scene: Scene) -> Answer:
    body = call.body
    owner, _, head = body.need("head", str).rpartition(":")
    source = _source(scene, owner)
    base, draft = body.need("base", str), bool(body.get("draft", bool))
    if not all(
        call.caller.may(each, "contents", write=False, role="read")
        for each in (scene.repository, source)
    ):
        raise validation_failed("PullRequest", "custom", message="not all refs are readable")
    issue = issues.draft_issue(scene, body.get("title", str) or "", body.get("body", str))
    pull = pulls.open_pull_request(
        scene, issue, source, head, base, draft=draft, arrival=call.arrival
    )
    return Answer(201, _versioned(call, pull_json(scene, pull)))


@routes.repository("GET", "/pulls/{number#}", "pull_requests")
def get_pull(call: Call, scene: Scene) -> Json:
    pull = named_pull(call, scene)
    tested = merges.mergeability(scene, pull)
    return _versioned(call, pull_json(scene, pull) | tested)


@routes.repository("PATCH", "/pulls/{number#}", "pull_requests")
def update_pull(call: Call, scene: Scene) -> Json:
    """`draft` is ignored here: only GraphQL changes it."""
    pull = named_pull(call, scene)
    if base := call.body.get("base", str):
        lookup.require_access(call, scene, pull, "write")
        pulls.retarget(scene, pull, base)
    apply_edits(call, scene, pull)
    return _versioned(call, pull_json(scene, pull))


@routes.repository("GET", "/pulls/{number#}/files", "pull_requests")
def list_files(call: Call, scene: Scene) -> list[Json]:
    return call.page(pull_files_json(scene, named_pull(call, scene)), dict)


@routes.repository("GET", "/pulls/{number#}/commits", "pull_requests")
def list_commits(call: Call, scene: Scene) -> list[Json]:
    return call.page(
        pull_commits(scene, named_pull(call, scene)), lambda sha: commit_json(scene, sha)
    )


@routes.repository("GET", "/pulls/{number#}/merge", "pull_requests")
def is_merged(call: Call, scene: Scene) -> None:
    if named_pull(call, scene).merged_by is None:
        raise not_found()


@routes.repository("PUT", "/pulls/{number#}/merge", "contents", role="write")
def merge(call: Call, scene: Scene) -> Json:
    pull, body = named_pull(call, scene), call.body
    method = body.choice("merge_method", ("merge", "squash", "rebase")) or "merge"
    if body.get("sha", str) not in (None, pull.head_sha):
        raise ApiError(409, "Head branch was modified. Review and try the merge again.")
    title, message = body.get("commit_title", str), body.get("commit_message", str)
    sha = merges.merge(scene, pull, method, title, message)
    return {"sha": sha, "merged": True, "message": "Pull Request successfully merged"}


@routes.repository("PUT", "/pulls/{number#}/update-branch", "pull_requests")
def update_branch(call: Call, scene: Scene) -> Answer:
    pull = named_pull(call, scene)
    scene.at(pull.head_repository).require("contents", write=True, role="write")
    if call.body.get("expected_head_sha", str) not in (None, pull.head_sha):
        raise ApiError(422, "expected head sha didn't match current head ref.")
    merges.update_branch(scene, pull)
    return Answer(202, {"message": "Updating pull request branch.", "url": issue_page(scene, pull)})


def _source(scene: Scene, owner: str) -> Repository:
    """Where the head branch lives. Anyone may propose from a fork."""
    if owner.lower() in ("", scene.repository.owner.login.lower()):
        scene.require("pull_requests", write=True, role="write")
        return scene.repository
    if fork := scene.world.fork_of(scene.repository, owner):
        return fork
    raise validation_failed("PullRequest", "invalid", field="head")


def _versioned(call: Call, pull: Json) -> Json:
    if call.request.headers.get("x-github-api-version") == "2026-03-10":
        del pull["merge_commit_sha"]
    return pull
