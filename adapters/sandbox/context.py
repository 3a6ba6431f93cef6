"""Other repositories' files, for an agent to read. Each commit is checked out once."""

import asyncio
import hashlib
import re
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from adapters.git.directories import disk_errors_as_infrastructure, locked
from adapters.git.mirror import Mirrors
from adapters.git.store import hold, mark_used, record_size
from adapters.sandbox.building import CREATE_TRUSTED, WRITE_FILES
from adapters.sandbox.cache import BOOT_ID
from adapters.sandbox.checkout import Checkout, Surroundings
from adapters.sandbox.layers import FILES_PART, empty_layer
from bot.ports import ContextCheckout

CONTEXT = "/context"
FULL_NAME = re.compile(r"[\w-]+/(?!\.\.?$)[\w.-]+", re.ASCII)
CHECKING_OUT_LOCK = ".checking-out"


async def context_mount(
    mirrors: Mirrors, context: ContextCheckout, surroundings: Surroundings, held: ExitStack
) -> dict[str, Path]:
    """Only the files: no history, and nothing of git's. They stay until `held` closes."""
    if not FULL_NAME.fullmatch(context.full_name):
        raise ValueError(f"{context.full_name!r} is not a repository's full name.")
    remote = context.remote
    version = hashlib.sha256(f"{BOOT_ID.read_text()}{context.commit}".encode()).hexdigest()
    item = mirrors.store.shelf(remote.repository_id) / f"context-{version[:32]}"
    with disk_errors_as_infrastructure():
        if not hold(item, held):
            async with locked(item.parent / CHECKING_OUT_LOCK):
                if not hold(item, held):
                    check_out = partial(_check_out, mirrors, context, surroundings)
                    built = await mirrors.healing(remote, check_out)
                    hold(built, held)
                    built.rename(item)
        mark_used(item)
    return {f"{CONTEXT}/{context.full_name}": item / FILES_PART}


async def _check_out(
    mirrors: Mirrors, context: ContextCheckout, surroundings: Surroundings
) -> Path:
    layer = empty_layer(surroundings.new_path("context"))
    checkout = Checkout(layer, replace(surroundings, objects=mirrors.objects(context.remote)))
    async with (
        mirrors.using(context.remote, context.commit),
        checkout.trusted(writes_files=True) as trusted,
    ):
        await trusted.script(CREATE_TRUSTED + WRITE_FILES, context.commit)
    await asyncio.to_thread(record_size, layer.directory)
    return layer.directory
