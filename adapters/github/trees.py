"""Makes a tree on GitHub in as few writes as it can, since each counts against a small quota."""

import base64
from collections.abc import Awaitable, Callable, Iterator, Sequence
from pathlib import PurePosixPath

from adapters.git.drafts import Edit
from adapters.github.payloads import Json
from bot.domain.artifacts import SUBMODULE_MODE
from bot.ports import CannotSignError

# Posts to one of the repository's `git/` collections.
Create = Callable[[str, Json], Awaitable[Json]]

# Each is a write of its own, and an installation has 80 a minute for everything.
MAX_BLOBS = 20
# GitHub times out on a large tree, and advises building it in steps.
_ENTRIES_PER_WRITE = 250
_BYTES_PER_WRITE = 2 * 1024 * 1024


async def create_tree(create: Create, base_tree: str, edits: Sequence[Edit]) -> str:
    """What cannot be made is refused before the first write."""
    if any(_as_text(each.path) is None for each in edits):
        raise CannotSignError("A file's name is not UTF-8, which GitHub's API cannot take.")
    blobs = {each.content: None for each in edits if each.content and _inline(each) is None}
    if len(blobs) > MAX_BLOBS:
        raise CannotSignError(f"It has more than {MAX_BLOBS} new binary or large files.")
    for content in blobs:
        await create("blobs", {"content": base64.b64encode(content).decode(), "encoding": "base64"})
    tree = base_tree
    for stage in _stages(edits):
        for entries in _batches(stage):
            tree = (await create("trees", {"base_tree": tree, "tree": entries}))["sha"]
    return tree


def _stages(edits: Sequence[Edit]) -> list[Sequence[Edit]]:
    """GitHub does not say what one request makes of a file and a directory of the same name."""
    paths = {PurePosixPath(each.path.decode()) for each in edits}
    if not any(paths.intersection(path.parents) for path in paths):
        return [edits]
    return [[e for e in edits if e.object_id is None], [e for e in edits if e.object_id]]


def _batches(edits: Sequence[Edit]) -> Iterator[list[Json]]:
    entries: list[Json] = []
    size = 0
    for edit in edits:
        text = _inline(edit)
        added = len(edit.content or b"") if text else 0
        if len(entries) == _ENTRIES_PER_WRITE or size + added > _BYTES_PER_WRITE:
            yield entries
            entries, size = [], 0
        kind = "commit" if edit.mode == SUBMODULE_MODE else "blob"
        source = {"sha": edit.object_id} if text is None else {"content": text}
        entries.append({"path": edit.path.decode(), "mode": edit.mode, "type": kind, **source})
        size += added
    if entries:
        yield entries


def _inline(edit: Edit) -> str | None:
    """The content, where it can go in the tree's own request."""
    if edit.content is None or len(edit.content) > _BYTES_PER_WRITE:
        return None
    return _as_text(edit.content)


def _as_text(data: bytes) -> str | None:
    try:
        return None if b"\0" in data else data.decode()
    except UnicodeDecodeError:
        return None
