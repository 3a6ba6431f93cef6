"""Moves an idle cached environment's files along with the base.

Each workspace writes the files in which its base differs, so that difference must stay small.
"""

import asyncio
import stat
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

import structlog

from adapters.git.candidates import Entry
from adapters.git.directories import lock_if_free
from adapters.sandbox.baseline import PENDING, stage
from adapters.sandbox.cache import BUILDING_LOCK, Cached
from adapters.sandbox.checkout import Checkout, Surroundings
from adapters.sandbox.environment import RECORD_FILE, load_environment
from adapters.sandbox.layers import FILES_PART, Layer
from adapters.sandbox.switching import switch
from bot.ports import InfrastructureError

log = structlog.get_logger()


async def advance_if_idle(cached: Cached, base: str, surroundings: Surroundings) -> None:
    directory = cached.directory
    try:
        with ExitStack() as held:
            # With the first lock, those who need it wait for us instead of building another.
            if (
                cached.changes
                and lock_if_free(directory.parent / BUILDING_LOCK, held)
                and lock_if_free(directory, held)
                and await asyncio.to_thread(_is_safe_to_advance, cached)
            ):
                await _advance(cached, base, surroundings)
    except (OSError, InfrastructureError) as error:
        # Housekeeping is no reason to lose the work that came before it.
        log.warning("environment_not_advanced", error=str(error))


async def _advance(cached: Cached, base: str, surroundings: Surroundings) -> None:
    layer = Layer(cached.directory)
    # Without its record, an environment that is left half-way is never used.
    (cached.directory / RECORD_FILE).unlink()
    async with Checkout(layer, surroundings).trusted(writes_files=True) as trusted:
        touched = await switch(trusted, layer, cached.environment, base, cached.changes)
        await stage(trusted.baseline, touched, {}, "--info-only")
        await trusted.script(f"rm {PENDING}")
    await asyncio.to_thread(replace(cached.environment, commit=base).save, cached.directory)


def _is_safe_to_advance(cached: Cached) -> bool:
    is_as_we_found_it = load_environment(cached.directory) == cached.environment
    return is_as_we_found_it and not _displaces_anything(cached.directory, cached.changes)


def _displaces_anything(directory: Path, changes: Sequence[Entry]) -> bool:
    """What `setup` left at a new file's path must stay, for the commits without that file."""
    for added in (PurePosixPath(entry.path) for entry in changes if entry.status == "added"):
        with suppress(FileNotFoundError):
            for parent in reversed(added.parents):
                if not stat.S_ISDIR((directory / FILES_PART / parent).lstat().st_mode):
                    return True
            (directory / FILES_PART / added).lstat()
            return True
    return False
