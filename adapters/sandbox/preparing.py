"""Gives a workspace a layer of its own, with the right commit's files and dependencies in it."""

import asyncio
import sys
from contextlib import AsyncExitStack
from pathlib import Path

from adapters.git.candidates import list_entries
from adapters.sandbox.baseline import mark_baseline
from adapters.sandbox.building import build_on_artifact
from adapters.sandbox.cache import Cached
from adapters.sandbox.checkout import Checkout, Surroundings
from adapters.sandbox.environment import Environment
from adapters.sandbox.inputs import outdates
from adapters.sandbox.layers import copied_layer, empty_layer, overlay_layer
from adapters.sandbox.switching import PROGRAMS_INDEX, switch
from adapters.sandbox.trusted import Trusted
from bot.domain.artifacts import Artifact
from bot.domain.runs import Setup


class Preparer:
    """Its sandboxes last until `stack` closes, which must come before any job runs."""

    def __init__(
        self, surroundings: Surroundings, stack: AsyncExitStack, *, overlays: bool
    ) -> None:
        self._surroundings = surroundings
        self._stack = stack
        self._overlays = overlays
        # Keyed by the cached environment below.
        self._layers: dict[Path, tuple[Checkout, Trusted]] = {}

    async def get_ready_for(self, cached: Path) -> None:
        """Start the sandbox that a switch of commits needs, while the commit is on its way."""
        if self._overlays:
            _, trusted = await self._layer_on(cached)
            trusted.shell.start_early()

    async def at_base(self, cached: Cached, base: str) -> tuple[Checkout, Environment]:
        checkout, trusted = await self._layer_on(cached.directory)
        if cached.environment.commit != base:
            await switch(trusted, checkout.layer, cached.environment, base, cached.changes)
        return checkout, cached.environment

    async def at_artifact(
        self, cached: Cached, artifact: Artifact, setup: Setup
    ) -> tuple[Checkout, Environment]:
        """The tracked files end up exactly the artifact's, whatever `setup` did to them."""
        checkout, trusted = await self._layer_on(cached.directory)
        environment, git = cached.environment, trusted.commits
        if artifact.pack:
            await git.import_pack(artifact.pack)
        changes = await list_entries(git, environment.commit, artifact.commit, sys.maxsize)
        if changes is None or await asyncio.to_thread(outdates, changes, setup, environment):
            return await self._afresh(artifact, setup, environment)
        changes += environment.rewritten
        await switch(trusted, checkout.layer, environment, artifact.commit, changes)
        return checkout, environment

    async def _afresh(
        self, artifact: Artifact, setup: Setup, on_base: Environment
    ) -> tuple[Checkout, Environment]:
        """Built in the workspace's own scratch space, and gone with it."""
        layer = empty_layer(self._surroundings.new_path("layer"))
        checkout = Checkout(layer, self._surroundings)
        environment = await build_on_artifact(checkout, artifact, setup, on_base.reached_hosts)
        if environment.rewritten:
            async with checkout.trusted(writes_files=True) as trusted:
                await switch(trusted, layer, environment, artifact.commit, environment.rewritten)
        return checkout, environment

    async def _layer_on(self, cached: Path) -> tuple[Checkout, Trusted]:
        if cached in self._layers:
            return self._layers[cached]
        place = self._surroundings.new_path("layer")
        layer = (
            overlay_layer(cached, place) if self._overlays else await copied_layer(cached, place)
        )
        checkout = Checkout(layer, self._surroundings)
        trusted = await self._stack.enter_async_context(checkout.trusted(writes_files=True))
        if not layer.overlay:
            # An index knows files by inode and time of change, which no copy keeps.
            await mark_baseline(trusted, layer)
            await trusted.commits.run("update-index", "-q", "--refresh", environment=PROGRAMS_INDEX)
        self._layers[cached] = checkout, trusted
        return checkout, trusted
