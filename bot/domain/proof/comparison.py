"""All that a pull request changes, from where its branch left upstream."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from bot.domain.artifacts import Artifact

MAX_FILES = 10_000
MAX_FILE_BYTES = 2 * 1024 * 1024
MAX_READ_BYTES = 16 * 1024 * 1024
MAX_READ_LINES = 500_000


@dataclass(frozen=True)
class Selection:
    """Which changed paths to read, and which to lay over the base."""

    is_read: Callable[[str], bool]
    is_laid_over: Callable[[str], bool]


@dataclass(frozen=True)
class Edit:
    path: str
    status: Literal["added", "modified", "deleted"]
    # Both are empty for a file that was not selected, or is too large.
    old: str = field(default="", repr=False)
    new: str = field(default="", repr=False)
    is_too_large: bool = False


@dataclass(frozen=True)
class Comparison:
    # Where the branch left upstream.
    base: Artifact
    edits: tuple[Edit, ...]
    # The base with the selected paths as the candidate has them. It is never published.
    overlaid: Artifact
