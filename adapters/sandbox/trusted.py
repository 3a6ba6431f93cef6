"""Our own git, in a sandbox, with git directories that no job can reach."""

import asyncio
from collections.abc import Mapping, Sequence

from adapters.git.process import CHUNK_BYTES, Output
from adapters.git.runner import UNCONFIGURED, GitError, GitRunner, GitTimeoutError
from adapters.sandbox.shell import Shell
from adapters.sandbox.userland import CHECKOUT

SCRIPT_SECONDS = 900
MIRROR_OBJECTS = "/run/jobcard/objects"
TRUSTED = "/run/jobcard/trusted"
# Checks files out and commits them, converting line endings as .gitattributes asks.
COMMITS = f"{TRUSTED}/commits"
# Its index remembers the files' raw bytes, to tell which ones a program changed.
BASELINE = f"{TRUSTED}/baseline"


class SandboxedGit(GitRunner):
    def __init__(self, shell: Shell, git_dir: str) -> None:
        self._shell = shell
        self.location = {"GIT_DIR": git_dir, "GIT_WORK_TREE": CHECKOUT}

    async def _execute(
        self, argv: Sequence[str], environment: Mapping[str, str], stdin: bytes, max_bytes: int
    ) -> Output:
        return await self._shell.run(argv, {**self.location, **environment}, stdin, max_bytes)


class Trusted:
    def __init__(self, shell: Shell) -> None:
        self.shell = shell
        self.commits = SandboxedGit(shell, COMMITS)
        self.baseline = SandboxedGit(shell, BASELINE)

    async def script(self, script: str, *arguments: str, stdin: bytes = b"") -> Output:
        """Shell commands that must succeed. Git in them uses COMMITS."""
        argv = ["/bin/sh", "-ec", script, "checkout", *arguments]
        environment = {**UNCONFIGURED, **self.commits.location}
        try:
            async with asyncio.timeout(SCRIPT_SECONDS):
                output = await self.shell.run(argv, environment, stdin, CHUNK_BYTES)
        except TimeoutError:
            raise GitTimeoutError(f"The checkout took over {SCRIPT_SECONDS} s.") from None
        # Some versions of git report a file that they could not write, and yet succeed.
        if output.exit_code != 0 or "error: unable to" in output.stderr:
            raise GitError("checkout", output.stderr)
        return output
