"""Runs the `jobcard` command as a user would, in processes of its own."""

import asyncio
import os
import sys
from asyncio.subprocess import PIPE, STDOUT
from contextlib import asynccontextmanager

from lab.loopback import free_port as free_port

JOBCARD = (sys.executable, "-m", "bot.cli")


def environment(**settings):
    return {"PATH": os.environ["PATH"], **{name: str(value) for name, value in settings.items()}}


async def spawn(argv, settings, **options):
    return await asyncio.create_subprocess_exec(
        *map(str, argv), env=environment(**settings), **options
    )


async def finished(argv, settings, **options):
    """Its exit code, output and errors."""
    process = await spawn(argv, settings, stdout=PIPE, stderr=PIPE, **options)
    output, errors = await process.communicate()
    return process.returncode, output.decode(), errors.decode()


async def jobcard(*arguments, **settings):
    return await finished([*JOBCARD, *arguments], settings)


@asynccontextmanager
async def started(ready, *arguments, exit_code=0, **settings):
    """Runs from when it prints `ready` to the end of the block, and must then stop cleanly."""
    process = await spawn([*JOBCARD, *arguments], settings, stdout=PIPE, stderr=STDOUT, limit=2**24)
    async with watched(process, ready, exit_code):
        yield process


@asynccontextmanager
async def watched(process, ready, exit_code=0):
    """Keeps what it prints in `process.output`, so that a full pipe never holds it up."""

    async def drain():
        while line := await process.stdout.readline():
            process.output += line.decode()

    process.output = ""
    draining = asyncio.create_task(drain())
    try:
        await printed(process, ready)
        yield process
    finally:
        if process.returncode is None:
            process.terminate()
        await asyncio.gather(draining, process.wait())
        print(process.output)
    assert process.returncode == exit_code
    assert "Traceback" not in process.output


async def printed(process, words):
    """Waits for the first line that holds the words."""
    while words not in process.output:
        assert not process.stdout.at_eof(), f"it ended without printing {words!r}"
        await asyncio.sleep(0.02)
    return next(line for line in process.output.splitlines() if words in line)


async def eventually(look):
    """Other processes give no signal, so this polls. The test's own timeout ends it."""
    while not (found := await look()):
        await asyncio.sleep(0.1)
    return found
