"""Compares a commit with where it left upstream. It looks only at objects, never at a work tree."""

from collections.abc import Mapping, Sequence

from adapters.git.candidates import (
    Entry,
    contents_of,
    list_entries,
    pack_commit,
    readable,
    sizes_of,
)
from adapters.git.commits import write_commit, write_tree
from adapters.git.merging import NOBODY
from adapters.git.runner import GitRunner
from bot.domain.artifacts import ABSENT_MODE, SUBMODULE_MODE, Artifact, SizeLimits
from bot.domain.proof.comparison import (
    MAX_FILE_BYTES,
    MAX_FILES,
    MAX_READ_BYTES,
    MAX_READ_LINES,
    Comparison,
    Edit,
    Selection,
)
from bot.ports import UnusableTreeError

_PACK_LIMITS = SizeLimits(total_bytes=64 * 1024 * 1024)


async def compare_with(
    git: GitRunner, commit: str, upstream: str, selection: Selection
) -> Comparison:
    """`git` is a bare repository of its own, since its index is written."""
    found = await git.run("merge-base", upstream, commit, may_fail=True)
    if not (fork := found.stdout.decode().strip()):
        raise UnusableTreeError(f"{commit} shares no history with {upstream}.")
    entries = await list_entries(git, fork, commit, MAX_FILES)
    if entries is None:
        raise UnusableTreeError(f"The branch changes more than {MAX_FILES:,} files.")
    read = {entry for entry in entries if selection.is_read(readable(entry.path))}
    texts = await _read_texts(git, [entry for entry in entries if entry in read])
    edits = tuple(
        _edit(entry, texts) if entry in read else Edit(readable(entry.path), entry.status)
        for entry in entries
    )
    base = Artifact(fork, tree="", base=fork, pack=b"")
    laid = [entry for entry in entries if selection.is_laid_over(readable(entry.path))]
    return Comparison(base, edits, await _lay_over(git, fork, laid) if laid else base)


def _blobs_of(entry: Entry) -> list[str]:
    sides = ((entry.old_mode, entry.old_id), (entry.new_mode, entry.new_id))
    return [blob for mode, blob in sides if mode not in (ABSENT_MODE, SUBMODULE_MODE)]


def _edit(entry: Entry, texts: Mapping[str, str]) -> Edit:
    path = readable(entry.path)
    if any(blob not in texts for blob in _blobs_of(entry)):
        return Edit(path, entry.status, is_too_large=True)
    return Edit(path, entry.status, texts.get(entry.old_id, ""), texts.get(entry.new_id, ""))


async def _read_texts(git: GitRunner, entries: Sequence[Entry]) -> dict[str, str]:
    """By blob. Those over a limit are left out."""
    blobs = list(dict.fromkeys(blob for entry in entries for blob in _blobs_of(entry)))
    if not blobs:
        return {}
    sizes, room = {}, MAX_READ_BYTES
    for blob, size in (await sizes_of(git, blobs)).items():
        if size <= min(MAX_FILE_BYTES, room):
            sizes[blob] = size
            room -= size
    texts, room = {}, MAX_READ_LINES
    for blob, content in (await contents_of(git, sizes)).items():
        text = content.decode(errors="backslashreplace")
        if (lines := len(text.splitlines())) <= room:
            texts[blob] = text
            room -= lines
    return texts


async def _lay_over(git: GitRunner, base: str, entries: Sequence[Entry]) -> Artifact:
    tree = await write_tree(git, base, entries)
    commit = await write_commit(git, tree, [base], "The candidate's tests", NOBODY)
    return Artifact(commit, tree, base, await pack_commit(git, commit, [base], _PACK_LIMITS))
