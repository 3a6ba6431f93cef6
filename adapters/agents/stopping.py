"""Ends a run that can get no further, and keeps its output if it can."""

import asyncio
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from adapters.git.directories import disk_errors_as_infrastructure
from adapters.sandbox.jobs import ServedJob
from bot.domain.runs import Run
from bot.ports import Workspace

STOP_PIPE = "/run/jobcard/stop"
# A cancelled run yields no output, so the sandbox is first asked to end itself.
WATCH_FOR_STOP = f"( (read -r _ <{STOP_PIPE} && kill -KILL -1) >/dev/null 2>&1 & )"
# For the agent to end by itself, and then again for the sandbox to.
GRACE_SECONDS = 3.0


async def run_until(stop: asyncio.Event, workspace: Workspace, job: ServedJob) -> Run:
    """The job's script must begin with WATCH_FOR_STOP."""
    began = time.monotonic()
    with _stop_pipe() as (pipe, signal):
        running = asyncio.create_task(
            workspace.run(replace(job, mounts={**job.mounts, STOP_PIPE: pipe}))
        )

        async def end_it() -> None:
            await stop.wait()
            await asyncio.sleep(GRACE_SECONDS)
            signal()
            await asyncio.sleep(GRACE_SECONDS)

        ending = asyncio.create_task(end_it())
        try:
            await asyncio.wait([running, ending], return_when=asyncio.FIRST_COMPLETED)
        finally:
            ending.cancel()
            running.cancel()
            await asyncio.gather(running, ending, return_exceptions=True)
    if running.cancelled():
        note = "Jobcard ended the run, since the model could not be called. The output was lost."
        return Run("timed_out", None, note, time.monotonic() - began)
    return running.result()


@contextmanager
def _stop_pipe() -> Iterator[tuple[Path, Callable[[], object]]]:
    with ExitStack() as stack:
        with disk_errors_as_infrastructure():
            pipe = Path(stack.enter_context(TemporaryDirectory(prefix="jobcard-"))) / "stop"
            os.mkfifo(pipe)
            descriptor = os.open(pipe, os.O_RDWR | os.O_NONBLOCK)
            stack.callback(os.close, descriptor)
            pipe.chmod(0o444)

        def signal() -> None:
            # The agent may have filled the pipe.
            with suppress(BlockingIOError):
                os.write(descriptor, b"\n")

        yield pipe, signal
