"""A bare repository on disk, worked by the git program."""

import asyncio
import os
import subprocess
import weakref
import zlib
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Self

from cachetools import LRUCache

from lab.github.git.objects import ABBREVIATED_SHA
from lab.github.git.store import GitObject, framed


class GitFailed(Exception):
    pass


def _environment(protocol: str = "") -> dict[str, str]:
    """Neither the user's git settings nor a surrounding repository may reach the stand-in."""
    return {
        "PATH": os.environ.get("PATH", os.defpath),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_PROTOCOL": protocol,
    }


def _git(directory: Path, *arguments: str, stdin: bytes = b"", protocol: str = "") -> bytes:
    done = subprocess.run(
        ["git", *arguments],
        cwd=directory,
        input=stdin,
        capture_output=True,
        env=_environment(protocol),
    )
    if done.returncode:
        raise GitFailed(done.stderr.decode(errors="replace").strip(), done.stdout)
    return done.stdout


class DiskStore:
    """Must be the repository's only writer, because it remembers the refs."""

    def __init__(self, path: Path) -> None:
        self.path = path
        listed = self._run("for-each-ref", "--format=%(refname) %(objectname)")
        self.refs = dict(line.split(" ") for line in listed.split("\n") if line)
        self.default_branch = self._run("branch", "--show-current")
        self._walks: LRUCache[str, list[str]] = LRUCache(256)
        self._reader: subprocess.Popen[bytes] | None = None
        self._stop_reader: Callable[[], object] = lambda: None

    @classmethod
    def copy_of(cls, source: Path, path: Path) -> Self:
        clone = ("clone", "--quiet", "--bare", "--no-hardlinks", "--template=")
        try:
            _git(path, *clone, "--", str(source.resolve()), ".")
        except GitFailed as error:
            raise ValueError(f"Cannot copy a repository from {source}: {error.args[0]}") from None
        store = cls(path)
        if not store.default_branch:  # The source's HEAD is detached.
            store.set_ref("refs/heads/main", store._run("rev-parse", "HEAD"))
            store.set_default_branch("main")
        return store

    def set_default_branch(self, branch: str) -> None:
        self._run("symbolic-ref", "HEAD", f"refs/heads/{branch}")
        self.default_branch = branch

    def set_ref(self, ref: str, sha: str | None) -> None:
        if sha:
            self._run("update-ref", ref, sha)
            self.refs[ref] = sha
        else:
            self._run("update-ref", "-d", ref)
            self.refs.pop(ref, None)

    def read(self, sha: str) -> GitObject | None:
        if not ABBREVIATED_SHA.fullmatch(sha):
            return None
        reader = self._reader or self._start_reader()
        assert reader.stdin
        assert reader.stdout
        reader.stdin.write(f"{sha}\n".encode())
        reader.stdin.flush()
        name, kind, *size = reader.stdout.readline().decode().split()
        return GitObject(name, kind, reader.stdout.read(int(size[0]) + 1)[:-1]) if size else None

    def write(self, kind: str, data: bytes) -> str:
        # As a loose object, and not through git: one request can write hundreds.
        sha, stored = framed(kind, data)
        partial, directory = self.path / "objects/incoming", self.path / "objects" / sha[:2]
        partial.write_bytes(zlib.compress(stored, 1))
        directory.mkdir(exist_ok=True)
        partial.replace(directory / sha[2:])
        return sha

    def commits(self, tip: str, without: Collection[str]) -> list[str]:
        revisions = "\n^".join([tip, *sorted(set(without))]) + "\n"
        if revisions not in self._walks:
            walk = ("rev-list", "--topo-order", "--reverse", "--stdin")
            self._walks[revisions] = self._run(*walk, stdin=revisions.encode()).split()
        return list(self._walks[revisions])

    def close(self) -> None:
        self._stop_reader()
        self._reader = None

    async def upload_pack(self, request: bytes | None, protocol: str) -> bytes:
        """Git's answer to a fetch, or its opening advertisement when there is no request."""
        command = ["-c", "uploadpack.allowAnySHA1InWant=true", "-c", "uploadpack.allowFilter=true"]
        command += ["upload-pack", "--stateless-rpc"]
        command += ["--advertise-refs", "."] if request is None else ["."]
        try:
            return await asyncio.to_thread(
                _git, self.path, *command, stdin=request or b"", protocol=protocol
            )
        except GitFailed as error:
            return bytes(error.args[1])  # Git has put its complaint into the stream.

    async def receive_pack(self, pack: bytes) -> None:
        """Stores the objects. `--strict` refuses a pack that points at objects nobody has."""
        command = ("index-pack", "--stdin", "--fix-thin", "--strict")
        await asyncio.to_thread(_git, self.path, *command, stdin=pack)

    def _run(self, *arguments: str, stdin: bytes = b"") -> str:
        return _git(self.path, *arguments, stdin=stdin).decode(errors="surrogateescape").strip()

    def _start_reader(self) -> subprocess.Popen[bytes]:
        # One long-lived process, since a single reply can read hundreds of objects.
        self._reader = subprocess.Popen(
            ["git", "cat-file", "--batch"],
            cwd=self.path,
            env=_environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._stop_reader = weakref.finalize(self, self._reader.communicate)
        return self._reader
