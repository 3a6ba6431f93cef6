"""Starts one program in bubblewrap, and never as root."""

import asyncio
import json
import os
import shutil
import socket
import sys
from asyncio.subprocess import PIPE, STDOUT, Process
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from adapters.git.process import CHUNK_BYTES, memory_file, nul_terminated, process_group
from adapters.sandbox import namespaces, userland
from bot.ports import InfrastructureError

NOBODY = 65534
START_SECONDS = 60
NAMESPACES_SCRIPT = (sys.executable, "-I", "-S", namespaces.__file__)
# The sandbox reports in and waits for our word. So a failed start is never taken for the
# program's exit code, and a sandbox whose Jobcard died while it was starting runs nothing.
GATE = 'echo >&0 && read -r _ && ulimit -c 0 && exec "$@"'
_UNMASK_PROC = (
    "In a container, unmask /proc and leave /proc/sys writable "
    "(Docker: --security-opt systempaths=unconfined)."
)
# Keyed by words in the failure's message.
REMEDIES = {
    "Unknown option": "Install bubblewrap 0.8 or later.",
    "mount proc": _UNMASK_PROC,
    "max_user_namespaces: Read-only": _UNMASK_PROC,
    "No such file": "Check that each toolchain and the agent's program exist.",
}
USER_NAMESPACES_REMEDY = (
    "Bubblewrap needs unprivileged user namespaces: check the sysctls user.max_user_namespaces, "
    "kernel.unprivileged_userns_clone and kernel.apparmor_restrict_unprivileged_userns, and a "
    "container's seccomp and AppArmor profiles."
)

# Serves a listening socket for as long as the context lasts.
Service = Callable[[socket.socket], AbstractAsyncContextManager[None]]


@dataclass(frozen=True)
class Overlay:
    """A copy-on-write view of `lower`. What is written to it stays in `layer`."""

    lower: Path
    layer: Path

    @property
    def upper(self) -> Path:
        return self.layer / namespaces.UPPER

    @property
    def merged(self) -> Path:
        """Where a launch's mounts find the view. On the host it stays empty."""
        return self.layer / namespaces.MERGED


@dataclass(frozen=True)
class Launch:
    """Files and mounts are keyed by their path inside, services by their loopback port."""

    argv: Sequence[str]
    environment: Mapping[str, str]
    read_only: Mapping[str, Path]
    writable: Mapping[str, Path]
    files: Mapping[str, bytes] = field(default_factory=dict)
    services: Mapping[int, Service] = field(default_factory=dict)
    overlay: Overlay | None = None
    # The program reads what is sent to the socket that `conversing` gives. Otherwise, nothing.
    reads_input: bool = False
    merge_output: bool = False
    # Called with the sandbox's first process before the program starts in it.
    confine: Callable[[int], None] | None = None

    @property
    def written(self) -> list[Path]:
        """The host's directories that take what the program writes."""
        view = self.overlay
        return [
            view.upper / path.name if view and path.parent == view.merged else path
            for path in self.writable.values()
        ]


def find_bubblewrap() -> str:
    if program := shutil.which("bwrap"):
        return program
    raise InfrastructureError(
        "The sandbox needs bubblewrap, and bwrap is not on PATH. Install the bubblewrap package."
    )


def make_writable_directory(path: Path) -> Path:
    """A new directory that belongs to the user whom sandboxes run as."""
    path.mkdir()
    if os.geteuid() == 0:
        os.chown(path, NOBODY, NOBODY)
    return path


def require_own_exit(exit_code: int | None) -> None:
    """Bubblewrap reports a signal inside as 128 + n. A negative code is its own death."""
    if exit_code is not None and exit_code < 0:
        raise InfrastructureError(f"The sandbox was ended from outside, by signal {-exit_code}.")


@asynccontextmanager
async def started(launch: Launch) -> AsyncIterator[Process]:
    """The running sandbox. Leaving the context kills everything in it."""
    async with conversing(launch) as (process, _):
        yield process


