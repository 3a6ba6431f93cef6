"""Submodules and Git LFS: entries that point at content which the mirror does not hold."""

from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from adapters.git.candidates import DIFF, Entry, readable
from adapters.git.process import nul_terminated
from adapters.git.runner import GitRunner
from bot.domain.artifacts import SUBMODULE_MODE, Candidate
from bot.ports import UnusableTreeError

ATTRIBUTES = ".gitattributes"
ATTRIBUTE_FILES = f":(glob)**/{ATTRIBUTES}"
SUBMODULES_NOTE = (
    "This repository has submodules. Jobcard does not fetch them, so their directories are empty "
    "unless `setup` fills them, and nothing written there becomes part of the change."
)
LFS_NOTE = (
    "This repository uses Git LFS. Jobcard does not fetch its content, so those files hold only "
    "pointers, and a change that adds or edits one is refused."
)


def is_attributes(path: str) -> bool:
    return PurePosixPath(path).name == ATTRIBUTES


async def notes_on(git: GitRunner) -> list[str]:
    """For the commit in git's index."""
    modes = await git.run("ls-files", "--stage", "-z", max_bytes=1024**3)
    has_submodules = f"\0{SUBMODULE_MODE} ".encode() in b"\0" + modes.stdout
    lfs = await git.run(
        *("grep", "--cached", "--quiet", "^[^#].*filter=lfs", "--", ATTRIBUTE_FILES), may_fail=True
    )
    return [SUBMODULES_NOTE] * has_submodules + [LFS_NOTE] * (lfs.exit_code == 0)


def changes_how_files_are_checked_out(entry: Entry) -> bool:
    return is_attributes(entry.path) or SUBMODULE_MODE in (entry.old_mode, entry.new_mode)


async def refuse_changes_to_lfs(
    git: GitRunner,
    candidate: Candidate,
    old: str,
    written: Sequence[bytes],
    index: Mapping[str, str],
) -> None:
    """Jobcard uploads nothing to LFS, so it would commit raw bytes or a pointer to nothing."""
    if any(is_attributes(change.path) for change in candidate.changes):
        rules = await git.line(
            *(*DIFF, "--name-only", "--text", "-G(filter=lfs|[-!]filter)"),
            *(old, candidate.artifact.commit, "--", ATTRIBUTE_FILES),
        )
        if rules:
            path = rules.splitlines()[0]
            raise UnusableTreeError(f"{path} changes which files Git LFS stores.")
    changed = {change.path for change in candidate.changes}
    paths = nul_terminated(path for path in written if readable(path) in changed)
    # From the candidate's index: an ignored .gitattributes on disk must have no say.
    filters = await git.run(
        "check-attr", "--cached", "-z", "--stdin", "filter", stdin=paths, environment=index
    )
    fields = filters.stdout.split(b"\0")
    for name, value in zip(fields[::3], fields[2::3], strict=False):
        if value == b"lfs":
            raise UnusableTreeError(
                f"{readable(name)} is stored in Git LFS, to which Jobcard cannot add content."
            )
