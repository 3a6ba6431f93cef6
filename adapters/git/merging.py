"""Three-way merges of objects, with no work tree and nothing that a repository can configure."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, takewhile

from adapters.git.candidates import DIFF, list_entries, read_candidate, readable, too_many_files
from adapters.git.commits import write_commit, write_tree
from adapters.git.runner import GitError, GitRunner
from bot.domain.artifacts import Graft, Grafted, Signature, SizeLimits
from bot.ports import UnusableTreeError

# Git writes the names of the two sides into conflict markers.
OURS, THEIRS = "jobcard-ours", "jobcard-theirs"
MARKER = f"^(<{{7,}} {OURS}|>{{7,}} {THEIRS})"
NOBODY = Signature("Jobcard", "jobcard@localhost", 0)
_MAX_BRANCH_FILES = 100_000


@dataclass(frozen=True)
class Merge:
    # It holds the conflicts' markers.
    tree: str
    conflicts: tuple[str, ...]


async def graft_onto(
    git: GitRunner, base: str, graft: Graft, message: str, author: Signature, limits: SizeLimits
) -> Grafted:
    if graft.since:
        merged, merge = None, await _pick(git, base, graft.since, graft.source)
    elif await _is_ancestor(git, graft.source, base):
        return Grafted(candidate=None, conflicts=())
    else:
        merged, merge = graft.source, await merge_commits(git, base, graft.source)
    if len(merge.conflicts) > limits.files:
        raise too_many_files(limits)
    commit = await write_commit(git, merge.tree, filter(None, [base, merged]), message, author)
    old = await settled_tree(git, base, merged, merge) if merged else base
    candidate = await read_candidate(git, base, commit, limits, merged=merged, compared_with=old)
    # A conflict in a binary file changes nothing, and yet needs a workspace to be resolved in.
    is_wanted = merged or candidate.changes or merge.conflicts
    return Grafted(candidate=candidate if is_wanted else None, conflicts=merge.conflicts)


async def merge_commits(git: GitRunner, ours: str, theirs: str) -> Merge:
    sides = f"update refs/heads/{OURS} {ours}\nupdate refs/heads/{THEIRS} {theirs}\n"
    await git.run("update-ref", "--stdin", stdin=sides.encode())
    output = await git.run(
        "merge-tree", "--write-tree", "-z", "--name-only", OURS, THEIRS, may_fail=True
    )
    if "unrelated histories" in output.stderr:
        raise UnusableTreeError(f"{theirs} shares no history with {ours}.")
    if output.exit_code is None:
        raise UnusableTreeError("The merge has too many conflicts to list.")
    if output.exit_code not in (0, 1) or not output.stdout:
        raise GitError("merge-tree", output.stderr)
    fields = iter(output.stdout.split(b"\0")[:-1])
    tree = next(fields).decode()
    files = list(takewhile(bool, fields))
    # Some conflicts, such as a directory renamed to two places, belong to no file.
    conflicts = files or _paths_in_messages(fields)
    return Merge(tree, tuple(dict.fromkeys(map(readable, conflicts))))


async def settled_tree(
    git: GitRunner, ours: str, theirs: str, merge: Merge, index: Mapping[str, str] | None = None
) -> str:
    """The part of a merge that needs no judging: all but what git moved along a rename.

    That lands on a path which our side never changed, and so one that the gate has not seen.
    """
    fork = await git.line("merge-base", ours, theirs)
    own = await list_entries(git, fork, ours, _MAX_BRANCH_FILES)
    undoing = await list_entries(git, merge.tree, theirs, _MAX_BRANCH_FILES)
    if own is None or undoing is None:
        raise UnusableTreeError(f"The branch changes more than {_MAX_BRANCH_FILES:,} files.")
    seen = {entry.path for entry in own}
    moved = [entry for entry in undoing if entry.path not in seen]
    return await write_tree(git, merge.tree, moved, index) if moved else merge.tree


async def refuse_conflict_markers(git: GitRunner, base: str, commit: str) -> None:
    marked = await git.run(*DIFF, "--name-only", "-z", f"-G{MARKER}", base, commit)
    if path := marked.stdout.partition(b"\0")[0]:
        raise UnusableTreeError(f"{readable(path)} still holds conflict markers.")


async def _pick(git: GitRunner, base: str, since: str, source: str) -> Merge:
    """Before git 2.40 a merge base cannot be named, so both sides get `since` as their parent."""

    async def copy_of(commit: str, *parents: str) -> str:
        return await write_commit(git, f"{commit}^{{tree}}", parents, commit, NOBODY)

    root = await copy_of(since)
    return await merge_commits(git, await copy_of(base, root), await copy_of(source, root))


async def _is_ancestor(git: GitRunner, commit: str, of: str) -> bool:
    return not await git.line("rev-list", "--max-count=1", commit, f"^{of}")


def _paths_in_messages(fields: Iterator[bytes]) -> Iterator[bytes]:
    """Each is a count, that many paths, a kind and a sentence. Free advice may follow."""
    for count in takewhile(bytes.isdigit, fields):
        *paths, kind, _ = islice(fields, int(count) + 2)
        if kind.startswith(b"CONFLICT"):
            yield from paths
