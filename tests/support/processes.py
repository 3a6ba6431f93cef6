"""Runs the `jobcard` command as a user would, in processes of its own."""

import asyncio
import os
import socket
import sys
from contextlib import asynccontextmanager

JOBCARD = (sys.executable, "-m", "bot.cli")


def environment(**settings):
    return {"PATH": os.environ["PATH"], **{name: str(value) for name, value in settings.items()}}


async def jobcard(*arguments, **settings):
    """Its exit code, output and errors."""
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        *JOBCARD, *map(str, arguments), env=environment(**settings), stdout=pipe, stderr=pipe
    )
    output, errors = await process.communicate()
    return process.returncode, output.decode(), errors.decode()


@asynccontextmanager
async def started(ready, *arguments, **settings):
    """Runs from when it prints `ready` to the end of the block, and must then stop cleanly."""
    process = await asyncio.create_subprocess_exec(
        *JOBCARD,
        *map(str, arguments),
        env=environment(**settings),
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    try:
        await process.stdout.readuntil(ready.encode())
        yield process
    finally:
        if process.returncode is None:
            process.terminate()
        output = (await process.communicate())[0].decode()
        print(output)
    assert process.returncode == 0
    assert "Traceback" not in output


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


async def eventually(look):
    """Other processes give no signal, so this polls. The test's own timeout ends it."""
    while not (found := await look()):
        await asyncio.sleep(0.1)
    return found
