"""Reading and committing single files."""

import base64
import posixpath

from lab.github.git import trees
from lab.github.git.objects import (
    SUBMODULE,
    SYMLINK,
    Entry,
    Signature,
    read_data,
    read_tree,
    write_commit,
)
from lab.github.messages import Answer, ApiError, Json, invalid_request, not_found
from lab.github.model import HEADS
from lab.github.rest.call import Call
from lab.github.rest.routing import Routes
from lab.github.rules.merges import github_signature
from lab.github.rules.refs import move_ref_by_api
from lab.github.scene import Scene
from lab.github.views.commits import git_commit_json, quote_path

routes = Routes()

_LARGEST_INLINE_BYTES = 1024 * 1024
_MOST_ENTRIES = 1000


def raw(data: bytes) -> Answer:
    return Answer(200, data, {"content-type": "application/vnd.github.raw"})


def wrapped_base64(data: bytes) -> str:
    """GitHub breaks the lines, which a strict decoder refuses."""
    text = base64.b64encode(data).decode()
    return "".join(f"{text[at : at + 60]}\n" for at in range(0, len(text), 60))


@routes.repository("GET", "/contents(?:/|/{path*})?", "contents")
def get_contents(call: Call, scene: Scene) -> Answer | Json | list[Json]:
    ref = call.query.get("ref", str) or scene.repository.default_branch
    commit, path = scene.resolve(ref), call.parts["path"].strip("/")
    if commit is None:
        raise ApiError(404, f"No commit found for the ref {ref}")
    tree = trees.tree_of(scene.git, commit)
    entry = trees.find(scene.git, tree, path)
    if entry is None:
        raise not_found()
    if entry.kind == "tree":
        children = list(read_tree(scene.git, entry.sha).items())[:_MOST_ENTRIES]
        return [
            _entry_json(scene, ref, posixpath.join(path, name), each) for name, each in children
        ]
    if entry.mode == SUBMODULE:
        return _entry_json(scene, ref, path, entry) | {
            "type": "submodule",
            "submodule_git_url": scene.web,
        }
    if entry.mode == SYMLINK:
        # A link to an ordinary file in the repository reads as that file.
        target = read_data(scene.git, entry.sha).decode(errors="surrogateescape")
        target_path = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
        linked = None if target.startswith("/") else trees.find(scene.git, tree, target_path)
        if linked is None or linked.kind != "blob" or linked.mode == SYMLINK:
            return _entry_json(scene, ref, path, entry) | {"target": target}
        entry = linked
    data = read_data(scene.git, entry.sha)
    if call.accepts("raw"):
        return raw(data)
    if len(data) > _LARGEST_INLINE_BYTES:
        return _entry_json(scene, ref, path, entry) | {"encoding": "none", "content": ""}
    content = {"encoding": "base64", "content": wrapped_base64(data)}
    return _entry_json(scene, ref, path, entry) | content


@routes.repository("PUT", "/contents/{path*}", "contents", role="write")
def put_file(call: Call, scene: Scene) -> Answer:
    try:
        data = base64.b64decode("".join(call.body.need("content", str).split()), validate=True)
    except ValueError:
        raise ApiError(422, "content is not valid Base64") from None
    return _commit(call, scene, data)


@routes.repository("DELETE", "/contents/{path*}", "contents", role="write")
def delete_file(call: Call, scene: Scene) -> Answer:
    return _commit(call, scene, None)


def _commit(call: Call, scene: Scene, data: bytes | None) -> Answer:
    git, path, message = scene.git, call.parts["path"], call.body.need("message", str)
    if {"", ".", "..", ".git"} & set(path.split("/")) or "\0" in path:
        raise ApiError(422, "path contains a malformed path component")
    branch = call.body.get("branch", str) or scene.repository.default_branch
    parent = scene.repository.tip(branch)
    if parent is None and git.refs:
        raise ApiError(404, f"Branch {branch} not found")
    tree = trees.tree_of(git, parent)
    existing = trees.find(git, tree, path)
    if existing is None and data is None:
        raise not_found()
    if existing and existing.kind == "tree":
        raise invalid_request(f"{path} is a directory.")
    if existing and call.body.need("sha", str) != existing.sha:
        raise ApiError(409, f"{path} does not match {call.body.values['sha']}")
    committer = given_signature(call, "committer")
    author = given_signature(call, "author") or committer or scene.signature
    tree = trees.put_files(git, tree, {path: data})
    parents = [parent] if parent else []
    commit = write_commit(git, tree, parents, message, author, committer or github_signature(scene))
    move_ref_by_api(scene, HEADS + branch, commit, refused=409)
    entry = trees.find(git, tree, path)
    content = _entry_json(scene, branch, path, entry) if entry else None
    return Answer(
        200 if existing else 201, {"content": content, "commit": git_commit_json(scene, commit)}
    )


def given_signature(call: Call, field: str) -> Signature | None:
    given = call.body.inner(field)
    if not given.values:
        return None
    name, email = given.need("name", str), given.need("email", str)
    if set("<>\n\0") & set(name + email):
        raise invalid_request(f"The {field} is not valid.")
    return Signature(name, email, int(given.time("date") or call.world.now()))


def _entry_json(scene: Scene, ref: str, path: str, entry: Entry) -> Json:
    quoted, at, is_blob = quote_path(path), quote_path(ref), entry.kind == "blob"
    links = {
        "self": f"{scene.api}/contents/{quoted}?ref={at}",
        "git": f"{scene.api}/git/{entry.kind}s/{entry.sha}",
        "html": f"{scene.web}/{'blob' if is_blob else 'tree'}/{at}/{quoted}",
    }
    return {
        "type": "dir" if entry.kind == "tree" else "symlink" if entry.mode == SYMLINK else "file",
        "name": posixpath.basename(path),
        "path": path,
        "sha": entry.sha,
        "size": len(read_data(scene.git, entry.sha)) if is_blob else 0,
        "url": links["self"],
        "git_url": links["git"],
        "html_url": links["html"],
        "download_url": f"{scene.web}/raw/{at}/{quoted}" if is_blob else None,
        "_links": links,
    }
