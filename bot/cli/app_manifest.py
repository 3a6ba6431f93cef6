"""app.yml: the permissions and events that the App needs."""

from pathlib import Path
from typing import Any

import yaml

import bot


def read_manifest() -> dict[str, Any]:
    package = Path(bot.__file__).parent
    # A wheel has it inside the package, and a clone beside it.
    path = next(each for each in (package / "app.yml", package.parent / "app.yml") if each.exists())
    return dict(yaml.safe_load(path.read_bytes()))
