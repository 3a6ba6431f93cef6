"""Looking into trees, comparing them and changing them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from lab.github.git.objects import DIRECTORY, FILE, Entry, read_commit, read_tree, write_tree
from lab.github.git.store import GitStore


class Change(NamedTuple):
    path: str
    old: Entry | None
    new: Entry | None


def tree_of(store: GitStore, commit: str | None) -> str | None:
    return read_commit(store, commit).tree if commit else None


def subtree(entry: Entry | None) -> str | None:
    return entry.sha if entry and entry.kind == "tree" else None


def find(store: GitStore, tree: str | None, path: str) -> Entry | None:
    entry = Entry(DIRECTORY, tree) if tree else None
    for name in filter(None, path.split("/")):
        entry = read_tree(store, subtree(entry)).get(name)
    return entry


def walk(store: GitStore, tree: str, prefix: str = "") -> Iterator[tuple[str, Entry]]:
    for name, entry in read_tree(store, tree).items():
        yield prefix + name, entry
        if entry.kind == "tree":
            yield from walk(store, entry.sha, f"{prefix}{name}/")


def diff(store: GitStore, old: str | None, new: str | None, prefix: str = "") -> Iterator[Change]:
    if old == new:
        return
    before, after = read_tree(store, old), read_tree(store, new)
    for name in sorted(before.keys() | after.keys()):
        was, now = before.get(name), after.get(name)
        old_file, new_file = (None if subtree(entry) else entry for entry in (was, now))
        if old_file != new_file:
            yield Change(prefix + name, old_file, new_file)
        yield from diff(store, subtree(was), subtree(now), f"{prefix}{name}/")


def diff_commits(store: GitStore, old: str | None, new: str) -> list[Change]:
    return list(diff(store, tree_of(store, old), tree_of(store, new)))


def changes_in(store: GitStore, commit: str) -> list[Change]:
    return diff_commits(store, next(iter(read_commit(store, commit).parents), None), commit)


def edit(store: GitStore, tree: str | None, edits: Mapping[str, Entry | None]) -> str:
    """`tree` with each path set, or removed where its entry is None."""
    entries = read_tree(store, tree)
    nested: defaultdict[str, dict[str, Entry | None]] = defaultdict(dict)
    for path, entry in edits.items():
        name, _, rest = path.partition("/")
        if rest:
            nested[name][rest] = entry
        elif entry:
            entries[name] = entry
        else:
            entries.pop(name, None)
    for name, inner in nested.items():
        edited = edit(store, subtree(entries.get(name)), inner)
        if read_tree(store, edited):
            entries[name] = Entry(DIRECTORY, edited)
        elif subtree(entries.get(name)):
            del entries[name]
    return write_tree(store, entries)


def put_files(store: GitStore, tree: str | None, files: Mapping[str, str | bytes | None]) -> str:
    """As `edit`, from contents. A file that exists keeps its mode."""

    def entry(path: str, content: str | bytes) -> Entry:
        existing = find(store, tree, path)
        mode = existing.mode if existing and existing.kind == "blob" else FILE
        data = content.encode() if isinstance(content, str) else content
        return Entry(mode, store.write("blob", data))

    edits = {path: None if data is None else entry(path, data) for path, data in files.items()}
    return edit(store, tree, edits)
