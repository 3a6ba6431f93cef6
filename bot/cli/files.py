"""Keys, tokens and settings on the disk: private, bounded, and whole or not at all."""

import os
import tempfile
from pathlib import Path

from bot.cli.errors import UsageError

_MAX_BYTES = 1024 * 1024


def read_small(file: Path, name: str) -> bytes:
    """`name` is what the operator knows it by."""
    try:
        with file.open("rb") as source:
            data = source.read(_MAX_BYTES + 1)
    except OSError as error:
        # Without the path, which may be a key that was pasted in its place.
        raise UsageError(f"{name} cannot be read: {error.strerror}") from error
    if len(data) > _MAX_BYTES:
        raise UsageError(f"{name} is over the limit of {_MAX_BYTES:,} bytes")
    return data


def write_privately(path: Path, text: str, *, replaces: bool = True) -> None:
    """On the disk when it returns. Unless it `replaces`, it may raise FileExistsError."""
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=path.parent) as private:
        draft = Path(private, path.name)
        draft.touch(mode=0o600)
        draft.write_text(text)
        flush(draft)
        (os.replace if replaces else os.link)(draft, path)
    flush(path.parent)


def flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
