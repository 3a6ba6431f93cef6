"""Runs a job's program to its end, or to one of its limits."""

import asyncio
import time
from asyncio.subprocess import Process
from collections.abc import Callable, Coroutine, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NoReturn

import structlog

from adapters.egress.dialer import Connector, Dialer, Resolver, SystemResolver
from adapters.egress.hosts import PrivateHosts
from adapters.egress.proxy import PROXY_PORT, PROXY_VARIABLES, Proxy
from adapters.git.process import CHUNK_BYTES
from adapters.sandbox.bubblewrap import Launch, Service, require_own_exit, started
from adapters.sandbox.limits.cgroups import DelegatedGroup, find_delegated_group
from adapters.sandbox.limits.watchdog import Watchdog
from bot.domain.runs import Ending, Run, RunLimits
from bot.ports import ContextCheckout, Job

SHOWING_INTERVAL_SECONDS = 1.0

log = structlog.get_logger()


@dataclass(frozen=True)
class ServedJob(Job):
    """A job that finds services of Jobcard's on its loopback, keyed by port."""

    services: Mapping[int, Service] = field(default_factory=dict)
    # When those services last had traffic, by `time.monotonic`. It counts against silence.
    last_active: Callable[[], float] = float
    context: Sequence[ContextCheckout] = ()


class Containment:
    """The operator's side of the limits and of the proxy."""

    def __init__(
        self,
        *,
        private_hosts: Sequence[str] = (),
        cgroup: Path | None = None,
        resolver: Resolver | None = None,
        connector: Connector = asyncio.open_connection,
    ) -> None:
        """Raises ValueError, with a message for the operator."""
        self._private_hosts = PrivateHosts(private_hosts)
        self._cgroup = DelegatedGroup(cgroup) if cgroup else find_delegated_group()
        self._resolver = resolver or SystemResolver()
        self._connector = connector

    async def run(self, launch: Launch, job: Job) -> Run:
        """`launch` has the job's program, files and mounts. This adds its services and limits."""
        dialer = Dialer(job.hosts, self._private_hosts, self._resolver, self._connector)
        proxy = Proxy(dialer)
        services, last_served = (
            (dict(job.services), job.last_active) if isinstance(job, ServedJob) else ({}, float)
        )
        # A listener doubles the cost of a launch, so a job with no services or hosts goes without.
        if job.hosts or services:
            services[PROXY_PORT] = proxy.serving
            launch = replace(launch, environment={**PROXY_VARIABLES, **launch.environment})
        run = await self._run_within_limits(
            replace(launch, services=services),
            job,
            last_traffic=lambda: max(last_served(), proxy.last_active),
        )
        return replace(
            run,
            reached_hosts=tuple(dialer.reached),
            refused_hosts=tuple(dialer.refused),
            met_an_outage=dialer.met_an_outage,
        )

    async def _run_within_limits(
        self, launch: Launch, job: Job, last_traffic: Callable[[], float]
    ) -> Run:
        limits = job.limits
        async with aclosing(Watchdog(launch, limits, self._cgroup)) as watchdog:
            async with started(replace(launch, confine=watchdog.confine)) as process:
                began = time.monotonic()
                output = _Output(limits)
                ending = await _first_of(
                    output.read_to_end(process),
                    _silence(limits, lambda: max(output.last_active, last_traffic())),
                    watchdog.watch_processes(),
                    watchdog.watch_disk(),
                    *([output.show_to(job.on_output)] if job.on_output else []),
                    seconds=limits.seconds,
                )
                seconds = time.monotonic() - began
            if ending == "exited":
                ending = await watchdog.last_look() or ending
        exit_code = process.returncode if ending == "exited" else None
        require_own_exit(exit_code)
        return Run(ending, exit_code, output.text, seconds, enforcement=watchdog.enforcement)


class _Output:
    def __init__(self, limits: RunLimits) -> None:
        self.tail = bytearray()
        self.last_active = time.monotonic()
        self._limits = limits
        self._has_grown = asyncio.Event()

    @property
    def text(self) -> str:
        return self.tail.decode(errors="replace")

    async def show_to(self, watcher: Callable[[str], None]) -> NoReturn:
        while True:
            await self._has_grown.wait()
            self._has_grown.clear()
            try:
                watcher(self.text)
            except Exception:
                # Watching is no reason to lose the run.
                log.exception("output_not_shown")
            await asyncio.sleep(SHOWING_INTERVAL_SECONDS)

    async def read_to_end(self, process: Process) -> Ending:
        assert process.stdout
        printed_bytes = 0
        while chunk := await process.stdout.read(CHUNK_BYTES):
            self.last_active = time.monotonic()
            self.tail += chunk
            del self.tail[: max(0, len(self.tail) - self._limits.kept_bytes)]
            self._has_grown.set()
            printed_bytes += len(chunk)
            if printed_bytes > self._limits.output_bytes:
                return "output_limit"
        await process.wait()
        return "exited"


async def _silence(limits: RunLimits, last_active: Callable[[], float]) -> Ending:
    while (left := last_active() + limits.silent_seconds - time.monotonic()) > 0:
        await asyncio.sleep(left)
    return "silent"


async def _first_of(*endings: Coroutine[None, None, Ending], seconds: float) -> Ending:
    tasks = [asyncio.create_task(ending) for ending in endings]
    try:
        done, _ = await asyncio.wait(tasks, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        found = [task.result() for task in tasks if task in done]
        # Of two at once, the limit is the one to report.
        return found[-1] if found else "timed_out"
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
