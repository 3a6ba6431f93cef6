"""Creating blobs, trees and commits. None of them moves a ref or sends a webhook."""

import base64

from lab.github.git import trees
from lab.github.git.objects import (
    DIRECTORY,
    FILE,
    FULL_SHA,
    SUBMODULE,
    SYMLINK,
    Entry,
    commit_text,
    peel,
)
from lab.github.git.signing import signature_of, write_signed
from lab.github.messages import Answer, ApiError, invalid_request
from lab.github.rest.call import Call
from lab.github.rest.contents import given_signature
from lab.github.rest.fields import Fields
from lab.github.rest.routing import Routes
from lab.github.rules.merges import github_signature
from lab.github.scene import Scene
from lab.github.views.commits import git_commit_json, tree_json

routes = Routes()

_MODES = (FILE, "100755", DIRECTORY.zfill(6), SUBMODULE, SYMLINK)


@routes.repository("POST", "/git/blobs", "contents", role="write")
def create_blob(call: Call, scene: Scene) -> Answer:
    _require_history(scene)
    data = call.body.need("content", str).encode()
    if call.body.choice("encoding", ("utf-8", "base64")) == "base64":
        try:
            data = base64.b64decode(b"".join(data.split()), validate=True)
        except ValueError:
            raise ApiError(422, "content is not valid Base64") from None
    sha = scene.git.write("blob", data)
    return Answer(201, {"sha": sha, "url": f"{scene.api}/git/blobs/{sha}"})


@routes.repository("POST", "/git/trees", "contents", role="write")
def create_tree(call: Call, scene: Scene) -> Answer:
    _require_history(scene)
    git, base = scene.git, call.body.get("base_tree", str)
    if base is not None:
        base = trees.tree_of(git, peel(git, base)) or base
        _require(scene, base, "tree", "base_tree is not a valid tree oid")
    edits = dict(_edit(scene, base, each) for each in call.body.inner_each("tree"))
    if not edits:
        raise ApiError(422, "Invalid tree info")
    return Answer(201, tree_json(scene, trees.edit(git, base, edits)))


@routes.repository("POST", "/git/commits", "contents", role="write")
def create_commit(call: Call, scene: Scene) -> Answer:
    _require_history(scene)
    body, behaviours = call.body, scene.world.behaviours
    message, tree = body.need("message", str), body.need("tree", str)
    _require(scene, tree, "tree", "Tree SHA does not exist")
    parents = body.each("parents", str)
    for parent in parents:
        _require(scene, parent, "commit", "Parent SHA does not exist or is not a commit object")
    is_plain = not any(name in body for name in ("author", "committer", "signature"))
    signs = is_plain and scene.caller.app is not None and behaviours.signs_commits
    author = given_signature(call, "author") or scene.signature
    committer = github_signature(scene) if signs else given_signature(call, "committer") or author
    payload = commit_text(tree, parents, message, author, committer)
    signature = body.get("signature", str)
    if signs:
        signature = signature_of(payload) + "\n" * behaviours.signature_ends_in_empty_line
    if signature:
        sha = write_signed(scene.git, payload, signature)
    else:
        sha = scene.git.write("commit", payload.encode())
    return Answer(201, git_commit_json(scene, sha))


def _edit(scene: Scene, base: str | None, given: Fields) -> tuple[str, Entry | None]:
    path, mode = given.need("path", str), given.choice("mode", _MODES)
    if {"", ".", "..", ".git"} & set(path.split("/")) or "\0" in path:
        raise ApiError(422, "tree.path contains a malformed path component")
    if mode is None:
        raise ApiError(422, "Must supply a valid tree.mode")
    if ("sha" in given) == ("content" in given):
        raise ApiError(
            422,
            "Must supply either tree.sha or tree.content. "
            "Request will be rejected if both are present.",
        )
    if "content" in given:
        sha: str | None = scene.git.write("blob", given.need("content", str).encode())
    else:
        sha = given.get("sha", str)
    if sha is None:
        if trees.find(scene.git, base, path) is None:
            raise ApiError(422, "GitRPC::BadObjectState")
        return path, None
    entry = Entry(mode.lstrip("0"), sha)
    if given.get("type", str) not in (None, entry.kind):
        raise invalid_request(f"The type of {path} does not suit its mode.")
    # A submodule's commit is in another repository.
    if entry.kind != "commit" or not FULL_SHA.fullmatch(sha):
        _require(scene, sha, entry.kind, f"tree.sha {sha} is not a valid {entry.kind}")
    return path, entry


def _require(scene: Scene, sha: str, kind: str, complaint: str) -> None:
    found = scene.git.read(sha)
    if found is None or (found.sha, found.kind) != (sha, kind):
        raise ApiError(422, complaint)


def _require_history(scene: Scene) -> None:
    if not scene.git.refs:
        raise ApiError(409, "Git Repository is empty.")
