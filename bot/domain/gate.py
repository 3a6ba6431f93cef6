"""The policy gate: changes that Jobcard never publishes, whatever the tests say."""

from collections.abc import Collection, Iterator, Sequence

from pathspec import GitIgnoreSpec

from bot.domain.artifacts import SUBMODULE_MODE, Change, SizeLimits
from bot.domain.foreign_text import one_line
from bot.domain.secrets import find_secret
from bot.domain.stages import Stage

VERSION = "1"
ALWAYS_PROTECTED = ("/.github", "/.gitmodules", "/CODEOWNERS", "/docs/CODEOWNERS")


def objections(
    changes: Sequence[Change], protected: Sequence[str], limits: SizeLimits
) -> Iterator[str]:
    if len(changes) > limits.files:
        yield f"{len(changes)} files changed; the limit is {limits.files}"
    size = sum(change.size_bytes for change in changes)
    if size > limits.total_bytes:
        yield f"the changed files hold {size} bytes; the limit is {limits.total_bytes}"
    # Two lists, so that a repository's "!" pattern cannot unprotect ours. Case is folded
    # because people check the result out on file systems that fold it.
    specs = [
        GitIgnoreSpec.from_lines(pattern.casefold() for pattern in patterns)
        for patterns in (ALWAYS_PROTECTED, protected)
    ]
    for change in changes:
        path = one_line(change.path, 200)
        if any(spec.match_file(change.path.casefold()) for spec in specs):
            yield f"{path} is protected"
        if SUBMODULE_MODE in (change.old_mode, change.new_mode):
            yield f"{path} is a submodule or a nested repository"
        if secret := find_secret(f"{change.path}\n{change.added.decode('latin-1')}"):
            yield f"{path} gains what looks like a secret ({secret})"


def trespasses(
    changes: Sequence[Change], given: Sequence[Change], stage: Stage, frozen: Collection[str]
) -> Iterator[str]:
    """What a stage did beyond its bounds. `given` are the changes that it started from."""
    left, before = ({(c.path, c.new_mode, c.blob) for c in each} for each in (changes, given))
    allowed = GitIgnoreSpec.from_lines(stage.may_write)
    for path in sorted({path for path, *_ in left ^ before}):
        if path in frozen:
            yield f"{one_line(path, 200)} reproduces the issue, and may not be altered"
        elif stage.may_write and not allowed.match_file(path):
            yield f"{one_line(path, 200)} is outside what the {stage.name} stage may write"
