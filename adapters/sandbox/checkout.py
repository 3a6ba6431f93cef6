"""A layer's files, and the two ways to reach them: as a job, or as our own git."""

import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from adapters.sandbox import userland
from adapters.sandbox.bubblewrap import Launch
from adapters.sandbox.jobs import Containment
from adapters.sandbox.layers import FILES_PART, HOME_PART, TRUSTED_PART, Layer
from adapters.sandbox.shell import Shell
from adapters.sandbox.trusted import MIRROR_OBJECTS, TRUSTED, Trusted
from adapters.sandbox.userland import CHECKOUT, HOME
from bot.domain.runs import Run
from bot.ports import Job


@dataclass(frozen=True)
class Surroundings:
    """What all the sandboxes of one workspace share."""

    scratch: Path
    objects: Path
    toolchains: Sequence[Path]
    containment: Containment

    def new_path(self, kind: str) -> Path:
        return self.scratch / f"{kind}-{secrets.token_hex(4)}"


class Checkout:
    def __init__(self, layer: Layer, surroundings: Surroundings) -> None:
        self.layer = layer
        self.surroundings = surroundings
        self._environment = userland.environment(surroundings.toolchains)
        self._read_only = {str(path): path for path in surroundings.toolchains}
        self._read_only[MIRROR_OBJECTS] = surroundings.objects
        self._files = {CHECKOUT: layer.source(FILES_PART)}

    async def run(self, job: Job) -> Run:
        for target in (*job.files, *job.mounts):
            # An earlier program could have left a symlink there for bubblewrap to follow.
            if any(PurePosixPath(target).is_relative_to(place) for place in (CHECKOUT, HOME)):
                raise ValueError(f"{target} is in a directory that sandboxed programs can write.")
        self.layer.reopen()
        launch = Launch(
            job.argv,
            {**self._environment, **job.environment},
            read_only={**self._read_only, **job.mounts},
            writable={**self._files, HOME: self.layer.source(HOME_PART)},
            files=job.files,
            overlay=self.layer.overlay,
            merge_output=True,
        )
        return await self.surroundings.containment.run(launch, job)

    @asynccontextmanager
    async def trusted(self, *, writes_files: bool = False) -> AsyncIterator[Trusted]:
        self.layer.reopen()
        launch = Launch(
            ["/bin/sh"],
            self._environment,
            read_only={**self._read_only, **self._files},
            writable={TRUSTED: self.layer.source(TRUSTED_PART)}
            | (self._files if writes_files else {}),
            overlay=self.layer.overlay,
        )
        async with aclosing(Shell(launch, self.surroundings.new_path("input"))) as shell:
            yield Trusted(shell)
