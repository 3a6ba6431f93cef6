"""Where in a pull request's diff a comment can stand, and where later commits move it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from difflib import SequenceMatcher

from lab.github.git import trees
from lab.github.git.objects import read_data
from lab.github.git.store import GitStore
from lab.github.model import Place

_HUNK_HEADER = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")


def places(commit: str, path: str, patch: str) -> Iterator[Place]:
    """Every line that the patch shows. An unchanged one is on both sides."""
    hunk: list[str] = []
    numbers: dict[str, int] = {}
    for position, text in enumerate(patch.split("\n")):
        if header := _HUNK_HEADER.match(text):
            hunk, numbers = [text], {"RIGHT": int(header[2]), "LEFT": int(header[1])}
            continue
        hunk.append(text)
        for side, absent in (("RIGHT", "-"), ("LEFT", "+")):
            if text and not text.startswith(absent):
                yield Place(commit, path, numbers[side], side, position, "\n".join(hunk))
                numbers[side] += 1


def follow(store: GitStore, place: Place, head: str) -> Place | None:
    """None once the line has been changed, which GitHub calls outdated."""
    if place.commit == head or place.side == "LEFT":
        return replace(place, commit=head)
    old, new = (_lines(store, commit, place.path) for commit in (place.commit, head))
    for start, moved_to, size in SequenceMatcher(None, old, new).get_matching_blocks():
        if start < place.line <= start + size:
            return replace(place, commit=head, line=place.line + moved_to - start)
    return None


def _lines(store: GitStore, commit: str, path: str) -> list[bytes]:
    entry = trees.find(store, trees.tree_of(store, commit), path)
    return read_data(store, entry.sha).splitlines() if entry and entry.kind == "blob" else []
