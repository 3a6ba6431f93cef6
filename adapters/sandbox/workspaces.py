"""Throw-away checkouts, each with a home directory, that programs reach only in a sandbox."""

import asyncio
import platform
import subprocess
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath

from adapters.git.directories import disk_errors_as_infrastructure
from adapters.git.mirror import Mirrors
from adapters.git.runner import GitError
from adapters.sandbox.bubblewrap import Launch, find_bubblewrap, make_writable_directory
from adapters.sandbox.checkout import Checkout
from adapters.sandbox.jobs import Containment
from adapters.sandbox.sealing import Sealer
from adapters.sandbox.userland import CHECKOUT, HOME
from bot.domain.artifacts import Artifact, Candidate, Signature, SizeLimits
from bot.domain.runs import ANY_PUBLIC_HOST, Run, RunLimits, Setup
from bot.ports import InfrastructureError, Job, Remote, SetupFailedError

# Fails, naming the directory, if the sandbox's user cannot enter one of its arguments.
SELF_CHECK = 'for directory; do cd "$directory" || exit; done; git --version'


class SandboxWorkspaces:
    def __init__(
        self,
        mirrors: Mirrors,
        *,
        toolchains: Sequence[Path] = (),
        containment: Containment | None = None,
        quota_bytes: int = 50 * 1024**3,
    ) -> None:
        self._mirrors = mirrors
        self._containment = containment or Containment()
        self._quota_bytes = quota_bytes
        self._toolchains = [path.absolute() for path in toolchains]
        self.environment = (
            f"{_bubblewrap_version()} on Linux {platform.release()} {platform.machine()}"
        )

    @asynccontextmanager
    async def open(
        self, remote: Remote, base: str, setup: Setup, artifact: Artifact | None = None
    ) -> AsyncIterator["SandboxWorkspace"]:
        await self._mirrors.fetch(remote, base)
        async with self._mirrors.scratch() as directory:
            with disk_errors_as_infrastructure():
                checkout = Checkout(directory, self._mirrors.objects(remote), self._toolchains)
                workspace = SandboxWorkspace(
                    checkout, self._mirrors, remote, base, self._containment
                )
            await workspace.prepare()
            await workspace.set_up(setup)
            if artifact:
                await workspace.apply(artifact)
            yield workspace

    async def check(self) -> None:
        """Start a real sandbox. Also removes the workspaces that a killed process left."""
        async with self._mirrors.scratch() as directory:
            with disk_errors_as_infrastructure():
                no_objects = make_writable_directory(directory / "objects")
                checkout = Checkout(directory, no_objects, self._toolchains)
            launch = Launch(
                ["/bin/sh", "-c", SELF_CHECK, "check", *map(str, self._toolchains)],
                checkout.environment,
                checkout.read_only,
                {CHECKOUT: checkout.files},
                merge_output=True,
            )
            run = await self._containment.run(launch, Job(launch.argv, RunLimits(seconds=60)))
        if run.exit_code != 0:
            raise InfrastructureError(
                f"The sandbox starts but is not usable ({run.output.strip()}). Git must be under "
                "/usr or in a toolchain, and each toolchain a directory that all users can read."
            )


class SandboxWorkspace:
    def __init__(
        self,
        checkout: Checkout,
        mirrors: Mirrors,
        remote: Remote,
        base: str,
        containment: Containment,
    ) -> None:
        self.notes: Sequence[str] = ()
        self._containment = containment
        self._checkout = checkout
        self._mirrors = mirrors
        self._remote = remote
        self._base = base
        self._home = make_writable_directory(checkout.directory / "home")
        self._sealer = Sealer(checkout, base)
        self._checked_out_at = 0.0
        self._has_run = False

    async def prepare(self) -> None:
        try:
            await self._checkout.check_out(self._base)
        except GitError:
            if not await self._mirrors.repair(self._remote):
                raise
            await self._restore_mirror()
            await self._checkout.check_out(self._base)
        self._checked_out_at = time.time()
        await self._sealer.mark_baseline()

    async def run(self, job: Job) -> Run:
        for target in (*job.files, *job.mounts):
            # An earlier program could have left a symlink there for bubblewrap to follow.
            if any(PurePosixPath(target).is_relative_to(place) for place in (CHECKOUT, HOME)):
                raise ValueError(f"{target} is in a directory that sandboxed programs can write.")
        await self._restore_mirror()
        self._has_run = True
        self._checkout.reopen()
        launch = Launch(
            job.argv,
            {**self._checkout.environment, **job.environment},
            read_only={**self._checkout.read_only, **job.mounts},
            writable={CHECKOUT: self._checkout.files, HOME: self._home},
            files=job.files,
            merge_output=True,
        )
        return await self._containment.run(launch, job)

    async def set_up(self, setup: Setup) -> None:
        limits = setup.limits
        for command in setup.commands:
            run = await self.run(Job(["sh", "-ec", command], limits, hosts=[ANY_PUBLIC_HOST]))
            if run.exit_code != 0:
                raise SetupFailedError(command, run, is_on_candidate=False)
            limits = replace(limits, seconds=limits.seconds - run.seconds)
        if self._has_run:
            await self._restore_mirror()
            await self._sealer.mark_baseline()

    async def seal(self, message: str, author: Signature, limits: SizeLimits) -> Candidate | None:
        await self._restore_mirror()
        return await self._sealer.seal(message, author, limits)

    async def apply(self, artifact: Artifact) -> None:
        await self._restore_mirror()
        if artifact.base != self._base:
            await self._mirrors.fetch(self._remote, artifact.base)
        await self._checkout.commits.import_pack(artifact.pack)
        if self._has_run:
            # Caches such as Python's bytecode go by size and whole seconds. Without this, what
            # `setup` compiled from the base could pass for the candidate.
            await asyncio.sleep(min(1.05, int(self._checked_out_at) + 1.05 - time.time()))
        await self._checkout.check_out(artifact.commit)

    async def _restore_mirror(self) -> None:
        """The checkout borrows its objects from a cache, which may be deleted at any time."""
        await self._mirrors.fetch(self._remote, self._base)


def _bubblewrap_version() -> str:
    try:
        argv = [find_bubblewrap(), "--version"]
        return subprocess.check_output(argv, env={}, text=True, timeout=10).strip()
    except (InfrastructureError, OSError, subprocess.SubprocessError):
        # `check` explains what is wrong.
        return "no bubblewrap"
