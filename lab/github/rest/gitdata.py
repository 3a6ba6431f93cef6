"""Refs, commits, trees, blobs and comparisons."""

from lab.github.git import trees
from lab.github.git.merging import is_ancestor, merge_base
from lab.github.git.objects import peel
from lab.github.git.store import GitObject
from lab.github.messages import Answer, ApiError, Json, not_found
from lab.github.rest.call import Call
from lab.github.rest.contents import raw, wrapped_base64
from lab.github.rest.lookup import named_commit
from lab.github.rest.routing import Routes
from lab.github.rules.refs import move_ref_by_api
from lab.github.scene import Scene
from lab.github.views.commits import (
    commit_json,
    files_json,
    git_commit_json,
    quote_path,
    ref_json,
    tree_json,
)
from lab.github.views.common import node_id

routes = Routes()

_MOST_FILES = 300
_MOST_COMMITS = 250


# GitHub no longer documents the plural, but it answers, and clients still use it.
@routes.repository("GET", "/git/refs?/{ref*}", "contents")
def get_ref(call: Call, scene: Scene) -> Json:
    ref = f"refs/{call.parts['ref']}"
    if not scene.shows_ref(ref):
        raise not_found()
    return ref_json(scene, ref)


@routes.repository("GET", "/git/matching-refs(?:/|/{prefix*})?", "contents")
def list_matching_refs(call: Call, scene: Scene) -> list[Json]:
    prefix = f"refs/{call.parts['prefix']}"
    refs = (ref for ref in sorted(scene.git.refs) if ref.startswith(prefix))
    return [ref_json(scene, ref) for ref in refs if scene.shows_ref(ref)]


@routes.repository("POST", "/git/refs", "contents", role="write")
def create_ref(call: Call, scene: Scene) -> Answer:
    ref, sha = call.body.need("ref", str), call.body.need("sha", str)
    if ref in scene.git.refs:
        raise ApiError(422, "Reference already exists")
    move_ref_by_api(scene, ref, sha)
    return Answer(201, ref_json(scene, ref))


@routes.repository("PATCH", "/git/refs/{ref*}", "contents", role="write")
def update_ref(call: Call, scene: Scene) -> Json:
    ref, sha = _existing_ref(call, scene), call.body.need("sha", str)
    if peel(scene.git, sha) is None:
        raise ApiError(422, "Object does not exist")
    if not call.body.get("force", bool) and not is_ancestor(scene.git, scene.git.refs[ref], of=sha):
        raise ApiError(422, "Update is not a fast forward")
    move_ref_by_api(scene, ref, sha)
    return ref_json(scene, ref)


@routes.repository("DELETE", "/git/refs/{ref*}", "contents", role="write")
def delete_ref(call: Call, scene: Scene) -> None:
    move_ref_by_api(scene, _existing_ref(call, scene), None)


@routes.repository("GET", "/git/commits/{sha}", "contents")
def get_git_commit(call: Call, scene: Scene) -> Json:
    return git_commit_json(scene, _object(scene, call.parts["sha"], "commit").sha)


@routes.repository("GET", "/git/trees/{name*}", "contents")
def get_tree(call: Call, scene: Scene) -> Json:
    git, name = scene.git, call.parts["name"]
    sha = _object(scene, trees.tree_of(git, scene.resolve(name)) or name, "tree").sha
    # Any value at all turns recursion on, even "false".
    return tree_json(scene, sha, recursive="recursive" in call.query)


@routes.repository("GET", "/git/blobs/{sha}", "contents")
def get_blob(call: Call, scene: Scene) -> Answer | Json:
    blob = _object(scene, call.parts["sha"], "blob")
    if call.accepts("raw"):
        return raw(blob.data)
    return {
        "sha": blob.sha,
        "node_id": node_id("B", blob.sha),
        "url": f"{scene.api}/git/blobs/{blob.sha}",
        "size": len(blob.data),
        "encoding": "base64",
        "content": wrapped_base64(blob.data),
    }


@routes.repository("GET", "/commits", "contents")
def list_commits(call: Call, scene: Scene) -> list[Json]:
    tip = scene.resolve(call.query.get("sha", str) or "HEAD")
    if tip is None:
        raise not_found()
    return call.page(reversed(scene.git.commits(tip, [])), lambda sha: commit_json(scene, sha))


@routes.repository("GET", "/commits/{ref*}", "contents")
def get_commit(call: Call, scene: Scene) -> Json:
    sha = named_commit(scene, call.parts["ref"])
    files = files_json(scene, sha, trees.changes_in(scene.git, sha))
    stats = {name: sum(file[name] for file in files) for name in ("additions", "deletions")}
    stats["total"] = sum(stats.values())
    return commit_json(scene, sha) | {"stats": stats, "files": files[:_MOST_FILES]}


@routes.repository("GET", r"/compare/{base*}\.\.\.{head*}", "contents")
def compare(call: Call, scene: Scene) -> Json:
    git, names = scene.git, (call.parts["base"], call.parts["head"])
    owner = f"{scene.repository.owner.login}:"
    base, head = (scene.resolve(name.removeprefix(owner)) for name in names)
    if base is None or head is None:
        raise not_found()
    fork_point = merge_base(git, base, head)
    if fork_point is None:
        raise ApiError(404, f"No common ancestor between {names[0]} and {names[1]}.")
    ahead, behind = git.commits(head, [base]), git.commits(base, [head])
    status = ("diverged" if behind else "ahead") if ahead else ("behind" if behind else "identical")
    path = f"compare/{quote_path('...'.join(names))}"
    return {
        "url": f"{scene.api}/{path}",
        "html_url": f"{scene.web}/{path}",
        "permalink_url": f"{scene.web}/compare/{base}...{head}",
        "diff_url": f"{scene.web}/{path}.diff",
        "patch_url": f"{scene.web}/{path}.patch",
        "base_commit": commit_json(scene, base),
        "merge_base_commit": commit_json(scene, fork_point),
        "status": status,
        "ahead_by": len(ahead),
        "behind_by": len(behind),
        "total_commits": len(ahead),
        "commits": [commit_json(scene, sha) for sha in ahead[-_MOST_COMMITS:]],
        "files": files_json(scene, head, trees.diff_commits(git, fork_point, head))[:_MOST_FILES],
    }


def _existing_ref(call: Call, scene: Scene) -> str:
    ref = f"refs/{call.parts['ref']}"
    if ref not in scene.git.refs:
        raise ApiError(422, "Reference does not exist")
    return ref


def _object(scene: Scene, sha: str, kind: str) -> GitObject:
    found = scene.git.read(sha)
    if found is None or found.kind != kind:
        raise not_found()
    return found
