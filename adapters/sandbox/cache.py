"""Environments that were built on a repository's base, kept for the commits that they also fit."""

import asyncio
import hashlib
import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from adapters.git.candidates import Entry, list_entries
from adapters.git.directories import disk_errors_as_infrastructure, locked
from adapters.git.mirror import Mirrors
from adapters.git.process import together
from adapters.git.runner import GitError
from adapters.git.store import hold, mark_used, record_size
from adapters.sandbox.building import build_on_base
from adapters.sandbox.checkout import Checkout, Surroundings
from adapters.sandbox.environment import Environment, load_environment
from adapters.sandbox.inputs import outdates
from adapters.sandbox.layers import empty_layer
from bot.domain.runs import Setup
from bot.ports import Remote

# Raise it when what a layer holds changes.
LAYOUT_VERSION = 2
# Each workspace pays for the difference, so past this many files one new build is cheaper.
MAX_DRIFT_FILES = 2_000
MAX_ENVIRONMENTS_TRIED = 8
BUILDING_LOCK = ".building"
# Layers are never flushed to disk, so one from before a power cut cannot be trusted.
BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


@dataclass(frozen=True)
class Cached:
    directory: Path
    environment: Environment
    # From the commit whose files it has to the one that was asked for.
    changes: Sequence[Entry]


class EnvironmentCache:
    """One repository's environments for one `setup`."""

    def __init__(
        self, mirrors: Mirrors, remote: Remote, setup: Setup, surroundings: Surroundings
    ) -> None:
        self._git = mirrors.git(remote)
        self._shelf = mirrors.store.shelf(remote.repository_id)
        self._setup = setup
        self._surroundings = surroundings
        self._prefix = f"environment-{_recipe(setup, surroundings.toolchains)}"

    async def guess(self, held: ExitStack) -> Cached | None:
        """The one that is most likely to fit. This needs no commit in the mirror."""
        with disk_errors_as_infrastructure():
            for directory in self._most_recently_used()[:1]:
                if environment := await _held_environment(directory, held):
                    return Cached(directory, environment, [])
        return None

    async def obtain(self, base: str, held: ExitStack) -> Cached:
        """Nothing removes it until `held` closes."""
        with disk_errors_as_infrastructure():
            if cached := await self._find(base, held):
                return cached
            async with locked(self._shelf / BUILDING_LOCK):
                return await self._find(base, held) or await self._build(base, held)

    async def _find(self, base: str, held: ExitStack) -> Cached | None:
        for directory in self._most_recently_used():
            with ExitStack() as looking:
                environment = await _held_environment(directory, looking)
                if environment and (cached := await self._fit(directory, environment, base)):
                    mark_used(directory)
                    held.push(looking.pop_all())
                    return cached
        return None

    def _most_recently_used(self) -> list[Path]:
        used = {}
        for directory in self._shelf.glob(f"{self._prefix}*"):
            with suppress(FileNotFoundError):
                used[directory] = directory.stat().st_mtime_ns
        return sorted(used, key=used.__getitem__, reverse=True)[:MAX_ENVIRONMENTS_TRIED]

    async def _fit(self, directory: Path, environment: Environment, base: str) -> Cached | None:
        if environment.commit == base:
            return Cached(directory, environment, [])
        try:
            changes, _ = await together(
                list_entries(self._git, environment.commit, base, MAX_DRIFT_FILES),
                self._require_descent(environment, base),
            )
        except GitError:
            return None
        if changes is None or await asyncio.to_thread(outdates, changes, self._setup, environment):
            return None
        return Cached(directory, environment, changes)

    async def _require_descent(self, environment: Environment, base: str) -> None:
        """Setup may run any of its commit's code.

        So what it did on one branch must not reach another that never accepted that code.
        """
        if self._setup.commands:
            await self._git.run("merge-base", "--is-ancestor", environment.built_on, base)

    async def _build(self, base: str, held: ExitStack) -> Cached:
        """In scratch space, so that only a finished environment ever reaches the shelf."""
        layer = empty_layer(self._surroundings.new_path(self._prefix))
        environment = await build_on_base(Checkout(layer, self._surroundings), base, self._setup)
        await asyncio.to_thread(environment.save, layer.directory)
        await asyncio.to_thread(record_size, layer.directory)
        hold(layer.directory, held)
        return Cached(layer.directory.rename(self._shelf / layer.directory.name), environment, [])


async def _held_environment(directory: Path, held: ExitStack) -> Environment | None:
    return await asyncio.to_thread(load_environment, directory) if hold(directory, held) else None


def _recipe(setup: Setup, toolchains: Sequence[Path]) -> str:
    """All that an environment depends on, apart from the repository's files."""
    facts: list[object] = [LAYOUT_VERSION, BOOT_ID.read_text(), os.geteuid(), setup.commands]
    if setup.commands:
        # Installing or upgrading a program changes its directory's time.
        for root in (*toolchains, Path("/usr"), Path("/usr/local")):
            programs = root / "bin"
            changed_ns = programs.stat().st_mtime_ns if programs.exists() else None
            facts += [str(root), str(root.resolve()), changed_ns]
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]
