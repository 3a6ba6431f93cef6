"""What an attempt produces: one commit, with enough about it to judge it without git."""

from dataclasses import dataclass, field
from typing import Literal

SUBMODULE_MODE = "160000"
SYMLINK_MODE = "120000"
ABSENT_MODE = "000000"


@dataclass(frozen=True)
class Change:
    """One path that differs from the base. A rename is a deletion and an addition."""

    path: str
    status: Literal["added", "modified", "deleted"]
    old_mode: str
    new_mode: str
    size_bytes: int
    # New lines of a text file; the whole of a binary file or a symlink's target.
    added: bytes = field(default=b"", repr=False)
    blob: str = ""


@dataclass(frozen=True)
class Artifact:
    """A commit on top of `base`. `pack` holds every object that `base` lacks."""

    commit: str
    tree: str
    base: str
    pack: bytes = field(repr=False)
    # The second parent, when the commit merges upstream. The pack leaves out its objects too.
    merged: str | None = None
    # GitHub has signed it, or has been asked and cannot.
    is_final: bool = False


@dataclass(frozen=True)
class Candidate:
    artifact: Artifact
    changes: tuple[Change, ...]
    # A unified diff for people, cut at a line's end when it is over the limit.
    diff: str = field(repr=False)
    diff_is_whole: bool


@dataclass(frozen=True)
class Graft:
    """Changes made elsewhere, to be carried onto a base by three-way merge."""

    source: str
    # The changes are those since this commit. None: a real merge, with `source` as a parent.
    since: str | None
    # The objects that `since` lacks, when `source` is not on the remote.
    pack: bytes = field(default=b"", repr=False)


@dataclass(frozen=True)
class Grafted:
    # None when the base has the changes already.
    candidate: Candidate | None
    # With any, the candidate holds conflict markers.
    conflicts: tuple[str, ...] = ()


@dataclass(frozen=True)
class SizeLimits:
    files: int = 1_000
    total_bytes: int = 20 * 1024 * 1024
    diff_bytes: int = 4 * 1024 * 1024


@dataclass(frozen=True)
class Signature:
    """Who a commit is by, and when (seconds since 1970)."""

    name: str
    email: str
    at: int
