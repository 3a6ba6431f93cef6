"""Tells what programs have changed in a checkout, from an index of the files as they were."""

import asyncio
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from adapters.git.process import Output, nul_terminated
from adapters.git.runner import GitError, GitRunner, GitTimeoutError
from adapters.sandbox.layers import Layer
from adapters.sandbox.trusted import BASELINE, TRUSTED, Trusted
from bot.domain.artifacts import SUBMODULE_MODE
from bot.ports import UnusableTreeError

# Git only warns of these, and would leave files out.
UNREADABLE = ("Permission denied", "could not open directory", "File name too long")
HOST_TROUBLE = ("No space left", "quota exceeded", "Input/output error", "Out of memory")
IGNORED_PATH = "Ignoring path "
# Entries that the baseline's index is yet to take in. Rewriting a large index is slow, and a
# workspace that is never sealed has no need of it.
PENDING = f"{TRUSTED}/pending-baseline"
CATCH_UP = f"""
[ -f {PENDING} ] || exit 0
GIT_DIR={BASELINE} git update-index -z --index-info <{PENDING}
rm {PENDING}
"""
NO_OBJECT = b"0" * 40
# A nested repository may have no commit, and is refused anyway: any id will do.
SOME_OBJECT = b"1" * 40


@dataclass(frozen=True)
class Touched:
    removed: list[bytes]
    modified: list[bytes]
    added: list[bytes] = field(default_factory=list)
    # New directories that are git repositories themselves.
    repositories: list[bytes] = field(default_factory=list)

    @property
    def written(self) -> list[bytes]:
        return self.modified + self.added


async def find_touched(trusted: Trusted) -> Touched:
    await trusted.script(CATCH_UP)
    with blaming_the_files():
        await trusted.baseline.run("update-index", "-q", "--refresh")
    fields = await _list(trusted, "diff-files", "--name-status", "--ignore-submodules=dirty")
    tracked = list(zip(fields[::2], fields[1::2], strict=True))
    new = await _list_untracked(trusted)
    return Touched(
        removed=[path for status, path in tracked if status == b"D"],
        modified=[path for status, path in tracked if status != b"D"],
        added=[path for path in new if not path.endswith(b"/")],
        repositories=[path[:-1] for path in new if path.endswith(b"/")],
    )


async def mark_baseline(trusted: Trusted, layer: Layer) -> Touched:
    """From now on, the files as they stand count as unchanged. Returns what had changed."""
    touched = await find_touched(trusted)
    links = await asyncio.to_thread(set, filter(layer.has_link, touched.written))
    files = [path for path in touched.written if path not in links]
    with blaming_the_files():
        await stage(trusted.baseline, Touched(touched.removed, files), {}, "--info-only")
        # Git compares a file with its hash, but a link with its stored object.
        await stage(trusted.baseline, Touched([], sorted(links)), {})
    return touched


async def list_ignored(trusted: Trusted) -> list[bytes]:
    """A directory stands for all that is in it."""
    paths = await _list_untracked(trusted, "--ignored", "--directory")
    return [path.rstrip(b"/") for path in paths]


async def stage(
    git: GitRunner, touched: Touched, environment: Mapping[str, str], *options: str
) -> None:
    entries = [b"0 %s\t%s" % (NO_OBJECT, path) for path in touched.removed]
    link = b"%s %s\t" % (SUBMODULE_MODE.encode(), SOME_OBJECT)
    entries += [link + path for path in touched.repositories]
    steps = [
        (["--index-info"], entries),
        ([*options, "--add", "--replace", "--stdin"], touched.written),
    ]
    for arguments, lines in steps:
        if not lines:
            continue
        output = await git.run(
            "update-index", "-z", *arguments, stdin=nul_terminated(lines), environment=environment
        )
        refuse_ignored_path(output)


def refuse_ignored_path(output: Output) -> None:
    if IGNORED_PATH in output.stderr:
        path = output.stderr.partition(IGNORED_PATH)[2].partition("\n")[0]
        raise UnusableTreeError(f"Git does not allow the path {path}.")


@contextmanager
def blaming_the_files() -> Iterator[None]:
    try:
        yield
    except GitTimeoutError as error:
        raise UnusableTreeError(f"The files could not be read in time: {error}") from None
    except GitError as error:
        if not error.stderr or any(words in error.stderr for words in HOST_TROUBLE):
            raise
        raise UnusableTreeError(f"Git refuses the files: {error.stderr}") from None


async def _list_untracked(trusted: Trusted, *options: str) -> list[bytes]:
    return await _list(trusted, "ls-files", "--others", "--exclude-standard", *options)


async def _list(trusted: Trusted, *arguments: str) -> list[bytes]:
    with blaming_the_files():
        output = await trusted.baseline.run(*arguments, "-z")
    if output.exit_code is None:
        raise UnusableTreeError("The checkout holds too many new files to list.")
    if any(words in output.stderr for words in UNREADABLE):
        raise UnusableTreeError(f"Some files cannot be read: {output.stderr}")
    return output.stdout.split(b"\0")[:-1]
