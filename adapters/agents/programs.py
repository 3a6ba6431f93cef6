"""Finds an agent's program on the host, and what of the host it needs to run."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from adapters.sandbox.userland import CHECKOUT, HOME

PROGRAMS = "/run/jobcard/bin"


@dataclass(frozen=True)
class Program:
    on_host: Path
    inside: str
    # Keyed by the path inside the sandbox.
    mounts: dict[str, Path]


def find_program(name: str | None, named: Path | None) -> Program | None:
    if named:
        if not (named.is_file() and os.access(named, os.X_OK)):
            raise ValueError(f"JOBCARD_AGENT_PROGRAM is {named}, which is not an executable file.")
        return _with_its_files(named)
    if not name:
        return None
    if found := shutil.which(name):
        return _with_its_files(Path(found))
    raise ValueError(f"`{name}` is not on PATH. Install it, or name it in JOBCARD_AGENT_PROGRAM.")


def _with_its_files(path: Path) -> Program:
    real = path.resolve()
    installation = _installation(real)
    if not installation:
        inside = f"{PROGRAMS}/{path.name}"
        return Program(real, inside, {inside: real})
    if any(installation.is_relative_to(place) for place in (CHECKOUT, HOME)):
        raise ValueError(
            f"JOBCARD_AGENT_PROGRAM is installed in {installation}, but the sandbox has a "
            f"{CHECKOUT} and a {HOME} of its own. Install it elsewhere, such as under /opt."
        )
    # At the same path, which a script's first line names.
    return Program(real, str(real), {str(installation): installation})


def _installation(program: Path) -> Path | None:
    """The Python environment or the npm packages that a script belongs to."""
    if not _is_script(program):
        return None
    if (program.parent.parent / "pyvenv.cfg").is_file():
        return program.parent.parent
    return next((each for each in reversed(program.parents) if each.name == "node_modules"), None)


def _is_script(program: Path) -> bool:
    try:
        with program.open("rb") as file:
            return file.read(2) == b"#!"
    except OSError as error:
        raise ValueError(f"JOBCARD_AGENT_PROGRAM cannot be read: {error}") from error
