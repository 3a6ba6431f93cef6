"""`jobcard init`."""

import json
import sys
from pathlib import Path

import yaml

from bot.cli.errors import UsageError
from bot.cli.init.projects import propose
from bot.cli.init.proposal import Project, Proposal
from bot.domain.config import CONFIG_PATH


async def init(directory: Path, only_print: bool) -> None:
    root = _top_of(directory.resolve())
    target = root / CONFIG_PATH
    proposals = propose(Project(root))
    text = render(proposals)
    if not only_print:
        _create(target, text)
    print(text, end="", flush=True)
    found = ", ".join(each.kind for each in proposals) or "no project that it knows"
    said = [f"Jobcard found {found}.", *(note for each in proposals for note in each.notes)]
    if not any(each.verify for each in proposals):
        said.append("Add `verify`: with neither it nor CI, pull requests stay unverified drafts.")
    if not only_print:
        said.append(f"It wrote {target}. Check that, and commit it to the default branch.")
    print("", *said, sep="\n", file=sys.stderr)


def render(proposals: list[Proposal]) -> str:
    setup = [command for each in proposals for command in each.setup]
    verify = [command for each in proposals for command in each.verify]
    lines = [
        "# Installs dependencies, on the base commit. It may reach public hosts, and is cached.",
        *_commands("setup", setup),
        "",
        "# Must all pass on a change before it is pushed. It has no network.",
        *_commands("verify", verify),
    ]
    return "\n".join(lines) + "\n"


def _commands(key: str, commands: list[str]) -> list[str]:
    return (
        [f"{key}:", *(f"  - {_scalar(each)}" for each in commands)] if commands else [f"{key}: []"]
    )


def _scalar(command: str) -> str:
    is_plain = yaml.safe_dump(command, width=sys.maxsize).startswith(f"{command}\n")
    return command if is_plain else json.dumps(command)


def _top_of(directory: Path) -> Path:
    for each in (directory, *directory.parents):
        if (each / ".git").exists():
            return each
    # A tree that was downloaded, and not cloned.
    return directory


def _create(target: Path, text: str) -> None:
    try:
        target.parent.mkdir(exist_ok=True)
        with target.open("x") as file:
            file.write(text)
    except OSError as error:
        if target.exists() or target.is_symlink():
            raise UsageError(
                f"{target} exists, and is left as it is; `jobcard init --print` shows the proposal"
            ) from None
        raise UsageError(f"{target} cannot be written: {error}") from error
