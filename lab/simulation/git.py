"""The git port, on the stand-in's in-memory git."""

from typing import Literal

from adapters.git.merging import NOBODY
from adapters.git.push import TRANSIENT
from bot.domain.artifacts import (
    ABSENT_MODE,
    Artifact,
    Candidate,
    Change,
    Graft,
    Grafted,
    Signature,
    SizeLimits,
)
from bot.domain.proof.comparison import Comparison, Edit, Selection
from bot.ports import (
    InfrastructureError,
    PushResult,
    Remote,
)
from lab.github import ConnectionLost
from lab.github.git import objects, trees
from lab.github.git.direct import push_with_lease
from lab.github.git.merging import Conflict, merge_base, merge_trees
from lab.github.git.objects import read_commit, read_data, write_commit
from lab.github.git.store import GitStore
from lab.github.git.wire import RefUpdate
from lab.github.model import HEADS
from lab.simulation.checks.authority import AuthorityChecks
from lab.simulation.network import Network
from lab.simulation.stage import Stage

# What a file holds while it is in conflict.
MARKER = "<<<<<<<"
# The stand-in's answer to a fetch that it would have served from a repository on disk.
_WOULD_SERVE = 501


def _status(change: trees.Change) -> Literal["added", "modified", "deleted"]:
    return "deleted" if change.new is None else "modified" if change.old else "added"


def changes_between(store: GitStore, base: str, commit: str) -> tuple[Change, ...]:
    return tuple(
        Change(
            path,
            _status(trees.Change(path, old, new)),
            old.mode if old else ABSENT_MODE,
            new.mode if new else ABSENT_MODE,
            len(added := read_data(store, new.sha) if new else b""),
            added,
            new.sha if new else "",
        )
        for path, old, new in trees.diff_commits(store, base, commit)
    )


def _candidate(store: GitStore, base: str, commit: str) -> Candidate | None:
    changes = changes_between(store, base, commit)
    diff = "".join(f"+++ {each.path}\n+{each.added.decode()}\n" for each in changes)
    # The objects are in the stand-in's store already, so the pack has nothing to carry.
    artifact = Artifact(commit, read_commit(store, commit).tree, base, b"")
    return Candidate(artifact, changes, diff, diff_is_whole=True) if changes else None


def commit_tree(
    store: GitStore, tree: str, base: str, merged: str | None, message: str, author: Signature
) -> Candidate | None:
    by = objects.Signature(author.name, author.email, author.at)
    commit = write_commit(store, tree, [base, *filter(None, [merged])], message, by, by)
    if merged:
        return Candidate(Artifact(commit, tree, base, b"", merged), (), "", diff_is_whole=True)
    return _candidate(store, base, commit)


class SimulatedGit:
    def __init__(self, stage: Stage, network: Network, checks: AuthorityChecks) -> None:
        self._tasks = checks.tasks
        self._repository = stage.repository
        self._network = network

    async def push(
        self, remote: Remote, artifact: Artifact, branch: str, expected: str | None
    ) -> PushResult:
        return await self._move(remote, branch, expected, artifact.commit)

    async def delete_branch(self, remote: Remote, branch: str, expected: str) -> PushResult:
        return await self._move(remote, branch, expected, None)

    async def _move(
        self, remote: Remote, branch: str, expected: str | None, commit: str | None
    ) -> PushResult:
        update = RefUpdate(HEADS + branch, expected, commit)
        try:
            result = await push_with_lease(self._network.send, remote.url, remote.token, update)
        except ConnectionLost:
            raise InfrastructureError("the push was cut off") from None
        tip = self._repository.tip(branch)
        if result.refusal is None or (result.status == 200 and tip == commit):
            return PushResult("pushed")
        if result.status == 200 and (tip != expected or result.refusal == "stale info"):
            return PushResult("stale")
        if result.status in (200, 403) and not TRANSIENT.search(result.refusal):
            return PushResult("refused", result.refusal)
        raise InfrastructureError(f"the push got {result.status}")

    async def graft(
        self,
        remote: Remote,
        base: str,
        graft: Graft,
        message: str,
        author: Signature,
        limits: SizeLimits,
    ) -> Grafted:
        await self.fetch(remote)
        store, merged = self._repository.git, None if graft.since else graft.source
        since = graft.since or merge_base(store, base, graft.source)
        tree, conflicts = trees.tree_of(store, base), []
        for change in trees.diff_commits(store, since, graft.source):
            try:
                tree = merge_trees(store, tree, [change])
            except Conflict:
                tree = trees.put_files(store, tree, {change.path: MARKER})
                conflicts.append(change.path)
        if since == graft.source or tree is None:
            return Grafted(None)
        if candidate := commit_tree(store, tree, base, merged, message, author):
            carried = "" if merged else self._tasks.get(graft.source, "")
            self._tasks[candidate.artifact.commit] = carried
        return Grafted(candidate, tuple(conflicts))

    async def describe(
        self, remote: Remote, commit: str, base: str, limits: SizeLimits
    ) -> Candidate | None:
        await self.fetch(remote)
        store = self._repository.git
        return _candidate(store, merge_base(store, base, commit) or base, commit)

    async def compare(
        self, remote: Remote, artifact: Artifact, upstream: str, selection: Selection
    ) -> Comparison:
        store = self._repository.git
        fork = merge_base(store, upstream, artifact.commit) or upstream
        changes = trees.diff_commits(store, fork, artifact.commit)
        edits = tuple(Edit(each.path, _status(each)) for each in changes)
        tests = {each.path: each.new for each in changes if selection.is_laid_over(each.path)}
        base = Artifact(fork, read_commit(store, fork).tree, fork, b"")
        overlaid = commit_tree(store, trees.edit(store, base.tree, tests), fork, None, "", NOBODY)
        return Comparison(base, edits, overlaid.artifact if overlaid else base)

    async def fetch(self, remote: Remote) -> None:
        url = f"{remote.url}/info/refs?service=git-upload-pack"
        headers = {"authorization": f"Bearer {remote.token}"}
        status, _, _ = await self._network.transport("GET", url, headers, b"")
        if status != _WOULD_SERVE:
            raise InfrastructureError(f"the fetch got {status}")
