"""What set-up keeps in the data folder, and which of it the environment overrides."""

import json
import os
from collections.abc import Collection, Mapping
from pathlib import Path

from bot.cli.errors import UsageError
from bot.cli.files import write_privately

SETTINGS_FILE = "settings.json"
APP = ("app_id", "private_key", "webhook_secret", "client_id", "client_secret")
AGENT = ("agent", "agent_command", "agent_program", "model", "model_url", "model_key")


def read(path: Path) -> dict[str, str]:
    try:
        values = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError) as error:
        raise UsageError(f"{path} cannot be read: {error}") from None
    if not isinstance(values, dict) or not all(isinstance(v, str) for v in values.values()):
        raise UsageError(f"{path} must hold a JSON object whose values are strings")
    return values


def write(path: Path, values: Mapping[str, str]) -> None:
    try:
        write_privately(path, json.dumps(values, indent=2) + "\n")
    except OSError as error:
        raise UsageError(f"{path} cannot be written: {error}") from error


def environment() -> dict[str, str]:
    """The variables that are set, by the names of their settings."""
    given = {
        name.lower().removeprefix("jobcard_"): value
        for name, value in os.environ.items()
        if value and name.lower().startswith("jobcard_")
    }
    return {"agent": "command", **given} if "agent_command" in given else given


def beneath_environment(data_dir: Path, wanted: Collection[str]) -> dict[str, str]:
    """The stored settings that still count. A secret never passes to another App or provider."""
    # Commands that only open the ledger work even when the file is damaged.
    kept = read(data_dir / SETTINGS_FILE) if "agent" in wanted else {}
    given = environment()
    hidden = set(given)
    if "private_key_file" in given:
        hidden.add("private_key")
    if given.get("app_id") not in (None, kept.get("app_id"), kept.get("client_id")):
        hidden.update(APP, ["github_api_url"])
    if given.get("agent") not in (None, kept.get("agent")):
        hidden.update(AGENT)
    if given.get("model_url") not in (None, kept.get("model_url")):
        hidden.add("model_key")
    return {name: value for name, value in kept.items() if name in wanted and name not in hidden}


def names_an_app(data_dir: Path) -> bool:
    """Even in part: half an App is a mistake to report, and no reason to register another."""
    given = read(data_dir / SETTINGS_FILE).keys() | environment().keys()
    return not given.isdisjoint([*APP, "private_key_file"])
