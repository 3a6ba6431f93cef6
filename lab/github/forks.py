"""A fork has a git store of its own. Commits cross over when a pull request needs them."""

import tempfile
from pathlib import Path

from lab.github.git.disk import DiskStore
from lab.github.git.memory import MemoryStore
from lab.github.git.objects import read_commit, read_data, read_tree
from lab.github.git.store import GitStore
from lab.github.model import HEADS, TAGS


def copy_store(source: GitStore) -> GitStore:
    if isinstance(source, DiskStore):
        return DiskStore.copy_of(
            source.path, Path(tempfile.mkdtemp(".git", dir=source.path.parent))
        )
    store = MemoryStore(source.default_branch)
    for ref, sha in source.refs.items():
        if ref.startswith((HEADS, TAGS)):
            copy_history(source, store, sha)
            store.set_ref(ref, sha)
    return store


def copy_history(source: GitStore, target: GitStore, tip: str) -> None:
    if source is target:
        return
    shared = [sha for sha in target.refs.values() if source.read(sha)]
    for sha in source.commits(tip, shared):
        _copy(source, target, "tree", read_commit(source, sha).tree)
        _copy(source, target, "commit", sha)


def _copy(source: GitStore, target: GitStore, kind: str, sha: str) -> None:
    if target.read(sha):
        return
    for entry in read_tree(source, sha).values() if kind == "tree" else ():
        if entry.kind != "commit":  # A submodule's commit lives elsewhere.
            _copy(source, target, entry.kind, entry.sha)
    target.write(kind, read_data(source, sha))
