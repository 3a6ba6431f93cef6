"""Where a workspace's files lie on the host: in a directory, or in an overlay on a cached one."""

import os
import stat
from dataclasses import dataclass
from pathlib import Path

from adapters.git.directories import disk_errors_as_infrastructure
from adapters.git.process import SYSTEM_PATH, run_on_host
from adapters.sandbox.bubblewrap import Overlay, make_writable_directory
from bot.ports import InfrastructureError

FILES_PART, HOME_PART, TRUSTED_PART = PARTS = ("checkout", "home", "trusted")


@dataclass(frozen=True)
class Layer:
    """Holds the checkout, the home directory, and the git directories of our own."""

    # Has what was written, and without an overlay all the rest too.
    directory: Path
    overlay: Overlay | None = None

    def source(self, part: str) -> Path:
        """What a launch mounts."""
        return (self.overlay.merged if self.overlay else self.directory) / part

    def lstat(self, path: bytes) -> os.stat_result:
        """Of a file that git has just found in the checkout, and so not beyond a link."""
        name = Path(FILES_PART, os.fsdecode(path))
        if self.overlay and not os.path.lexists(self.directory / name):
            return (self.overlay.lower / name).lstat()
        return (self.directory / name).lstat()

    def has_link(self, path: bytes) -> bool:
        try:
            return stat.S_ISLNK(self.lstat(path).st_mode)
        except OSError:
            return False

    def was_made_with(self, path: str) -> bool:
        """Whether the checkout had something there, before anything was written to the layer."""
        directory = self.overlay.lower if self.overlay else self.directory
        return os.path.lexists(directory / FILES_PART / path)

    def reopen(self) -> None:
        """A program may have closed these, and then no sandbox could start in them."""
        with disk_errors_as_infrastructure():
            for part in (FILES_PART, HOME_PART):
                (self.directory / part).chmod(0o755)


def empty_layer(directory: Path) -> Layer:
    with disk_errors_as_infrastructure():
        directory.mkdir(parents=True)
        for part in PARTS:
            make_writable_directory(directory / part)
    return Layer(directory)


def overlay_layer(cached: Path, directory: Path) -> Layer:
    overlay = Overlay(cached, directory)
    empty_layer(overlay.upper)
    with disk_errors_as_infrastructure():
        overlay.merged.mkdir()
    return Layer(overlay.upper, overlay)


async def copied_layer(cached: Path, directory: Path) -> Layer:
    """GNU cp shares the files' blocks where the file system can."""
    argv = ["cp", "-a", "--", str(cached), str(directory)]
    output = await run_on_host(argv, {"PATH": SYSTEM_PATH})
    if output.exit_code != 0:
        raise InfrastructureError(f"The cached environment was not copied: {output.stderr}")
    return Layer(directory)
