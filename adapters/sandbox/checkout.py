"""A checkout on disk, and the git directories that only our own sandboxed git can reach."""

import asyncio
from collections.abc import Mapping, Sequence
from pathlib import Path

from adapters.git.directories import disk_errors_as_infrastructure
from adapters.git.process import CHUNK_BYTES, Output, collect
from adapters.git.runner import UNCONFIGURED, GitError, GitRunner, GitTimeoutError
from adapters.sandbox import userland
from adapters.sandbox.bubblewrap import Launch, make_writable_directory, require_own_exit, started
from adapters.sandbox.userland import CHECKOUT

CHECK_OUT_SECONDS = 900
MIRROR_OBJECTS = "/run/jobcard/objects"
TRUSTED = "/run/jobcard/trusted"
# Checks files out and commits them, converting line endings as .gitattributes asks.
COMMITS = f"{TRUSTED}/commits"
# Its index remembers the files' raw bytes, to tell which ones a program changed.
BASELINE = f"{TRUSTED}/baseline"

# Ranked below the repository's own .gitignore, which can take any of them back.
CACHES = (
    "__pycache__/",
    "*.pyc",
    ".coverage",
    ".eslintcache",
    ".hypothesis/",
    ".mypy_cache/",
    ".nox/",
    ".nyc_output/",
    ".pytest_cache/",
    ".ruff_cache/",
    ".tox/",
    ".venv/",
)
EXCLUDES = "/run/jobcard/excludes"

# Makes commit $1 the files in the checkout, and gives programs a .git of their own to use.
# Trusted git never reads that one.
CHECK_OUT = f"""
create() {{
    git init --quiet --template= --initial-branch=jobcard --bare "$1"
    mkdir -p "$1/info"
    echo {MIRROR_OBJECTS} >"$1/objects/info/alternates"
    cat {EXCLUDES} >"$1/info/exclude"
}}
if [ ! -d {BASELINE} ]; then
    create {COMMITS}
    create {BASELINE}
    echo '* !diff' >{COMMITS}/info/attributes
    echo '* -text -eol -crlf -ident -working-tree-encoding' >{BASELINE}/info/attributes
fi
git --git-dir={COMMITS} --work-tree=. -c checkout.workers=0 read-tree -u --reset "$1"
[ -f {BASELINE}/index ] || cp {COMMITS}/index {BASELINE}/index

rm -rf .git
create .git
git --git-dir=.git config core.bare false
cp {COMMITS}/index .git/index
cp -R {COMMITS}/objects/pack .git/objects/
git config user.name Jobcard
git config user.email jobcard@localhost
git config gc.auto 0
git update-ref HEAD "$1"
"""


class Checkout:
    def __init__(self, directory: Path, objects: Path, toolchains: Sequence[Path]) -> None:
        self.directory = directory
        self.files = make_writable_directory(directory / "checkout")
        self.environment = userland.environment(toolchains)
        self.read_only = {str(path): path for path in toolchains} | {MIRROR_OBJECTS: objects}
        self._trusted = make_writable_directory(directory / "trusted")
        self.commits = SandboxedGit(self, COMMITS)
        self.baseline = SandboxedGit(self, BASELINE)

    def reopen(self) -> None:
        """A program may have closed the checkout, and then no sandbox could start in it."""
        with disk_errors_as_infrastructure():
            self.files.chmod(0o755)

    async def check_out(self, commit: str) -> None:
        argv = ["/bin/sh", "-ec", CHECK_OUT, "checkout", commit]
        try:
            async with asyncio.timeout(CHECK_OUT_SECONDS):
                output = await self.run_trusted(argv, UNCONFIGURED, writes_files=True)
        except TimeoutError:
            raise GitTimeoutError(f"The checkout took over {CHECK_OUT_SECONDS} s.") from None
        # Some versions of git report a file that they could not write, and yet succeed.
        if output.exit_code != 0 or "error: unable to" in output.stderr:
            raise GitError("checkout", output.stderr)

    async def run_trusted(
        self,
        argv: Sequence[str],
        environment: Mapping[str, str],
        stdin: bytes = b"",
        max_bytes: int = CHUNK_BYTES,
        *,
        writes_files: bool = False,
    ) -> Output:
        self.reopen()
        launch = Launch(
            argv,
            {**self.environment, **environment},
            read_only={**self.read_only, CHECKOUT: self.files},
            writable={TRUSTED: self._trusted} | ({CHECKOUT: self.files} if writes_files else {}),
            files={EXCLUDES: "\n".join(CACHES).encode()},
            stdin=stdin,
        )
        async with started(launch) as process:
            output = await collect(process, max_bytes)
        require_own_exit(output.exit_code)
        return output


class SandboxedGit(GitRunner):
    """Git in a sandbox of its own, with the checkout as a read-only work tree."""

    def __init__(self, checkout: Checkout, git_dir: str) -> None:
        self._checkout = checkout
        self._location = {"GIT_DIR": git_dir, "GIT_WORK_TREE": CHECKOUT}

    async def _execute(
        self, argv: Sequence[str], environment: Mapping[str, str], stdin: bytes, max_bytes: int
    ) -> Output:
        variables = {**self._location, **environment}
        return await self._checkout.run_trusted(argv, variables, stdin, max_bytes)
