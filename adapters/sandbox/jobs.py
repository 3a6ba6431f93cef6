"""Runs a job's program to its end, or to one of its limits."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from adapters.egress.dialer import Connector, Dialer, Resolver, SystemResolver
from adapters.egress.hosts import PrivateHosts
from adapters.egress.proxy import PROXY_PORT, PROXY_VARIABLES, Proxy
from adapters.git.process import CHUNK_BYTES
from adapters.sandbox.bubblewrap import Launch, Service, require_own_exit, started
from bot.domain.runs import Ending, Run, RunLimits
from bot.ports import Job


@dataclass(frozen=True)
class ServedJob(Job):
    """A job that finds services of Jobcard's on its loopback, keyed by port."""

    services: Mapping[int, Service] = field(default_factory=dict)
    # When those services last had traffic, by `time.monotonic`. It counts against silence.
    last_active: Callable[[], float] = float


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
        self._private_hosts = PrivateHosts(private_hosts)
        self._resolver = resolver or SystemResolver()
        self._connector = connector

    async def run(self, launch: Launch, job: Job) -> Run:
        """`launch` has the job's program, files and mounts. This adds its services and limits."""
        dialer = Dialer(job.hosts, self._private_hosts, self._resolver, self._connector)
        proxy = Proxy(dialer)
        services = dict(job.services) if isinstance(job, ServedJob) else {}
        if job.hosts:
            services[PROXY_PORT] = proxy.serving
            launch = replace(launch, environment={**PROXY_VARIABLES, **launch.environment})
        run = await run_within_limits(replace(launch, services=services), job.limits)
        return replace(
            run, reached_hosts=tuple(dialer.reached), refused_hosts=tuple(dialer.refused)
        )


async def run_within_limits(launch: Launch, limits: RunLimits) -> Run:
    tail = bytearray()
    printed_bytes = 0
    ending: Ending = "output_limit"
    exit_code = None
    async with started(launch) as process:
        assert process.stdout
        began = time.monotonic()
        try:
            async with asyncio.timeout(limits.seconds):
                while chunk := await process.stdout.read(CHUNK_BYTES):
                    tail += chunk
                    del tail[: max(0, len(tail) - limits.kept_bytes)]
                    printed_bytes += len(chunk)
                    if printed_bytes > limits.output_bytes:
                        break
                else:
                    ending, exit_code = "exited", await process.wait()
        except TimeoutError:
            ending = "timed_out"
        seconds = time.monotonic() - began
    require_own_exit(exit_code)
    return Run(ending, exit_code, tail.decode(errors="replace"), seconds)
