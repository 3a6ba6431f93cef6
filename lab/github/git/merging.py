"""Ancestry and three-way merges. Unlike git's, these merges do not follow renames."""

from difflib import SequenceMatcher

from lab.github.git import trees
from lab.github.git.objects import Entry, read_commit, read_data
from lab.github.git.store import GitStore


class Conflict(Exception):
    pass


def is_ancestor(store: GitStore, commit: str, of: str) -> bool:
    return commit == of or not store.commits(commit, [of])


def merge_base(store: GitStore, base: str, head: str) -> str | None:
    ahead = store.commits(head, [base])
    if not ahead:
        return head
    parents = {parent for sha in ahead for parent in read_commit(store, sha).parents}
    newest = None
    for shared in sorted(parents.difference(ahead)):
        if newest is None or is_ancestor(store, newest, of=shared):
            newest = shared
    return newest


def merge_trees(store: GitStore, ours: str | None, changes: list[trees.Change]) -> str:
    """`ours` with the other side's changes."""
    edits = {}
    for path, old, theirs in changes:
        mine = trees.find(store, ours, path)
        if mine == old or (old is None and _is_emptied(store, mine, path, changes)):
            edits[path] = theirs
        elif mine != theirs:
            edits[path] = _merge_file(store, old, mine, theirs)
    return trees.edit(store, ours, edits)


def _is_emptied(
    store: GitStore, entry: Entry | None, path: str, changes: list[trees.Change]
) -> bool:
    """Whether `entry` is a directory all of whose files the changes remove."""
    directory = trees.subtree(entry)
    return bool(directory) and set(trees.diff(store, directory, None, f"{path}/")) <= set(changes)


def _merge_file(store: GitStore, *versions: Entry | None) -> Entry:
    files = [entry for entry in versions if entry and entry.kind == "blob"]
    if len(files) < len(versions):
        raise Conflict
    old, mine, theirs = files
    merged = _merge_text(*(read_data(store, entry.sha) for entry in files))
    return Entry(theirs.mode if mine.mode == old.mode else mine.mode, store.write("blob", merged))


def _merge_text(old: bytes, mine: bytes, theirs: bytes) -> bytes:
    lines = old.splitlines(keepends=True)
    hunks = set()
    for side in (mine.splitlines(keepends=True), theirs.splitlines(keepends=True)):
        for tag, start, end, first, last in SequenceMatcher(None, lines, side).get_opcodes():
            if tag != "equal":
                hunks.add((start, end, b"".join(side[first:last])))
    merged: list[bytes] = []
    done = 0
    for start, end, text in sorted(hunks):
        # As in git, changes that merely touch are a conflict too.
        if merged and start <= done:
            raise Conflict
        merged += [*lines[done:start], text]
        done = end
    return b"".join(merged + lines[done:])
