"""One way to call git, whether it runs on the host or in a sandbox."""

import asyncio
import base64
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from adapters.git.process import SYSTEM_PATH, Output, run_on_host
from bot.ports import InfrastructureError, Remote

MAX_OUTPUT_BYTES = 32 * 1024 * 1024

UNCONFIGURED = {
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": "/dev/null",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_TERMINAL_PROMPT": "0",
    # Failures are told apart by their English wording.
    "LC_ALL": "C",
}
# For info/attributes, which outranks a repository's own: it has no say in diffs or merges.
PLAIN_ATTRIBUTES = "* !diff !merge !conflict-marker-size"
NETWORK_VARIABLES = frozenset(
    {"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "CURL_CA_BUNDLE"}
    | {"SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "GIT_PROXY_SSL_CAINFO"}
)


class GitError(InfrastructureError):
    """Git ran and failed."""

    def __init__(self, command: str, stderr: str) -> None:
        super().__init__(f"git {command} failed: {stderr}")
        self.stderr = stderr


class GitTimeoutError(InfrastructureError):
    """Git was stopped before it finished."""


class GitRunner(ABC):
    """Git, bound to one git directory."""

    seconds: float = 300

    @abstractmethod
    async def _execute(
        self, argv: Sequence[str], environment: Mapping[str, str], stdin: bytes, max_bytes: int
    ) -> Output: ...

    async def run(
        self,
        *arguments: str,
        stdin: bytes = b"",
        environment: Mapping[str, str] | None = None,
        config: Mapping[str, str] | None = None,
        max_bytes: int = MAX_OUTPUT_BYTES,
        may_fail: bool = False,
    ) -> Output:
        """Output that was cut at `max_bytes` is no failure: its exit code is None."""
        settings = [word for item in (config or {}).items() for word in ("-c", "=".join(item))]
        try:
            async with asyncio.timeout(self.seconds):
                output = await self._execute(
                    ["git", *settings, *arguments],
                    {**UNCONFIGURED, **(environment or {})},
                    stdin,
                    max_bytes,
                )
        except TimeoutError:
            raise GitTimeoutError(f"git {arguments[0]} took over {self.seconds:g} s.") from None
        if output.exit_code and not may_fail:
            raise GitError(arguments[0], output.stderr)
        return output

    async def line(
        self, *arguments: str, stdin: bytes = b"", environment: Mapping[str, str] | None = None
    ) -> str:
        output = await self.run(*arguments, stdin=stdin, environment=environment)
        return output.stdout.decode(errors="replace").strip()

    async def import_pack(self, pack: bytes) -> None:
        """Store a pack's objects, unless one is malformed or refers to one that is missing."""
        await self.run("index-pack", "--strict", "--stdin", stdin=pack)


class HostGit(GitRunner):
    """Git on the host, for a bare repository. It never has a work tree."""

    def __init__(self, git_dir: Path, remote: Remote, seconds: float = GitRunner.seconds) -> None:
        self.seconds = seconds
        login = base64.b64encode(f"x-access-token:{remote.token}".encode()).decode()
        self._secrets = [secret for secret in (login, remote.token) if secret]
        config = {
            "http.extraHeader": f"Authorization: Basic {login}",
            # The header would follow a redirect to any host.
            "http.followRedirects": "false",
            "http.lowSpeedLimit": "1",
            "http.lowSpeedTime": "120",
            # Housekeeping must end before the mirror's lock is released.
            "gc.autoDetach": "false",
            "maintenance.autoDetach": "false",
        }
        self._environment = {
            **{name: os.environ[name] for name in os.environ if name.upper() in NETWORK_VARIABLES},
            "PATH": os.environ.get("PATH", SYSTEM_PATH),
            # Without one, curl would look for a .netrc in the user's real home.
            "HOME": "/nonexistent",
            "GIT_DIR": str(git_dir),
            "GIT_ALLOW_PROTOCOL": "https:http:file",
            "GIT_CONFIG_COUNT": str(len(config)),
        }
        for number, (key, value) in enumerate(config.items()):
            self._environment[f"GIT_CONFIG_KEY_{number}"] = key
            self._environment[f"GIT_CONFIG_VALUE_{number}"] = value

    async def create(self) -> None:
        await self.run("init", "--quiet", "--bare", "--template=")

    async def _execute(
        self, argv: Sequence[str], environment: Mapping[str, str], stdin: bytes, max_bytes: int
    ) -> Output:
        output = await run_on_host(argv, {**self._environment, **environment}, stdin, max_bytes)
        return replace(output, stderr=self.without_token(output.stderr))

    def without_token(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[token]")
        return text
