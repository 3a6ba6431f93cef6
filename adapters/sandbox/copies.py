"""Finds the tracked files that `setup` copied, as `pip install .` does with a project's source.

Tests may run the copy, so a change to the original must not be hidden behind it.
"""

import hashlib
import stat
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from adapters.git.directories import walk
from adapters.sandbox.layers import FILES_PART


def find_copied(layer: Path, tracked: Iterable[str]) -> list[str]:
    """No program is running in the layer, so what is a plain file here stays one."""
    originals = {f"{FILES_PART}/{path}" for path in tracked}
    lookalikes = defaultdict(list)
    for path, status in walk(layer):
        if stat.S_ISREG(status.st_mode) and status.st_size:
            lookalikes[path.rpartition("/")[2], status.st_size].append(path)

    copied = set()
    for paths in lookalikes.values():
        if originals.isdisjoint(paths) or originals.issuperset(paths):
            continue
        folders_by_content = defaultdict(set)
        for path in set(paths) - originals:
            folders_by_content[_digest(layer / path)].add(PurePosixPath(path).parent.name)
        for path in originals.intersection(paths):
            if folders := folders_by_content.get(_digest(layer / path)):
                name = PurePosixPath(path).relative_to(FILES_PART)
                # Copied with its directory, where a new file would be missed just the same.
                copied.add(f"{name.parent}/" if name.parent.name in folders else str(name))
    return sorted(copied)


def _digest(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError:
        # What its owner cannot read, no test can.
        return bytes(path)
