"""Runs our own commands in one sandbox, since a sandbox costs ten times what a git call does."""

import asyncio
import os
import secrets
import shlex
import socket
from asyncio.subprocess import Process
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path

from adapters.git.directories import disk_errors_as_infrastructure
from adapters.git.process import CHUNK_BYTES, Output, read_tail
from adapters.sandbox.bubblewrap import Launch, conversing
from bot.ports import InfrastructureError

INPUT = "/run/jobcard/input"
STATUS_DIGITS = 3


class Shell:
    """One command at a time. One that is cut short ends the sandbox; the next gets another."""

    def __init__(self, launch: Launch, input_file: Path) -> None:
        read_only = {**launch.read_only, INPUT: input_file}
        self._launch = replace(launch, read_only=read_only, reads_input=True)
        self._input_file = input_file
        self._sandbox = AsyncExitStack()
        self._running: asyncio.Task[tuple[Process, socket.socket]] | None = None

    def start_early(self) -> asyncio.Task[tuple[Process, socket.socket]]:
        """Otherwise the first command starts the sandbox. Either way, it gets any failure."""
        self._running = self._running or asyncio.create_task(self._start())
        return self._running

    async def run(
        self, argv: Sequence[str], environment: Mapping[str, str], stdin: bytes, max_bytes: int
    ) -> Output:
        try:
            output = await self._converse(argv, environment, stdin, max_bytes)
        except BaseException:
            await self.aclose()
            raise
        if output.exit_code is None:
            await self.aclose()
        return output

    async def aclose(self) -> None:
        running, self._running = self._running, None
        try:
            if running:
                running.cancel()
                await asyncio.gather(running, return_exceptions=True)
        finally:
            await self._sandbox.aclose()

    async def _start(self) -> tuple[Process, socket.socket]:
        self._write_input(b"")
        return await self._sandbox.enter_async_context(conversing(self._launch))

    async def _converse(
        self, argv: Sequence[str], environment: Mapping[str, str], stdin: bytes, max_bytes: int
    ) -> Output:
        process, requests = await self.start_early()
        if stdin:
            await asyncio.to_thread(self._write_input, stdin)
        assert process.stdout
        assert process.stderr

        # New for each command, so no file's name or content can pass for the end of its output.
        marker = secrets.token_hex(16)
        variables = " ".join(f"{name}={shlex.quote(value)}" for name, value in environment.items())
        request = (
            f"{variables} {shlex.join(argv)} <{INPUT if stdin else '/dev/null'}\n"
            f"printf {marker}%0{STATUS_DIGITS}d $?; printf {marker} >&2\n"
        )
        try:
            await asyncio.get_running_loop().sock_sendall(requests, os.fsencode(request))
        except OSError as error:
            raise _ended() from error
        errors = asyncio.create_task(read_tail(process.stderr, marker.encode()))
        try:
            exit_code, printed = await _read_output(process.stdout, marker.encode(), max_bytes)
            return Output(exit_code, printed, "" if exit_code is None else await errors)
        finally:
            errors.cancel()
            await asyncio.wait([errors])

    def _write_input(self, content: bytes) -> None:
        with disk_errors_as_infrastructure():
            self._input_file.write_bytes(content)
            self._input_file.chmod(0o644)


def _ended() -> InfrastructureError:
    return InfrastructureError("The sandbox was ended from outside while git ran in it.")


async def _read_output(
    stream: asyncio.StreamReader, marker: bytes, max_bytes: int
) -> tuple[int | None, bytes]:
    trailer_bytes = len(marker) + STATUS_DIGITS
    printed = bytearray()
    while chunk := await stream.read(CHUNK_BYTES):
        printed += chunk
        if len(printed) > max_bytes + trailer_bytes:
            return None, bytes(printed[:max_bytes])
        if printed[-trailer_bytes:-STATUS_DIGITS] == marker:
            return int(printed[-STATUS_DIGITS:]), bytes(printed[:-trailer_bytes])
    raise _ended()
