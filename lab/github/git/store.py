"""The seam between the stand-in and wherever a repository's objects and refs live."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Protocol

NO_SHA = "0" * 40


@dataclass(frozen=True)
class GitObject:
    sha: str
    kind: str
    data: bytes


def framed(kind: str, data: bytes) -> tuple[str, bytes]:
    """An object's SHA, and the bytes that git hashes and stores."""
    stored = f"{kind} {len(data)}\0".encode() + data
    return hashlib.sha1(stored).hexdigest(), stored


class GitStore(Protocol):
    """Synchronous, so that a handler's checks and its writes are one step."""

    @property
    def refs(self) -> Mapping[str, str]: ...

    @property
    def default_branch(self) -> str: ...

    def set_default_branch(self, branch: str) -> None: ...

    def set_ref(self, ref: str, sha: str | None) -> None: ...

    def read(self, sha: str) -> GitObject | None:
        """The object with this SHA, which may be abbreviated."""

    def write(self, kind: str, data: bytes) -> str: ...

    def commits(self, tip: str, without: Collection[str]) -> list[str]:
        """What `tip` reaches and none of `without` does, parents first."""

    def close(self) -> None:
        """Frees what the store holds open. It stays usable."""
