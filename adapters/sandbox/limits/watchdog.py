"""Confines one run, and notices when it passes its limit on memory, processes or disk."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from adapters.sandbox.bubblewrap import Launch
from adapters.sandbox.limits import census, rlimits
from adapters.sandbox.limits.cgroups import DelegatedGroup, RunGroup
from adapters.sandbox.limits.disk import DiskGauge
from bot.domain.runs import Ending, RunLimits

LOOK_SECONDS = 0.1
MAX_LOOK_SECONDS = 1
WALK_SECONDS = 1
# After a measurement, rest this many times as long as it took.
REST_FACTOR = 20


class Watchdog:
    def __init__(self, launch: Launch, limits: RunLimits, cgroup: DelegatedGroup | None) -> None:
        self._launch = launch
        self._limits = limits
        self._cgroup = cgroup
        self._by_cgroup = cgroup.controllers if cgroup else set()
        self._group = RunGroup(cgroup) if cgroup else None
        self._census: census.Census | None = None
        self._memory_file_bytes = 0
        self._next_walk = 0.0
        # Its own, so that a busy Jobcard cannot starve it, nor a long walk delay a look at memory.
        self._threads = ThreadPoolExecutor(2, "watchdog")

    def confine(self, pid: int) -> None:
        """For `Launch.confine`. The program's shell already waits, as the child of `pid`."""
        pids = [pid, *census.children_of(pid)]
        if self._group:
            self._group.create(self._limits)
            self._group.admit(pids)
        rlimits.restrain(pids, self._limits)
        self._disk = DiskGauge(self._launch.written, self._limits.disk_bytes)
        self._census = census.Census(pid, self._launch.writable)

    async def watch_processes(self) -> Ending:
        return await self._watch(self._look_at_processes)

    async def watch_disk(self) -> Ending:
        return await self._watch(self._look_at_disk)

    async def last_look(self) -> Ending | None:
        """After the sandbox has gone. A quick run may pass a limit and exit between two looks."""
        return await asyncio.get_running_loop().run_in_executor(
            self._threads, self._look_at_remains
        )

    async def aclose(self) -> None:
        await asyncio.shield(asyncio.to_thread(self._release))

    @property
    def enforcement(self) -> str:
        limits = self._limits
        cgroup = f"cgroup v{self._cgroup.version}" if self._cgroup else ""
        counter = "rlimit and watchdog" if rlimits.COUNTS_PER_SANDBOX else "watchdog"
        return (
            f"time {limits.seconds:g} s, silence {limits.silent_seconds:g} s, "
            f"output {_size(limits.output_bytes)}, memory {_size(limits.memory_bytes)} "
            f"({cgroup if 'memory' in self._by_cgroup else 'watchdog'}), "
            f"processes {limits.processes} ({cgroup if 'pids' in self._by_cgroup else counter}), "
            f"disk {_size(limits.disk_bytes)} (rlimit and watchdog)"
        )

    async def _watch(self, look: Callable[[], Ending | None]) -> Ending:
        took = 0.0
        while True:
            await asyncio.sleep(min(MAX_LOOK_SECONDS, max(LOOK_SECONDS, took * REST_FACTOR)))
            ending, took = await asyncio.get_running_loop().run_in_executor(
                self._threads, _timed, look
            )
            if ending:
                return ending

    def _look_at_processes(self) -> Ending | None:
        assert self._census
        if self._group and (ending := self._group.breach()):
            return ending
        if self._by_cgroup >= {"memory", "pids"}:
            return None
        statuses = self._census.statuses()
        if census.threads(statuses) > self._limits.processes:
            return "process_limit"
        if "memory" in self._by_cgroup:
            return None
        room = self._limits.memory_bytes - self._census.tmpfs_bytes() - self._memory_file_bytes
        return "memory_limit" if census.hold_more_than(statuses, room) else None

    def _look_at_disk(self) -> Ending | None:
        assert self._census
        # Walks now and then in any case, as others' deletions can hide a run's growth.
        if (began := time.monotonic()) < self._next_walk and not self._disk.may_be_over():
            return None
        self._memory_file_bytes, deleted_bytes = self._census.nameless_bytes()
        is_over = self._disk.is_over(deleted_bytes)
        ended = time.monotonic()
        self._next_walk = ended + max(WALK_SECONDS, (ended - began) * REST_FACTOR)
        return "disk_limit" if is_over else None

    def _look_at_remains(self) -> Ending | None:
        return self._look_at_processes() or ("disk_limit" if self._disk.is_over() else None)

    def _release(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        if self._census:
            self._census.close()
        if self._group:
            self._group.remove()


def _timed(look: Callable[[], Ending | None]) -> tuple[Ending | None, float]:
    """By the processor's time, so that a run cannot put off the next look by loading the host."""
    began = time.thread_time()
    return look(), time.thread_time() - began


def _size(count: int) -> str:
    return f"{count / 1024**3:g} GiB" if count % 1024**3 == 0 else f"{count / 1024**2:g} MiB"
