"""Commits, trees, refs and changed files."""

from difflib import unified_diff
from urllib.parse import quote

from lab.github.git import trees
from lab.github.git.objects import Entry, Signature, read_commit, read_data, read_tree
from lab.github.git.signing import signature_of, split_signed
from lab.github.messages import Json
from lab.github.scene import Scene
from lab.github.views.accounts import optional_user_json
from lab.github.views.common import node_id, timestamp

_LARGEST_PATCHED_BYTES = 1024 * 1024


def quote_path(path: str) -> str:
    return quote(path, errors="surrogateescape")


def ref_json(scene: Scene, ref: str) -> Json:
    target = scene.git.read(scene.git.refs[ref])
    assert target
    url = f"{scene.api}/git/{target.kind}s/{target.sha}"
    return {
        "ref": ref,
        "node_id": node_id("REF", ref),
        "url": f"{scene.api}/git/{quote_path(ref)}",
        "object": {"type": target.kind, "sha": target.sha, "url": url},
    }


def tree_json(scene: Scene, sha: str, *, recursive: bool = False) -> Json:
    entries = trees.walk(scene.git, sha) if recursive else read_tree(scene.git, sha).items()
    listed = [_tree_entry_json(scene, path, entry) for path, entry in entries]
    return {"sha": sha, "url": f"{scene.api}/git/trees/{sha}", "tree": listed, "truncated": False}


def git_commit_json(scene: Scene, sha: str) -> Json:
    commit = read_commit(scene.git, sha)
    return {
        **_pointer(scene, "git/commits", sha),
        "node_id": node_id("C", sha),
        "message": commit.message,
        "author": _signature_json(commit.author),
        "committer": _signature_json(commit.committer),
        "tree": {"sha": commit.tree, "url": f"{scene.api}/git/trees/{commit.tree}"},
        "parents": [_pointer(scene, "git/commits", parent) for parent in commit.parents],
        "verification": _verification_json(read_data(scene.git, sha), commit.committer.time),
    }


def commit_json(scene: Scene, sha: str) -> Json:
    inner = git_commit_json(scene, sha)
    kept = ("url", "message", "author", "committer", "tree", "verification")
    # As on GitHub, the e-mail address alone decides whose commit it appears to be.
    accounts = {account.email: account for account in scene.world.accounts.values()}
    return {
        **_pointer(scene, "commits", sha),
        "node_id": inner["node_id"],
        "comments_url": f"{scene.api}/commits/{sha}/comments",
        "commit": {**{name: inner[name] for name in kept}, "comment_count": 0},
        "author": optional_user_json(scene.urls, accounts.get(inner["author"]["email"])),
        "committer": optional_user_json(scene.urls, accounts.get(inner["committer"]["email"])),
        "parents": [_pointer(scene, "commits", parent["sha"]) for parent in inner["parents"]],
    }


def simple_commit_json(scene: Scene, sha: str) -> Json:
    commit = read_commit(scene.git, sha)
    return {
        "id": sha,
        "tree_id": commit.tree,
        "message": commit.message,
        "timestamp": timestamp(commit.committer.time),
        "author": {"name": commit.author.name, "email": commit.author.email},
        "committer": {"name": commit.committer.name, "email": commit.committer.email},
    }


def pushed_commit_json(scene: Scene, sha: str, *, distinct: bool) -> Json:
    changes = trees.changes_in(scene.git, sha)
    return {
        **simple_commit_json(scene, sha),
        "distinct": distinct,
        "url": f"{scene.web}/commit/{sha}",
        **{
            status: [change.path for change in changes if _status(change) == status]
            for status in ("added", "removed", "modified")
        },
    }


def files_json(scene: Scene, head: str, changes: list[trees.Change]) -> list[Json]:
    """A rename is recognised only where the content is unchanged."""
    removed = {old.sha: path for path, old, new in changes if old and not new}
    renamed = {
        path: removed.pop(new.sha)
        for path, old, new in changes
        if new and not old and new.sha in removed
    }
    sources = set(renamed.values())
    return [
        _file_json(scene, head, change, renamed.get(change.path))
        for change in changes
        if change.path not in sources
    ]


def _tree_entry_json(scene: Scene, path: str, entry: Entry) -> Json:
    listed: Json = {"path": path, "mode": entry.mode.zfill(6), "type": entry.kind, "sha": entry.sha}
    if entry.kind != "commit":
        listed["url"] = f"{scene.api}/git/{entry.kind}s/{entry.sha}"
    if entry.kind == "blob":
        listed["size"] = len(read_data(scene.git, entry.sha))
    return listed


def _verification_json(commit: bytes, made_at: int) -> Json:
    payload, signature = split_signed(commit) or (None, None)
    is_valid = payload is not None and signature == signature_of(payload)
    return {
        "verified": is_valid,
        "reason": "valid" if is_valid else "unknown_key" if signature else "unsigned",
        "signature": signature,
        "payload": payload,
        "verified_at": timestamp(made_at) if is_valid else None,
    }


def _file_json(scene: Scene, head: str, change: trees.Change, previous: str | None) -> Json:
    entry, path = change.new or change.old, quote_path(change.path)
    assert entry
    patch = [] if previous else _patch(scene, change)
    additions, deletions = (sum(line.startswith(sign) for line in patch) for sign in "+-")
    return {
        "sha": entry.sha,
        "filename": change.path,
        "status": "renamed" if previous else _status(change),
        "additions": additions,
        "deletions": deletions,
        "changes": additions + deletions,
        "blob_url": f"{scene.web}/blob/{head}/{path}",
        "raw_url": f"{scene.web}/raw/{head}/{path}",
        "contents_url": f"{scene.api}/contents/{path}?ref={head}",
        **({"patch": "\n".join(patch)} if patch else {}),
        **({"previous_filename": previous} if previous else {}),
    }


def _patch(scene: Scene, change: trees.Change) -> list[str]:
    def content(entry: Entry | None) -> bytes:
        return read_data(scene.git, entry.sha) if entry and entry.kind == "blob" else b""

    sides = content(change.old), content(change.new)
    if any(b"\0" in side or len(side) > _LARGEST_PATCHED_BYTES for side in sides):
        return []
    old, new = (side.decode(errors="replace").splitlines() for side in sides)
    return list(unified_diff(old, new, lineterm=""))[2:]


def _status(change: trees.Change) -> str:
    return "added" if change.old is None else "removed" if change.new is None else "modified"


def _signature_json(signature: Signature) -> Json:
    return {"name": signature.name, "email": signature.email, "date": timestamp(signature.time)}


def _pointer(scene: Scene, collection: str, sha: str) -> Json:
    url = f"{scene.api}/{collection}/{sha}"
    return {"sha": sha, "url": url, "html_url": f"{scene.web}/commit/{sha}"}
