"""Gives a workspace a layer of its own, with the right commit's files and dependencies in it."""

import asyncio
import secrets
import sys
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
from bot.domain.artifacts import Artifact
from bot.domain.runs import Setup


async def layer_on(cached: Cached, surroundings: Surroundings, *, overlays: bool) -> Checkout:
    directory = _new_place(surroundings)
    if overlays:
        return Checkout(overlay_layer(cached.directory, directory), surroundings)
    checkout = Checkout(await copied_layer(cached.directory, directory), surroundings)
    # An index knows files by inode and time of change, which no copy keeps.
    async with checkout.trusted(writes_files=True) as trusted:
        await mark_baseline(trusted, checkout.layer)
        await trusted.commits.run("update-index", "-q", "--refresh", environment=PROGRAMS_INDEX)
    return checkout


async def prepare_base(checkout: Checkout, cached: Cached, base: str) -> None:
    if cached.environment.commit != base:
        async with checkout.trusted(writes_files=True) as trusted:
            await switch(trusted, checkout.layer, cached.environment, base, cached.changes)


async def prepare_artifact(
    checkout: Checkout, environment: Environment, artifact: Artifact, setup: Setup
) -> tuple[Checkout, Environment]:
    """The tracked files end up exactly the artifact's, whatever `setup` did to them."""
    async with checkout.trusted(writes_files=True) as trusted:
        await trusted.commits.import_pack(artifact.pack)
        changes = await list_entries(
            trusted.commits, environment.commit, artifact.commit, sys.maxsize
        )
        if changes is not None and not await asyncio.to_thread(
            outdates, changes, setup, environment
        ):
            await switch(
                trusted,
                checkout.layer,
                environment,
                artifact.commit,
                [*environment.rewritten, *changes],
            )
            return checkout, environment

    # Built in the workspace's own scratch space, and gone with it.
    surroundings = checkout.surroundings
    checkout = Checkout(empty_layer(_new_place(surroundings)), surroundings)
    environment = await build_on_artifact(checkout, artifact, setup, environment.reached_hosts)
    if environment.rewritten:
        async with checkout.trusted(writes_files=True) as trusted:
            await switch(
                trusted, checkout.layer, environment, artifact.commit, environment.rewritten
            )
    return checkout, environment


def _new_place(surroundings: Surroundings) -> Path:
    return surroundings.scratch / f"layer-{secrets.token_hex(4)}"
