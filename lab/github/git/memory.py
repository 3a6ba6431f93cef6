"""A repository in memory, with the SHAs that git would give."""

from collections.abc import Collection

from lab.github.git.objects import ABBREVIATED_SHA, peel, read_commit
from lab.github.git.store import GitObject, framed


class MemoryStore:
    def __init__(self, default_branch: str = "main") -> None:
        self.refs: dict[str, str] = {}
        self.default_branch = default_branch
        self._objects: dict[str, GitObject] = {}
        self._parents: dict[str, list[str]] = {}

    def set_default_branch(self, branch: str) -> None:
        self.default_branch = branch

    def set_ref(self, ref: str, sha: str | None) -> None:
        if sha:
            self.refs[ref] = sha
        else:
            self.refs.pop(ref, None)

    def read(self, sha: str) -> GitObject | None:
        if len(sha) == 40 or not ABBREVIATED_SHA.fullmatch(sha):
            return self._objects.get(sha)
        matches = [found for name, found in self._objects.items() if name.startswith(sha)]
        return matches[0] if len(matches) == 1 else None

    def write(self, kind: str, data: bytes) -> str:
        sha, _ = framed(kind, data)
        self._objects[sha] = GitObject(sha, kind, data)
        if kind == "commit":
            self._parents[sha] = read_commit(self, sha).parents
        return sha

    def commits(self, tip: str, without: Collection[str]) -> list[str]:
        wanted = self._reach([tip]) - self._reach(without)
        # A commit is written after its parents, so insertion order puts parents first.
        return [sha for sha in self._parents if sha in wanted]

    def close(self) -> None:
        """Nothing is held open."""

    def _reach(self, tips: Collection[str]) -> set[str]:
        reached: set[str] = set()
        waiting = [commit for tip in tips if (commit := peel(self, tip))]
        while waiting:
            if (sha := waiting.pop()) not in reached:
                reached.add(sha)
                waiting += self._parents[sha]
        return reached
