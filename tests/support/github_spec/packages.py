"""Reads the descriptions from the npm packages that `make test` installs."""

import json
from pathlib import Path
from typing import Any

OCTOKIT = Path(__file__).parents[2] / "tools" / "node_modules" / "@octokit"


def load(name: str) -> dict[str, Any]:
    try:
        return json.loads((OCTOKIT / name).read_bytes())
    except FileNotFoundError:
        raise FileNotFoundError(f"@octokit/{name} is missing; `make test` installs it") from None
