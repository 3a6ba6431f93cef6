"""Takes a stored commit apart, so that the code host can make it again, and packs the twin."""

import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial

from adapters.git.candidates import list_entries, pack_commit, read_blobs
from adapters.git.mirror import Mirrors
from adapters.git.runner import GitRunner
from bot.domain.artifacts import ABSENT_MODE, Artifact, SizeLimits
from bot.ports import CannotSignError, Remote, UnusableTreeError

# Well under what can be sent, and taken in, before GitHub cuts a request off.
LIMITS = SizeLimits(files=1_000, total_bytes=8 * 1024 * 1024)


@dataclass(frozen=True)
class Edit:
    path: bytes
    # For a deletion, the mode that it had.
    mode: str
    # None: the path is deleted.
    object_id: str | None
    # None: the host has it already.
    content: bytes | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Draft:
    commit: bytes
    # A tree that the host has, and what turns it into the commit's.
    base_tree: str
    edits: list[Edit]
    # The artifact's pack, with another commit of the same tree and parents in this one's place.
    repack: Callable[[bytes], Awaitable[bytes]]


@asynccontextmanager
async def open_draft(mirrors: Mirrors, remote: Remote, artifact: Artifact) -> AsyncIterator[Draft]:
    parents = [*filter(None, [artifact.base, artifact.merged])]
    async with mirrors.borrowing(remote, artifact.pack, *parents) as git:
        # From upstream's side, a merge differs only by the branch's own changes.
        start = parents[-1]
        commit = await git.run("cat-file", "commit", artifact.commit)
        base_tree = await git.line("rev-parse", f"{start}^{{tree}}")
        edits = await _read_edits(git, start, artifact.commit, parents)
        yield Draft(commit.stdout, base_tree, edits, partial(_repack, git, parents))


async def _read_edits(git: GitRunner, start: str, commit: str, parents: list[str]) -> list[Edit]:
    entries = await list_entries(git, start, commit, LIMITS.files)
    if entries is None:
        raise CannotSignError(f"It changes more than {LIMITS.files:,} files.")
    listing = await git.line(
        "rev-list", "--objects", "--no-object-names", commit, "--not", *parents
    )
    new = set(listing.split())
    try:
        blobs = await read_blobs(
            git, [e for e in entries if e.has_blob and e.new_id in new], LIMITS
        )
    except UnusableTreeError:
        raise CannotSignError(f"Its files hold more than {LIMITS.total_bytes:,} bytes.") from None
    return [
        Edit(os.fsencode(each.path), each.old_mode, None)
        if each.new_mode == ABSENT_MODE
        else Edit(os.fsencode(each.path), each.new_mode, each.new_id, blobs.get(each.new_id))
        for each in entries
    ]


async def _repack(git: GitRunner, parents: list[str], twin: bytes) -> bytes:
    commit = await git.line("hash-object", "-w", "-t", "commit", "--stdin", stdin=twin)
    return await pack_commit(git, commit, parents, SizeLimits())
