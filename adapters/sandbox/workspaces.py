"""Throw-away checkouts, each with a home directory, that programs reach only in a sandbox."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from adapters.git.directories import disk_errors_as_infrastructure
from adapters.git.mirror import Mirrors
from adapters.sandbox.advancing import advance_if_idle
from adapters.sandbox.bubblewrap import make_writable_directory
from adapters.sandbox.cache import Cached, EnvironmentCache
from adapters.sandbox.checkout import Checkout, Surroundings
from adapters.sandbox.context import context_mount
from adapters.sandbox.jobs import Containment, ServedJob
from adapters.sandbox.preparing import Preparer
from adapters.sandbox.probing import check_sandbox, describe_sandbox
from adapters.sandbox.sealing import Sealer
from bot.domain.artifacts import Artifact, Candidate, Signature, SizeLimits
from bot.domain.runs import Run, Setup
from bot.ports import Job, Remote

DEFAULT_QUOTA_BYTES = 50 * 1024**3


@dataclass
class SandboxWorkspace:
    notes: Sequence[str]
    _checkout: Checkout
    _sealer: Sealer
    # The checkout borrows its objects from the mirror, which a person may delete at any time.
    _mirrors: Mirrors
    _remote: Remote
    _commits: Sequence[str]

    async def run(self, job: Job) -> Run:
        surroundings = self._checkout.surroundings
        if not surroundings.objects.is_dir():
            await self._fetch()
        with ExitStack() as held:
            mounts = dict(job.mounts)
            for context in job.context if isinstance(job, ServedJob) else ():
                mounts |= await context_mount(self._mirrors, context, surroundings, held)
            return await self._checkout.run(replace(job, mounts=mounts))

    async def seal(self, message: str, author: Signature, limits: SizeLimits) -> Candidate | None:
        async def fetch_and_seal() -> Candidate | None:
            await self._fetch()
            return await self._sealer.seal(message, author, limits)

        return await self._mirrors.healing(self._remote, fetch_and_seal)

    async def _fetch(self) -> None:
        for commit in self._commits:
            await self._mirrors.fetch(self._remote, commit)


class SandboxWorkspaces:
    def __init__(
        self,
        mirrors: Mirrors,
        *,
        toolchains: Sequence[Path] = (),
        containment: Containment | None = None,
        quota_bytes: int = DEFAULT_QUOTA_BYTES,
        try_overlay: bool = True,
    ) -> None:
        self._mirrors = mirrors
        self._toolchains = [path.absolute() for path in toolchains]
        self._containment = containment or Containment()
        self._quota_bytes = quota_bytes
        self._try_overlay = try_overlay
        # Known after the first `check` or `open`, which also adds it to `environment`.
        self._overlays: bool | None = None
        self._sandbox = self.environment = describe_sandbox()

    @asynccontextmanager
    async def open(
        self, remote: Remote, base: str, setup: Setup, artifact: Artifact | None = None
    ) -> AsyncIterator[SandboxWorkspace]:
        if self._overlays is None:
            await self.check()
        store = self._mirrors.store
        async with AsyncExitStack() as stack:
            # Last on the way out, when what this workspace used may go too.
            stack.push_async_callback(store.trim, self._quota_bytes)
            await stack.enter_async_context(self._mirrors.using(remote))
            held = stack.enter_context(ExitStack())
            scratch = await stack.enter_async_context(store.scratch())
            surroundings = self._surroundings(scratch, self._mirrors.objects(remote))
            prepare = partial(self._prepare, remote, base, setup, artifact, surroundings, held)
            workspace, cached = await self._mirrors.healing(remote, prepare)
            await store.trim(self._quota_bytes)
            yield workspace
            held.close()
            await advance_if_idle(cached, _cached_at(base, setup), surroundings)

    async def check(self) -> None:
        """Start a real sandbox. Also removes the workspaces that a killed process left."""
        async with self._mirrors.store.scratch() as scratch:
            with disk_errors_as_infrastructure():
                no_objects = make_writable_directory(scratch / "objects")
            surroundings = self._surroundings(scratch, no_objects)
            self._overlays = await check_sandbox(surroundings, try_overlay=self._try_overlay)
        layers = "overlays" if self._overlays else "copies"
        self.environment = f"{self._sandbox}, with {layers} as workspaces"

    def _surroundings(self, scratch: Path, objects: Path) -> Surroundings:
        return Surroundings(scratch, objects, self._toolchains, self._containment)

    async def _prepare(
        self,
        remote: Remote,
        base: str,
        setup: Setup,
        artifact: Artifact | None,
        surroundings: Surroundings,
        held: ExitStack,
    ) -> tuple[SandboxWorkspace, Cached]:
        cache = EnvironmentCache(self._mirrors, remote, setup, surroundings)
        trusted = _cached_at(base, setup)
        if trusted != base:
            # The mirror has all of the base's objects, so as an artifact it needs no pack.
            artifact = artifact or Artifact(commit=base, tree="", base=base, pack=b"")
        parents = [artifact.base, artifact.merged] if artifact else []
        commits = list(dict.fromkeys(filter(None, [trusted, base, *parents])))
        async with AsyncExitStack() as stack:
            likely = await cache.guess(stack.enter_context(ExitStack()))
            preparer = Preparer(surroundings, stack, overlays=bool(self._overlays))
            if likely and (artifact or likely.environment.commit != base):
                await preparer.get_ready_for(likely.directory)
            for commit in commits:
                await self._mirrors.fetch(remote, commit)
            cached = await cache.obtain(trusted, held)
            checkout, environment = await (
                preparer.at_artifact(cached, artifact, setup)
                if artifact
                else preparer.at_base(cached, base)
            )
        sealer = Sealer(checkout, environment, base, artifact)
        notes = environment.notes
        return SandboxWorkspace(notes, checkout, sealer, self._mirrors, remote, commits), cached


def _cached_at(base: str, setup: Setup) -> str:
    return setup.trusted_commit if setup.trusted_commit and setup.commands else base
