"""Child processes that are bounded in time and output, and never outlive Jobcard."""

import asyncio
import os
import signal
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator, Awaitable, Iterable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from bot.ports import InfrastructureError

SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"
CHUNK_BYTES = 256 * 1024
KEPT_ERROR_BYTES = 8 * 1024

# Standard input is a pipe that closes when Jobcard dies, however it dies. A parent-death
# signal would reach git but not the helpers that git starts.
WATCHDOG = """
exec 3<&0
(read -r _ <&3; kill -KILL 0) >/dev/null 2>&1 &
"$@" <"$0" 3<&-
status=$?
kill $!
wait
exit $status
"""

First = TypeVar("First")
Second = TypeVar("Second")


@dataclass(frozen=True)
class Output:
    # None when the process was stopped for printing too much.
    exit_code: int | None
    stdout: bytes
    stderr: str


def nul_terminated(lines: Iterable[bytes | str]) -> bytes:
    return b"".join(os.fsencode(line) + b"\0" for line in lines)


@contextmanager
def memory_file(content: bytes = b"") -> Iterator[int]:
    """A descriptor for bytes that a child reads, but that no disk or process list shows."""
    with os.fdopen(os.memfd_create("jobcard"), "r+b") as file:
        file.write(content)
        file.flush()
        file.seek(0)
        yield file.fileno()


@asynccontextmanager
async def process_group(argv: Sequence[str], **options: Any) -> AsyncIterator[Process]:
    """Start a program. On leaving, it is dead, and so is all that shared its output."""
    try:
        process = await asyncio.create_subprocess_exec(
            *argv, stdout=PIPE, cwd="/", umask=0o022, start_new_session=True, **options
        )
    except OSError as error:
        raise InfrastructureError(f"Could not start {argv[0]}: {error}") from error
    try:
        yield process
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        await process.communicate()


async def collect(process: Process, max_bytes: int) -> Output:
    """Read both outputs until the process ends or has printed more than `max_bytes`."""
    assert process.stdout
    assert process.stderr
    errors = asyncio.create_task(read_tail(process.stderr))
    printed = bytearray()
    try:
        while chunk := await process.stdout.read(CHUNK_BYTES):
            printed += chunk
            if len(printed) > max_bytes:
                return Output(None, bytes(printed[:max_bytes]), "")
        return Output(await process.wait(), bytes(printed), await errors)
    finally:
        errors.cancel()
        await asyncio.wait([errors])


async def read_tail(stream: asyncio.StreamReader, marker: bytes = b"") -> str:
    """The last of what comes before the stream's end, or before the marker if there is one."""
    tail = b""
    while not (marker and tail.endswith(marker)) and (chunk := await stream.read(CHUNK_BYTES)):
        tail = (tail + chunk)[-KEPT_ERROR_BYTES:]
    return tail.removesuffix(marker).decode(errors="replace").strip()


async def together(first: Awaitable[First], second: Awaitable[Second]) -> tuple[First, Second]:
    """Unlike with `gather`, one's failure does not leave the other running."""
    one, other = await asyncio.gather(first, second, return_exceptions=True)
    if isinstance(one, BaseException):
        raise one
    if isinstance(other, BaseException):
        raise other
    return one, other


async def run_on_host(
    argv: Sequence[str],
    environment: Mapping[str, str],
    stdin: bytes = b"",
    max_bytes: int = CHUNK_BYTES,
) -> Output:
    lifeline, held_end = os.pipe()
    try:
        with memory_file(stdin) as source:
            async with process_group(
                ["/bin/sh", "-c", WATCHDOG, f"/proc/self/fd/{source}", *argv],
                env=environment,
                stdin=lifeline,
                stderr=PIPE,
                pass_fds=[source],
            ) as process:
                return await collect(process, max_bytes)
    finally:
        os.close(lifeline)
        os.close(held_end)
