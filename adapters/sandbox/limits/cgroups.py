"""A control group for each run, beneath one that the host has delegated to Jobcard.

Jobcard writes only to the groups that it makes. It moves neither itself nor anything but a sandbox.
"""

import errno
import os
import secrets
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from adapters.sandbox.limits.mounts import mounts_of
from bot.domain.runs import Ending, RunLimits

PREFIX = "jobcard-run-"
CONTROLLERS = {"memory", "pids"}
V1_FILES = {"memory": "memory.limit_in_bytes", "pids": "pids.max"}
# What systemd puts on a group with Delegate= set.
DELEGATION_MARKS = ("user.delegate", "trusted.delegate")
# A younger group that is empty may be waiting for its sandbox.
ABANDONED_SECONDS = 300
EMPTYING_SECONDS = 5


class RunGroup:
    def __init__(self, parent: "DelegatedGroup") -> None:
        self._parent = parent
        self._directory = parent.directory / f"{PREFIX}{secrets.token_hex(8)}"

    def create(self, limits: RunLimits) -> None:
        self._directory.mkdir()
        if "pids" in self._parent.controllers:
            self._write("pids.max", limits.processes)
        if "memory" not in self._parent.controllers:
            return
        if self._parent.version == 2:
            self._write("memory.max", limits.memory_bytes)
            self._write_if_offered("memory.swap.max", 0)
            self._write_if_offered("memory.oom.group", 1)
        else:
            self._write("memory.limit_in_bytes", limits.memory_bytes)
            self._write_if_offered("memory.memsw.limit_in_bytes", limits.memory_bytes)

    def admit(self, pids: Sequence[int]) -> None:
        for pid in pids:
            self._write("cgroup.procs", pid)

    def breach(self) -> Ending | None:
        memory_events = "memory.events" if self._parent.version == 2 else "memory.oom_control"
        if self._count(memory_events, "oom_kill"):
            return "memory_limit"
        return "process_limit" if self._count("pids.events", "max") else None

    def remove(self) -> None:
        """Blocks while its killed processes leave. If they do not, a later start removes it."""
        deadline = time.monotonic() + EMPTYING_SECONDS
        while True:
            try:
                self._directory.rmdir()
                return
            except OSError as error:
                if error.errno != errno.EBUSY or time.monotonic() > deadline:
                    return
            time.sleep(0.002)

    def _write(self, name: str, value: int) -> None:
        (self._directory / name).write_text(str(value))

    def _write_if_offered(self, name: str, value: int) -> None:
        if (self._directory / name).exists():
            self._write(name, value)

    def _count(self, name: str, event: str) -> int:
        with suppress(FileNotFoundError):
            lines = (self._directory / name).read_text().splitlines()
            return int(dict(map(str.split, lines)).get(event, 0))
        return 0


class DelegatedGroup:
    def __init__(self, directory: Path) -> None:
        """Raises ValueError if runs cannot be limited beneath it."""
        self.directory = directory.absolute()
        try:
            self.version, self.controllers = _version_and_controllers(directory)
            trial = self.directory / f"{PREFIX}{secrets.token_hex(8)}"
            trial.mkdir()
            trial.rmdir()
        except OSError as error:
            raise ValueError(
                f"JOBCARD_CGROUP is {directory}, in which Jobcard cannot make a cgroup "
                f"({error.strerror}). Give the directory to the user that Jobcard runs as."
            ) from error
        self._remove_abandoned()

    def _remove_abandoned(self) -> None:
        """Those of a Jobcard that was killed. The kernel keeps any that still has a process."""
        for group in self.directory.glob(f"{PREFIX}*"):
            with suppress(OSError):
                if time.time() - group.stat().st_mtime > ABANDONED_SECONDS:
                    group.rmdir()


def _version_and_controllers(directory: Path) -> tuple[int, set[str]]:
    if not (directory / "cgroup.procs").exists():
        raise ValueError(f"JOBCARD_CGROUP is {directory}, which is not a cgroup's directory.")
    if (offered := directory / "cgroup.subtree_control").exists():
        version, controllers = 2, CONTROLLERS & set(offered.read_text().split())
        remedy = f"Write '+memory +pids' to {offered}."
    else:
        version = 1
        controllers = {name for name, file in V1_FILES.items() if (directory / file).exists()}
        remedy = "Name a group in the memory hierarchy."
    if not controllers:
        raise ValueError(
            f"JOBCARD_CGROUP is {directory}, which can limit neither memory nor processes. {remedy}"
        )
    return version, controllers


def find_delegated_group(process: Path = Path("/proc/self")) -> DelegatedGroup | None:
    """Our own v2 group or its parent, if it is marked as ours to subdivide.

    Being able to write is not enough: root can write everywhere, and a group made outside
    Jobcard's service would take runs out of the limits on that service.
    """
    with suppress(OSError):
        lines = (process / "cgroup").read_text().splitlines()
        for own in (Path(line[3:]) for line in lines if line.startswith("0::")):
            for mount in mounts_of(process):
                if mount.kind == "cgroup2" and own.is_relative_to(mount.root):
                    directory = Path(mount.point, own.relative_to(mount.root))
                    return _if_delegated(directory) or _if_delegated(directory.parent)
    return None


def _if_delegated(directory: Path) -> DelegatedGroup | None:
    for mark in DELEGATION_MARKS:
        with suppress(OSError, ValueError):
            if os.getxattr(directory, mark) == b"1":
                return DelegatedGroup(directory)
    return None
