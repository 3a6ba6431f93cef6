"""Installs the App on a stand-in, and gives `jobcard serve` the settings to match."""

import os
import subprocess
from pathlib import Path

from adapters.git.runner import UNCONFIGURED
from bot.cli.errors import UsageError
from bot.cli.files import write_privately
from lab.github import StandIn

REPOSITORY = "demo/project"
# For git, which then reads none of the user's or the machine's configuration.
AS_MAINTAINER = {
    **UNCONFIGURED,
    "PATH": os.environ.get("PATH", os.defpath),
    **{f"GIT_{who}_NAME": "maintainer" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "maintainer@example.com" for who in ("AUTHOR", "COMMITTER")},
}


async def install(github: StandIn, source: Path) -> None:
    found = subprocess.run(
        ["git", "-c", "safe.directory=*", "-C", source, "rev-parse", "--show-prefix", "HEAD"],
        capture_output=True,
        check=False,
    )
    if found.returncode or not found.stdout.startswith(b"\n"):
        raise UsageError(f"{source} is not the top of a git repository that has a commit")
    await github.add_repository(REPOSITORY, source)


def app_settings(github: StandIn, key_file: Path) -> dict[str, str]:
    """Writes the App's key to `key_file`, and returns the environment that names it."""
    write_privately(key_file, github.app.private_key_pem)
    return {
        "JOBCARD_APP_ID": str(github.app.id),
        "JOBCARD_PRIVATE_KEY_FILE": str(key_file.absolute()),
        "JOBCARD_WEBHOOK_SECRET": github.app.webhook_secret,
        "JOBCARD_GITHUB_API_URL": github.api_url,
    }


def create_repository(path: Path, files: dict[str, str]) -> Path:
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_text(content)
    git(path, "init", "--initial-branch=main")
    git(path, "add", "--all", "--force")
    git(path, "commit", "--message=Start")
    return path


def git(directory: Path, *arguments: str | Path, stdin: bytes = b"") -> str:
    command: list[str | Path] = ["git", "-C", directory, *arguments]
    return subprocess.check_output(command, input=stdin, env=AS_MAINTAINER).decode().strip()
