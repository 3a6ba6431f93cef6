"""Reads a commit as a candidate. It looks only at objects, never at a work tree."""

import asyncio
import io
import os
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from adapters.git.runner import MAX_OUTPUT_BYTES, GitRunner
from bot.domain.artifacts import (
    ABSENT_MODE,
    SUBMODULE_MODE,
    SYMLINK_MODE,
    Artifact,
    Candidate,
    Change,
    SizeLimits,
)
from bot.ports import UnusableTreeError

# Room for what surrounds the files' contents: headers, trees and commits.
OVERHEAD_BYTES = 4 * 1024 * 1024
DIFF = ("diff-tree", "-r", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none")
RAW_ENTRY = re.compile(r":(\d+) (\d+) (\w+) (\w+) \w\0([^\0]+)\0")
PATCH_BLOBS = re.compile(rb"^index (\w+)\.\.(\w+)", re.MULTILINE)
ADDED_LINE = re.compile(rb"\n\+([^\n]*)")


@dataclass(frozen=True)
class Entry:
    old_mode: str
    new_mode: str
    old_id: str
    new_id: str
    # As the file system spells it, which need not be UTF-8.
    path: str

    @property
    def status(self) -> Literal["added", "modified", "deleted"]:
        if self.old_mode == ABSENT_MODE:
            return "added"
        return "deleted" if self.new_mode == ABSENT_MODE else "modified"

    @property
    def has_blob(self) -> bool:
        return self.new_mode not in (ABSENT_MODE, SUBMODULE_MODE)

    @property
    def index_line(self) -> str:
        """Its new side, for `update-index --index-info`."""
        return f"{self.new_mode} {self.new_id}\t{self.path}"


def readable(name: bytes | str) -> str:
    """A name that is not UTF-8 must still survive JSON and the database."""
    return os.fsencode(name).decode(errors="backslashreplace")


def too_many_files(limits: SizeLimits) -> UnusableTreeError:
    return UnusableTreeError(f"The change touches more than {limits.files:,} files.")


def check_sizes(sizes: Mapping[str, int], limits: SizeLimits) -> None:
    total = sum(sizes.values())
    if total > limits.total_bytes:
        largest = max(sizes, key=sizes.__getitem__)
        raise UnusableTreeError(
            f"The changed files hold {total:,} bytes, over the limit of {limits.total_bytes:,}. "
            f"The largest is {largest}."
        )


async def read_candidate(
    git: GitRunner,
    base: str,
    commit: str,
    limits: SizeLimits,
    *,
    merged: str | None = None,
    compared_with: str | None = None,
) -> Candidate:
    """Its changes are from `compared_with`, which is the base unless a tree is named."""
    old = compared_with or base
    entries = await list_entries(git, old, commit, limits.files)
    if entries is None:
        raise too_many_files(limits)
    blobs = await read_blobs(git, [entry for entry in entries if entry.has_blob], limits)
    # A huge file of the base then counts as binary, and is never loaded.
    config = {"core.bigFileThreshold": str(limits.total_bytes), "core.quotePath": "false"}
    edits = await git.run(
        *(*DIFF, "--unified=0", "--full-index", "--no-renames", "--diff-filter=M", old, commit),
        config=config,
        max_bytes=3 * limits.total_bytes + OVERHEAD_BYTES,
    )
    # Where the patch was cut, whole files stand in: the scanner sees more, never less.
    patch = edits.stdout if edits.exit_code == 0 else b""
    new_lines = await asyncio.to_thread(_new_lines_by_blobs, patch)
    shown = await git.run(
        *DIFF, "--patch", "--find-renames", old, commit, config=config, max_bytes=limits.diff_bytes
    )
    tree = await git.line("rev-parse", f"{commit}^{{tree}}")
    pack = await pack_commit(git, commit, filter(None, [base, merged]), limits)
    return Candidate(
        artifact=Artifact(commit, tree, base, pack, merged=merged),
        changes=tuple(_change(entry, blobs, new_lines) for entry in entries),
        diff=shown.stdout[: shown.stdout.rfind(b"\n") + 1].decode(errors="replace"),
        diff_is_whole=shown.exit_code == 0,
    )


async def list_entries(
    git: GitRunner, old: str, new: str, at_most: int, max_bytes: int = MAX_OUTPUT_BYTES
) -> list[Entry] | None:
    """The paths that differ between two commits or trees. None if there are too many."""
    listing = await git.run(*DIFF, "--raw", "-z", "--no-renames", old, new, max_bytes=max_bytes)
    if listing.exit_code is None or listing.stdout.count(b"\0") > 2 * at_most:
        return None
    return await asyncio.to_thread(_parse_entries, listing.stdout)


def _parse_entries(listing: bytes) -> list[Entry]:
    return [Entry(*found.groups()) for found in RAW_ENTRY.finditer(os.fsdecode(listing))]


def _one_per_line(names: Iterable[str]) -> bytes:
    return "".join(f"{name}\n" for name in names).encode()


async def sizes_of(git: GitRunner, blobs: Collection[str]) -> dict[str, int]:
    listing = await git.line("cat-file", "--batch-check=%(objectsize)", stdin=_one_per_line(blobs))
    return dict(zip(blobs, map(int, listing.split()), strict=True))


async def contents_of(git: GitRunner, sizes: Mapping[str, int]) -> dict[str, bytes]:
    """`sizes` is a part of what `sizes_of` gave."""
    max_bytes = sum(sizes.values()) + 100 * len(sizes)
    batch = await git.run("cat-file", "--batch", stdin=_one_per_line(sizes), max_bytes=max_bytes)
    stream = io.BytesIO(batch.stdout)
    blobs = {}
    for blob, size in sizes.items():
        stream.readline()
        blobs[blob] = stream.read(size)
        stream.readline()
    return blobs


async def read_blobs(git: GitRunner, entries: list[Entry], limits: SizeLimits) -> dict[str, bytes]:
    sizes = await sizes_of(git, [entry.new_id for entry in entries])
    check_sizes({readable(entry.path): sizes[entry.new_id] for entry in entries}, limits)
    return await contents_of(git, sizes)


def _new_lines_by_blobs(patch: bytes) -> dict[tuple[str, str], bytes]:
    """Keyed by old and new blob, which unlike paths are never quoted. Binary files are absent."""
    new_lines = {}
    for section in patch.split(b"\ndiff --git "):
        header, _, hunks = section.partition(b"\n@@")
        if hunks and (blobs := PATCH_BLOBS.search(header)):
            lines = io.BytesIO()
            lines.writelines(line[1] + b"\n" for line in ADDED_LINE.finditer(hunks))
            new_lines[blobs[1].decode(), blobs[2].decode()] = lines.getvalue()
    return new_lines


def _change(
    entry: Entry, blobs: Mapping[str, bytes], new_lines: Mapping[tuple[str, str], bytes]
) -> Change:
    content = blobs.get(entry.new_id, b"")
    if entry.new_mode == SYMLINK_MODE:
        added = content
    elif entry.old_id == entry.new_id:
        added = b""
    else:
        added = new_lines.get((entry.old_id, entry.new_id), content)
    path = readable(entry.path)
    return Change(
        path, entry.status, entry.old_mode, entry.new_mode, len(content), added, entry.new_id
    )


async def pack_commit(
    git: GitRunner, commit: str, known: Iterable[str], limits: SizeLimits
) -> bytes:
    max_bytes = limits.total_bytes + OVERHEAD_BYTES
    pack = await git.run(
        *("pack-objects", "--revs", "--stdout", "--quiet", "--threads=1"),
        stdin=_one_per_line([commit, *(f"^{other}" for other in known)]),
        max_bytes=max_bytes,
    )
    if pack.exit_code is None:
        raise UnusableTreeError(f"The change's commits hold more than {max_bytes:,} bytes.")
    return pack.stdout
