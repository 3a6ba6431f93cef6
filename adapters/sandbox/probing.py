"""Starts real sandboxes to learn whether this host can, and whether it can give them overlays."""

import platform
import subprocess

import structlog

from adapters.git.directories import disk_errors_as_infrastructure
from adapters.sandbox.bubblewrap import find_bubblewrap, make_writable_directory
from adapters.sandbox.checkout import Checkout, Surroundings
from adapters.sandbox.layers import FILES_PART, Layer, empty_layer, overlay_layer
from bot.domain.runs import RunLimits
from bot.ports import InfrastructureError, Job

# Fails, naming the directory, if the sandbox's user cannot enter one of its arguments. Some file
# systems mount as an overlay, but cannot replace one of its directories.
SELF_CHECK = """
rmdir old; mkdir old; for directory; do cd "$directory"; done
git --version; git merge-tree -h 2>&1 | grep -q -e --write-tree
"""

log = structlog.get_logger()


async def check_sandbox(surroundings: Surroundings, *, try_overlay: bool) -> bool:
    """Returns whether overlays work. Raises, with a remedy, if no sandbox does."""
    plain = empty_layer(surroundings.scratch / "plain")
    with disk_errors_as_infrastructure():
        make_writable_directory(plain.directory / FILES_PART / "old")
    if try_overlay:
        layer = overlay_layer(plain.directory, surroundings.scratch / "overlay")
        try:
            await _run_self_check(layer, surroundings)
        except InfrastructureError as error:
            await _run_self_check(plain, surroundings)
            log.warning("workspaces_are_copies", overlay_error=str(error))
            return False
        return True
    await _run_self_check(plain, surroundings)
    return False


async def _run_self_check(layer: Layer, surroundings: Surroundings) -> None:
    argv = ["/bin/sh", "-ec", SELF_CHECK, "check", *map(str, surroundings.toolchains)]
    run = await Checkout(layer, surroundings).run(Job(argv, RunLimits(seconds=60)))
    if run.exit_code != 0:
        raise InfrastructureError(
            f"The sandbox starts but is not usable ({run.output.strip()}). Git 2.38 or later must "
            "be under /usr or in a toolchain, and each toolchain a directory that all users can "
            "read."
        )


def describe_sandbox() -> str:
    try:
        argv = [find_bubblewrap(), "--version"]
        version = subprocess.check_output(argv, env={}, text=True, timeout=10).strip()
    except (InfrastructureError, OSError, subprocess.SubprocessError):
        # `check_sandbox` explains what is wrong.
        version = "no bubblewrap"
    return f"{version} on Linux {platform.release()} {platform.machine()}"
