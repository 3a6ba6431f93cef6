"""Turns what programs changed in a checkout, since it was opened, into a commit."""

import asyncio
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePosixPath

from adapters.git.candidates import check_sizes, read_candidate, readable, too_many_files
from adapters.git.commits import write_commit
from adapters.git.directories import disk_errors_as_infrastructure
from adapters.git.merging import merge_commits, refuse_conflict_markers, settled_tree
from adapters.git.runner import GitRunner
from adapters.sandbox.baseline import Touched, blaming_the_files, find_touched, stage
from adapters.sandbox.checkout import Checkout
from adapters.sandbox.environment import Environment
from adapters.sandbox.pointers import refuse_changes_to_lfs
from adapters.sandbox.trusted import TRUSTED
from bot.domain.artifacts import Artifact, Candidate, Signature, SizeLimits
from bot.ports import UnusableTreeError

# The checkout's own index must go on describing what was checked out.
SEALING_INDEX = {"GIT_INDEX_FILE": f"{TRUSTED}/sealing-index"}
MERGING_INDEX = {"GIT_INDEX_FILE": f"{TRUSTED}/merging-index"}


class Sealer:
    def __init__(
        self, checkout: Checkout, environment: Environment, base: str, artifact: Artifact | None
    ) -> None:
        """The files are those of the artifact, or else of the base."""
        self._checkout = checkout
        self._environment = environment
        self._base = base
        self._artifact = artifact
        self._start = artifact.commit if artifact else base
        self._merged = artifact.merged if artifact else None
        # The file system's clock, which is the one that stamps the files.
        with disk_errors_as_infrastructure():
            checkout.surroundings.scratch.touch()
            self._opened_ns = checkout.surroundings.scratch.stat().st_ctime_ns

    async def seal(self, message: str, author: Signature, limits: SizeLimits) -> Candidate | None:
        if self._artifact and self._artifact.base != self._base:
            raise ValueError("Sealed on another base, an artifact would undo what that gained.")
        async with self._checkout.trusted() as trusted:
            touched = await asyncio.to_thread(self._without_leftovers, await find_touched(trusted))
            if touched == Touched([], []) and self._start == self._base:
                return None
            # Checked before anything is read, so that a flood costs neither time nor memory.
            if len(touched.written) > limits.files:
                raise too_many_files(limits)
            check_sizes(await asyncio.to_thread(self._measure, touched.written), limits)

            git = trusted.commits
            commit = await self._commit(git, touched, message, author)
            base, merged = self._base, self._merged
            old = base
            if merged:
                # Merged anew, since the artifact may already hold an agent's resolution.
                merge = await merge_commits(git, base, merged)
                old = await settled_tree(git, base, merged, merge, MERGING_INDEX)
            candidate = await read_candidate(
                git, base, commit, limits, merged=merged, compared_with=old
            )
            if not (candidate.changes or merged):
                return None
            if self._start != base:
                await refuse_conflict_markers(git, base, commit)
            await refuse_changes_to_lfs(git, candidate, old, touched.written, SEALING_INDEX)
            # The same check as before a push, while the agent can still be told.
            with blaming_the_files():
                await git.import_pack(candidate.artifact.pack)
            return candidate

    async def _commit(
        self, git: GitRunner, touched: Touched, message: str, author: Signature
    ) -> str:
        await git.run("read-tree", self._start, environment=SEALING_INDEX)
        with blaming_the_files():
            await stage(git, touched, SEALING_INDEX)
        tree = await git.line("write-tree", environment=SEALING_INDEX)
        parents = filter(None, [self._base, self._merged])
        return await write_commit(git, tree, parents, message, author)

    def _without_leftovers(self, touched: Touched) -> Touched:
        """Drop what `setup` left: repositories, and what a changed .gitignore brought to light."""
        ignored = set(self._environment.ignored)
        known = set(map(os.fsencode, self._environment.repositories))

        def is_new(path: bytes) -> bool:
            return (
                not ignored
                or ignored.isdisjoint(_with_parents(path))
                or self._stat(path).st_ctime_ns > self._opened_ns
            )

        nested = [path for path in touched.repositories if path not in known and is_new(path)]
        return replace(touched, added=list(filter(is_new, touched.added)), repositories=nested)

    def _measure(self, paths: list[bytes]) -> dict[str, int]:
        return {readable(path): self._stat(path).st_size for path in paths}

    def _stat(self, path: bytes) -> os.stat_result:
        try:
            return self._checkout.layer.lstat(path)
        except OSError as error:
            raise UnusableTreeError(f"{readable(path)} cannot be read: {error.strerror}") from None


def _with_parents(path: bytes) -> Iterable[str]:
    name = PurePosixPath(os.fsdecode(path))
    return map(str, [name, *name.parents])
