"""A private, throwaway PostgreSQL cluster, for tests and drills."""

import contextlib
import os
import pwd
import re
import secrets
import shlex
import shutil
import subprocess
import tempfile
import threading
from pathlib import Path
from typing import Self

from lab.loopback import LOOPBACK, free_port

DEBIAN_VERSIONS = Path("/usr/lib/postgresql")

_PROGRAMS = ("initdb", "pg_ctl", "psql")
_ROLE = "jobcard"
_SETTINGS = f"-c listen_addresses={LOOPBACK} -c unix_socket_directories= -c max_connections=300"
# Without fsync a commit still outlives the server, though not the machine.
_SHORTCUTS = "-c fsync=off -c full_page_writes=off -c shared_buffers=32MB"
# This shell runs every command, and cleans up when its input ends, which it does however we die.
# A parent-death signal would not do: it follows the thread that started the child, and it
# removes no files.
_KEEPER = """
trap '' PIPE
while read -r command && [ -n "$command" ]; do
    (eval "$command") </dev/null >output 2>&1
    echo $?
done
"$1" stop --pgdata=data --mode=immediate >/dev/null
rm -rf "$2"
"""


class PostgresError(RuntimeError):
    """PostgreSQL is missing, or one of its programs failed."""


def find_binaries() -> Path:
    """Returns the directory with the server's programs: from PATH, else Debian's newest."""
    candidates = sorted(
        DEBIAN_VERSIONS.glob("*/bin"),
        key=lambda path: [int(part) for part in re.findall(r"\d+", path.parent.name)],
        reverse=True,
    )
    if initdb := shutil.which("initdb"):
        candidates.insert(0, Path(initdb).resolve().parent)
    for directory in candidates:
        if all(os.access(directory / program, os.X_OK) for program in _PROGRAMS):
            return directory
    raise PostgresError(
        f"PostgreSQL's server is not installed: there is no initdb on PATH or in "
        f"{DEBIAN_VERSIONS}/*/bin. On Debian or Ubuntu, run: sudo apt-get install postgresql"
    )


class Cluster:
    """Runs on loopback inside a `with` block. Its methods block, and any thread may call them."""

    port: int
    directory: Path
    _keeper: subprocess.Popen[str]

    def __init__(self, *, is_durable: bool = False) -> None:
        self._settings = _SETTINGS if is_durable else f"{_SETTINGS} {_SHORTCUTS}"
        self._binaries = find_binaries()
        # Every local user can reach loopback, and a superuser can run programs.
        self._password = secrets.token_hex(16)
        self._lock = threading.Lock()
        self._running = False

    def __enter__(self) -> Self:
        self.directory = Path(tempfile.mkdtemp(prefix="jobcard-postgres-"))
        try:
            self._keeper = self._start_keeper()
        except BaseException:
            shutil.rmtree(self.directory)
            raise
        try:
            self._initialise()
            self.port = free_port()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        # An empty line, since a forked child may hold the pipe open.
        self._keeper.communicate("\n")
        self._running = False

    def create_database(self) -> str:
        """Returns the URL of a new, empty database. It stays the same across restarts."""
        name = f"db_{secrets.token_hex(8)}"
        self._execute(f"CREATE DATABASE {name}")
        return f"postgresql://{_ROLE}:{self._password}@{LOOPBACK}:{self.port}/{name}"

    def drop_database(self, url: str) -> None:
        """Frees the 8 MB that even an empty database takes, and ends its connections."""
        self._execute(f'DROP DATABASE "{url.rpartition("/")[2]}" WITH (FORCE)')

    def start(self) -> None:
        """Returns once the server accepts connections. Does nothing if it is running."""
        if not self._running:
            options = f"--options=-p {self.port} {self._settings}"
            self._run("pg_ctl", "start", "--pgdata=data", "--wait", "--log=server.log", options)
            self._running = True

    def stop(self) -> None:
        """Stops like a crash: connections drop, and the next start replays the log."""
        if self._running:
            self._run("pg_ctl", "stop", "--pgdata=data", "--wait", "--mode=immediate")
            self._running = False

    def restart(self) -> None:
        self.stop()
        self.start()

    def _start_keeper(self) -> subprocess.Popen[str]:
        # PostgreSQL refuses to run as root.
        user = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
        if user:
            os.chown(self.directory, user.pw_uid, user.pw_gid)
        return subprocess.Popen(
            ["/bin/sh", "-c", _KEEPER, "keeper", self._binaries / "pg_ctl", self.directory],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            cwd=self.directory,
            env={"PATH": os.environ.get("PATH", os.defpath), "PGPASSWORD": self._password},
            user=user.pw_uid if user else None,
            group=user.pw_gid if user else None,
            extra_groups=[] if user else None,
            start_new_session=True,  # Ctrl-C must not end it before it has cleaned up.
        )

    def _initialise(self) -> None:
        password_file = self.directory / "password"
        password_file.write_text(self._password)
        password_file.chmod(0o644)  # The directory is private.
        self._run(
            "initdb",
            "--pgdata=data",
            f"--username={_ROLE}",
            "--pwfile=password",
            "--auth=password",
            "--encoding=UTF8",
            "--no-locale",
            "--no-sync",
        )

    def _execute(self, statement: str) -> None:
        server = f"host={LOOPBACK} port={self.port} user={_ROLE} dbname=postgres"
        self._run("psql", "--no-psqlrc", f"--dbname={server}", f"--command={statement}")

    def _run(self, program: str, *arguments: str) -> None:
        assert self._keeper.stdin is not None
        assert self._keeper.stdout is not None
        command = shlex.join([str(self._binaries / program), *arguments])
        with self._lock:
            print(command, file=self._keeper.stdin, flush=True)
            if self._keeper.stdout.readline() != "0\n":
                raise PostgresError(f"{command} failed:\n{self._last_words()}")

    def _last_words(self) -> str:
        lines: list[str] = []
        for name in ("output", "server.log"):
            with contextlib.suppress(FileNotFoundError):
                lines += (self.directory / name).read_text(errors="replace").splitlines()[-10:]
        return "\n".join(lines)
