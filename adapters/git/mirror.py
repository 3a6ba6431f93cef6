"""A bare mirror per repository. It is only a cache: delete it and it comes back."""

import asyncio
import fcntl
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import TypeVar

from adapters.git.candidates import read_candidate
from adapters.git.comparing import compare_with
from adapters.git.directories import disk_errors_as_infrastructure, locked, remove, wait_for_lock
from adapters.git.merging import graft_onto
from adapters.git.process import together
from adapters.git.push import push_commit
from adapters.git.runner import PLAIN_ATTRIBUTES, GitError, HostGit
from adapters.git.store import Store, mark_used, record_size
from bot.domain.artifacts import Artifact, Candidate, Graft, Grafted, Signature, SizeLimits
from bot.domain.proof.comparison import Comparison, Selection
from bot.ports import InfrastructureError, PushResult, Remote, UnusableTreeError

FETCH_SECONDS = 1800
COMMIT_ID = re.compile(r"[0-9a-f]{40}")
REMOTE_FAILURE = re.compile(r"unable to access|could not read Username|not our ref|not found")

Result = TypeVar("Result")


class Mirrors:
    def __init__(self, directory: Path, quota_bytes: int | None = None) -> None:
        """The quota is for a process that opens no workspaces, since those see to it too."""
        self.store = Store(directory)
        self._quota_bytes = quota_bytes

    def objects(self, remote: Remote) -> Path:
        """The directory that other repositories borrow this one's objects from."""
        return self._git_dir(remote) / "objects"

    def git(self, remote: Remote) -> HostGit:
        return HostGit(self._git_dir(remote), remote, FETCH_SECONDS)

    @asynccontextmanager
    async def using(self, remote: Remote, *commits: str) -> AsyncIterator[None]:
        """Have these commits, in a mirror that no process's quota removes meanwhile."""
        try:
            with ExitStack() as held:
                await wait_for_lock(self._git_dir(remote), held, fcntl.LOCK_SH)
                with disk_errors_as_infrastructure():
                    mark_used(self._git_dir(remote))
                for commit in commits:
                    await self.fetch(remote, commit)
                yield
        finally:
            if self._quota_bytes is not None:
                await self.store.trim(self._quota_bytes)

    async def fetch(self, remote: Remote, commit: str) -> None:
        """Have `commit` and its history. The remote is asked only if they are missing."""
        _require_commit_id(commit)
        if await self._holds(remote, commit):
            return
        async with locked(self._git_dir(remote).parent):
            # Whoever had the lock may have just fetched it.
            if await self._holds(remote, commit):
                return
            try:
                await self._download(remote, commit)
            except GitError as error:
                if REMOTE_FAILURE.search(error.stderr) or not await self._drop_if_damaged(remote):
                    raise
                await self._download(remote, commit)

    async def repair(self, remote: Remote) -> bool:
        """After a failure to read: discard the mirror if it is damaged, and say so."""
        async with locked(self._git_dir(remote).parent):
            return await self._drop_if_damaged(remote)

    async def healing(self, remote: Remote, action: Callable[[], Awaitable[Result]]) -> Result:
        """If git fails in `action` because the mirror is damaged, discard that and repeat it."""
        try:
            return await action()
        except GitError:
            if not await self.repair(remote):
                raise
        return await action()

    async def push(
        self, remote: Remote, artifact: Artifact, branch: str, expected: str | None
    ) -> PushResult:
        async with self.borrowing(remote, artifact.pack, artifact.base, artifact.merged) as git:
            if await git.line("rev-parse", f"{artifact.commit}^{{tree}}") != artifact.tree:
                raise InfrastructureError(f"Commit {artifact.commit} lacks its recorded tree.")
            return await push_commit(git, remote.url, artifact.commit, branch, expected)

    async def delete_branch(self, remote: Remote, branch: str, expected: str) -> PushResult:
        _require_commit_id(expected)
        async with self.borrowing(remote, b"") as git:
            return await push_commit(git, remote.url, None, branch, expected)

    async def graft(
        self,
        remote: Remote,
        base: str,
        graft: Graft,
        message: str,
        author: Signature,
        limits: SizeLimits,
    ) -> Grafted:
        if graft.pack and not graft.since:
            raise ValueError("A merge's second parent must be on the remote, not in a pack.")
        _require_commit_id(graft.source)
        needed = (base, graft.since, None if graft.pack else graft.source)

        async def once() -> Grafted:
            async with self.borrowing(remote, graft.pack, *needed) as git:
                return await graft_onto(git, base, graft, message, author, limits)

        return await self.healing(remote, once)

    async def describe(
        self, remote: Remote, commit: str, base: str, limits: SizeLimits
    ) -> Candidate | None:
        git = self.git(remote)
        async with self.using(remote, base, commit):
            try:
                merge_base = await git.line("merge-base", base, commit)
                candidate = await read_candidate(git, merge_base, commit, limits)
            except GitError as error:
                # Finding no merge base is the one failure that git does not comment on.
                if not await self.repair(remote) and not error.stderr:
                    raise UnusableTreeError(f"{commit} shares no history with {base}.") from None
                raise
        return candidate if candidate.changes else None

    async def compare(
        self, remote: Remote, artifact: Artifact, upstream: str, selection: Selection
    ) -> Comparison:
        needed = dict.fromkeys([artifact.base, artifact.merged, upstream])

        async def once() -> Comparison:
            async with self.borrowing(remote, artifact.pack, *needed) as git:
                return await compare_with(git, artifact.commit, upstream, selection)

        return await self.healing(remote, once)

    @asynccontextmanager
    async def borrowing(
        self, remote: Remote, pack: bytes, *commits: str | None
    ) -> AsyncIterator[HostGit]:
        """A passing repository. The pack stays out of the mirror, which later sandboxes read."""
        async with self.using(remote, *filter(None, commits)), self.store.scratch() as git_dir:
            git = HostGit(git_dir, remote)
            await git.create()
            with disk_errors_as_infrastructure():
                (git_dir / "objects/info/alternates").write_bytes(bytes(self.objects(remote)))
                (git_dir / "info").mkdir()
                (git_dir / "info/attributes").write_text(PLAIN_ATTRIBUTES)
            try:
                if pack:
                    await git.import_pack(pack)
            except GitError:
                await self.repair(remote)
                raise
            yield git

    def _git_dir(self, remote: Remote) -> Path:
        return self.store.shelf(remote.repository_id) / "mirror.git"

    async def _holds(self, remote: Remote, commit: str) -> bool:
        # A fetch writes the ref last, so unlike the commit itself it proves a whole history.
        if not _may_have_ref(self._git_dir(remote), _ref_for(commit)):
            return False
        found = await self.git(remote).run(
            "cat-file", "-e", f"{_ref_for(commit)}^{{tree}}", may_fail=True
        )
        return found.exit_code == 0

    async def _download(self, remote: Remote, commit: str) -> None:
        git = self.git(remote)
        await asyncio.to_thread(_remove_debris, self._git_dir(remote))
        if not (self._git_dir(remote) / "HEAD").exists():
            await git.create()
        await git.run(
            *("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"),
            *("--", remote.url, f"+{commit}:{_ref_for(commit)}"),
        )
        await together(
            git.run("cat-file", "-e", f"{_ref_for(commit)}^{{tree}}"),
            asyncio.to_thread(record_size, self._git_dir(remote)),
        )

    async def _drop_if_damaged(self, remote: Remote) -> bool:
        check = await self.git(remote).run(
            "fsck", "--connectivity-only", "--no-dangling", may_fail=True
        )
        if check.exit_code != 0:
            # The directory itself carries its users' locks.
            await remove(*self._git_dir(remote).glob("*"))
        return check.exit_code != 0


def _require_commit_id(commit: str) -> None:
    if not COMMIT_ID.fullmatch(commit):
        raise InfrastructureError(f"{commit!r} is not a full commit id.")


def _ref_for(commit: str) -> str:
    return f"refs/fetched/{commit}"


def _may_have_ref(git_dir: Path, ref: str) -> bool:
    """Spares a new commit the wait for git to say no."""
    with suppress(OSError):
        return (git_dir / ref).exists() or ref.encode() in (git_dir / "packed-refs").read_bytes()
    return False


def _remove_debris(git_dir: Path) -> None:
    """We hold the mirror's lock, so whatever git left half done belongs to a dead process."""
    for pattern in (
        "*.lock",
        "refs/**/*.lock",
        "objects/*.lock",
        "objects/[ip]*/**/*.lock",
        "objects/pack/tmp_*",
    ):
        for path in git_dir.glob(pattern):
            path.unlink()