@asynccontextmanager
async def conversing(launch: Launch) -> AsyncIterator[tuple[Process, socket.socket]]:
    """The same, with the other end of its standard input."""
    loop = asyncio.get_running_loop()
    async with AsyncExitStack() as stack:
        # Entered first, so that services outlive the programs that use them.
        services = await stack.enter_async_context(AsyncExitStack())
        try:
            gate, inner_gate = map(stack.enter_context, socket.socketpair())
            gate.setblocking(False)
            process, info = await _spawn(launch, inner_gate, stack)
            inner_gate.close()
            async with asyncio.timeout(START_SECONDS):
                if not await loop.sock_recv(gate, 1):
                    raise await _failure_to_start(process)
                pid = json.loads(os.pread(info, CHUNK_BYTES, 0))["child-pid"]
                if launch.confine:
                    launch.confine(pid)
                for port, serve in launch.services.items():
                    listener = services.enter_context(await _listen_inside(pid, port))
                    await services.enter_async_context(serve(listener))
            await loop.sock_sendall(gate, b"\n")
        except OSError as error:
            raise InfrastructureError(f"The sandbox did not start: {error!r}") from error
        yield process, gate


async def _spawn(launch: Launch, gate: socket.socket, stack: AsyncExitStack) -> tuple[Process, int]:
    """Returns bubblewrap's process and the file in which it names the sandbox's first one."""
    descriptors: list[int] = []

    def passed(content: bytes) -> str:
        descriptors.append(stack.enter_context(memory_file(content)))
        return str(descriptors[-1])

    as_root = os.geteuid() == 0
    info = passed(b"")
    options = [*userland.system_arguments(), "--info-fd", info]
    mounts = {**launch.read_only, **launch.writable}
    sources = [str(source.absolute()) for source in mounts.values()]
    for number, target in enumerate(mounts):
        source = f"{namespaces.STAGE}/{number}" if as_root else sources[number]
        options += ["--bind" if target in launch.writable else "--ro-bind", source, target]
    for target, content in {**userland.FILES, **launch.files}.items():
        options += ["--perms", "0444", "--ro-bind-data", passed(content), target]
    for name, value in launch.environment.items():
        options += ["--setenv", name, value]
    options += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", userland.CHECKOUT]
    if any("\0" in option for option in options):
        raise ValueError("A path or variable for the sandbox contains a NUL.")

    # In a file, the options and the keys among them stay out of the host's process list.
    options_file = passed(nul_terminated(options))
    gate_script = GATE if launch.reads_input else f"{GATE} </dev/null"
    argv = [find_bubblewrap(), "--args", options_file, "/bin/sh", "-c", gate_script, "jobcard"]
    view = launch.overlay
    if needs_script := as_root or view:
        layers = [str(view.lower), str(view.layer)] if view else ["", ""]
        step = ["launch", str(NOBODY), *layers, str(len(sources)), *sources]
        argv = [*NAMESPACES_SCRIPT, *step, *argv]
    process = process_group(
        [*argv, *launch.argv],
        # The sandbox can read bubblewrap's variables in /proc/1/environ. The script passes none.
        env=_interpreter_environment() if needs_script else {},
        stdin=gate,
        stderr=STDOUT if launch.merge_output else PIPE,
        pass_fds=descriptors,
    )
    return await stack.enter_async_context(process), int(info)


def _interpreter_environment() -> dict[str, str]:
    """Some builds of Python cannot find their own library without this."""
    return {name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"}


async def _failure_to_start(process: Process) -> InfrastructureError:
    stdout, stderr = await process.communicate()
    cause = (stderr or stdout).decode(errors="replace").strip() or "no message"
    remedies = (remedy for words, remedy in REMEDIES.items() if words in cause)
    remedy = next(remedies, USER_NAMESPACES_REMEDY)
    return InfrastructureError(f"The sandbox did not start ({cause}). {remedy}")


async def _listen_inside(pid: int, port: int) -> socket.socket:
    """A socket that we hold, but that only the sandbox's own loopback leads to."""
    ours, theirs = socket.socketpair()
    with ours, theirs:
        async with process_group(
            [*NAMESPACES_SCRIPT, "listen", str(pid), str(port)],
            env=_interpreter_environment(),
            stdin=theirs,
            stderr=STDOUT,
        ) as process:
            complaint, _ = await process.communicate()
        ours.setblocking(False)
        with suppress(BlockingIOError):
            return socket.socket(fileno=socket.recv_fds(ours, 1, 1)[1][0])
    raise OSError(f"no port could be opened in it: {complaint.decode(errors='replace').strip()}")
