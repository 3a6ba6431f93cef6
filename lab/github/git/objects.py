"""Git's commit and tree formats."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from lab.github.git.store import GitStore

FILE, SYMLINK, DIRECTORY, SUBMODULE = "100644", "120000", "40000", "160000"
ABBREVIATED_SHA = re.compile(r"[0-9a-f]{4,40}")
FULL_SHA = re.compile(r"[0-9a-f]{40}")


@dataclass(frozen=True)
class Signature:
    name: str
    email: str
    time: int

    @classmethod
    def parse(cls, line: str) -> Self:
        name, _, rest = line.partition("<")
        email, _, when = rest.partition(">")
        seconds = re.search(r"\d+", when)
        return cls(name.strip(), email, int(seconds[0]) if seconds else 0)

    def __str__(self) -> str:
        return f"{self.name} <{self.email}> {self.time} +0000"


@dataclass(frozen=True)
class Commit:
    sha: str
    tree: str
    parents: list[str]
    author: Signature
    committer: Signature
    message: str


class Entry(NamedTuple):
    mode: str
    sha: str

    @property
    def kind(self) -> str:
        return {DIRECTORY: "tree", SUBMODULE: "commit"}.get(self.mode, "blob")


def read_data(store: GitStore, sha: str) -> bytes:
    found = store.read(sha)
    if found is None:
        raise KeyError(sha)
    return found.data


def peel(store: GitStore, sha: str) -> str | None:
    """The commit that `sha` names, through any annotated tags."""
    found = store.read(sha)
    while found and found.kind == "tag":
        found = store.read(found.data.split()[1].decode())
    return found.sha if found and found.kind == "commit" else None


def read_commit(store: GitStore, sha: str) -> Commit:
    head, _, message = read_data(store, sha).decode(errors="replace").partition("\n\n")
    lines = [line.partition(" ")[::2] for line in head.split("\n")]
    fields = dict(lines)
    parents = [value for name, value in lines if name == "parent"]
    author, committer = Signature.parse(fields["author"]), Signature.parse(fields["committer"])
    return Commit(sha, fields["tree"], parents, author, committer, message.rstrip("\n"))


def write_commit(
    store: GitStore,
    tree: str,
    parents: Sequence[str],
    message: str,
    author: Signature,
    committer: Signature,
) -> str:
    text = commit_text(tree, parents, message.rstrip("\n") + "\n", author, committer)
    return store.write("commit", text.encode(errors="replace"))


def commit_text(
    tree: str, parents: Sequence[str], message: str, author: Signature, committer: Signature
) -> str:
    lines = [f"tree {tree}", *(f"parent {parent}" for parent in parents)]
    return "\n".join([*lines, f"author {author}", f"committer {committer}", "", message])


def read_tree(store: GitStore, sha: str | None) -> dict[str, Entry]:
    """None stands for the empty tree."""
    data = read_data(store, sha) if sha else b""
    return {
        name.decode(errors="surrogateescape"): Entry(mode.decode(), target.hex())
        for mode, name, target in re.findall(rb"0?(\d+) ([^\0]+)\0(.{20})", data, re.DOTALL)
    }


def write_tree(store: GitStore, entries: Mapping[str, Entry]) -> str:
    def encoded(text: str) -> bytes:
        return text.encode(errors="surrogateescape")

    # Git sorts a directory as if its name ended in a slash.
    names = sorted(entries, key=lambda name: encoded(name + "/" * (entries[name].kind == "tree")))
    rows = (encoded(f"{entries[n].mode} {n}\0") + bytes.fromhex(entries[n].sha) for n in names)
    return store.write("tree", b"".join(rows))
