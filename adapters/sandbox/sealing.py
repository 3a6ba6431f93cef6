"""Turns what programs changed in a checkout, since its baseline, into a commit."""

import asyncio
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from adapters.git.candidates import check_sizes, read_candidate, readable, too_many_files
from adapters.git.runner import GitError, GitRunner, GitTimeoutError
from adapters.sandbox.checkout import TRUSTED, Checkout
from bot.domain.artifacts import SUBMODULE_MODE, Candidate, Signature, SizeLimits
from bot.ports import UnusableTreeError

# The checkout's own index must go on describing what was checked out.
SEALING_INDEX = {"GIT_INDEX_FILE": f"{TRUSTED}/sealing-index"}
# Git only warns of these, and would leave files out.
UNREADABLE = ("Permission denied", "could not open directory", "File name too long")
HOST_TROUBLE = ("No space left", "quota exceeded", "Input/output error", "Out of memory")
IGNORED_PATH = "Ignoring path "


@dataclass(frozen=True)
class Touched:
    removed: list[bytes]
    written: list[bytes]
    # New directories that are git repositories themselves.
    repositories: list[bytes]


class Sealer:
    def __init__(self, checkout: Checkout, base: str) -> None:
        self._checkout = checkout
        self._base = base
        # What the baseline's index does not hold: nested repositories, and ignored paths.
        self._repositories: set[bytes] = set()
        self._ignored: set[bytes] = set()
        self._baseline_ns = 0

    async def mark_baseline(self) -> None:
        """From now on, the files as they stand count as unchanged."""
        with _blaming_the_files():
            touched = await self._find_touched()
            self._repositories.update(touched.repositories)
            files = replace(touched, repositories=[])
            await self._stage(self._checkout.baseline, files, {}, "--info-only")
            ignored = await self._list_untracked("--ignored", "--directory")
        self._ignored = {path.rstrip(b"/") for path in ignored}
        # The file system's clock, which is the one that stamps the files.
        self._checkout.directory.touch()
        self._baseline_ns = self._checkout.directory.stat().st_ctime_ns

    async def seal(self, message: str, author: Signature, limits: SizeLimits) -> Candidate | None:
        git = self._checkout.commits
        with _blaming_the_files():
            touched = await self._find_touched()
        if not (touched.removed or touched.written or touched.repositories):
            return None
        # Checked before anything is read, so that a flood costs neither time nor memory.
        if len(touched.written) > limits.files:
            raise too_many_files(limits)
        check_sizes(await asyncio.to_thread(self._measure, touched.written), limits)

        await git.run("read-tree", self._base, environment=SEALING_INDEX)
        with _blaming_the_files():
            await self._stage(git, touched, SEALING_INDEX)
        tree = await git.line("write-tree", environment=SEALING_INDEX)
        commit = await git.line(
            *("commit-tree", tree, "-p", self._base),
            stdin=message.replace("\0", "").rstrip("\n").encode(errors="replace") + b"\n",
            environment=_identity(author),
        )
        candidate = await read_candidate(git, self._base, commit, limits)
        if candidate:
            # The same check as before a push, while the agent can still be told.
            with _blaming_the_files():
                await git.import_pack(candidate.artifact.pack)
        return candidate

    async def _find_touched(self) -> Touched:
        await self._checkout.baseline.run("update-index", "-q", "--refresh")
        fields = await self._list("diff-files", "--name-status", "--ignore-submodules=dirty")
        tracked = list(zip(fields[::2], fields[1::2], strict=True))
        new = await asyncio.to_thread(self._without_leftovers, await self._list_untracked())
        nested = [path[:-1] for path in new if path.endswith(b"/")]
        return Touched(
            removed=[path for status, path in tracked if status == b"D"],
            written=[path for status, path in tracked if status != b"D"]
            + [path for path in new if not path.endswith(b"/")],
            repositories=[path for path in nested if path not in self._repositories],
        )

    async def _list_untracked(self, *options: str) -> list[bytes]:
        return await self._list("ls-files", "--others", "--exclude-standard", *options)

    async def _list(self, *arguments: str) -> list[bytes]:
        output = await self._checkout.baseline.run(*arguments, "-z")
        if output.exit_code is None:
            raise UnusableTreeError("The checkout holds too many new files to list.")
        if any(words in output.stderr for words in UNREADABLE):
            raise UnusableTreeError(f"Some files cannot be read: {output.stderr}")
        return output.stdout.split(b"\0")[:-1]

    def _without_leftovers(self, paths: list[bytes]) -> list[bytes]:
        """Drop what `setup` left, and only a change to .gitignore has brought to light."""
        if not self._ignored:
            return paths
        return [
            path
            for path in paths
            if self._ignored.isdisjoint(_with_parents(path))
            or self._stat(path).st_ctime_ns > self._baseline_ns
        ]

    def _measure(self, paths: list[bytes]) -> dict[str, int]:
        return {readable(path): self._stat(path).st_size for path in paths}

    def _stat(self, path: bytes) -> os.stat_result:
        try:
            return (self._checkout.files / os.fsdecode(path)).lstat()
        except OSError as error:
            raise UnusableTreeError(f"{readable(path)} cannot be read: {error.strerror}") from None

    async def _stage(
        self, git: GitRunner, touched: Touched, environment: Mapping[str, str], *options: str
    ) -> None:
        entries = [b"0 %s\t%s" % (b"0" * len(self._base), path) for path in touched.removed]
        # A nested repository may have no commit, and is refused anyway: any id will do.
        link = f"{SUBMODULE_MODE} {self._base}\t".encode()
        entries += [link + path for path in touched.repositories]
        steps = [
            (["--index-info"], entries),
            ([*options, "--add", "--replace", "--stdin"], touched.written),
        ]
        for arguments, lines in steps:
            if not lines:
                continue
            stdin = b"\0".join(lines) + b"\0"
            output = await git.run(
                "update-index", "-z", *arguments, stdin=stdin, environment=environment
            )
            if IGNORED_PATH in output.stderr:
                path = output.stderr.partition(IGNORED_PATH)[2].partition("\n")[0]
                raise UnusableTreeError(f"Git does not allow the path {path}.")


@contextmanager
def _blaming_the_files() -> Iterator[None]:
    try:
        yield
    except GitTimeoutError as error:
        raise UnusableTreeError(f"The files could not be read in time: {error}") from None
    except GitError as error:
        if not error.stderr or any(words in error.stderr for words in HOST_TROUBLE):
            raise
        raise UnusableTreeError(f"Git refuses the files: {error.stderr}") from None


def _with_parents(path: bytes) -> Iterable[bytes]:
    name = PurePosixPath(os.fsdecode(path))
    return map(bytes, [name, *name.parents])


def _identity(author: Signature) -> dict[str, str]:
    fields = {"NAME": author.name, "EMAIL": author.email, "DATE": f"@{author.at} +0000"}
    return {
        f"GIT_{role}_{name}": value
        for role in ("AUTHOR", "COMMITTER")
        for name, value in fields.items()
    }
