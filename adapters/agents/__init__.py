"""Coding agents, built from the operator's settings."""

import os
import shutil
from pathlib import Path
from urllib.parse import urlsplit

from adapters.agents.agent import SandboxedAgent
from adapters.agents.presets import PRESETS, Preset
from adapters.gateway.anthropic import DEFAULT_URL
from adapters.gateway.server import Provider
from bot.ports import Agent


def make_agent(
    name: str,
    *,
    command: str | None,
    program: Path | None,
    model: str | None,
    model_url: str | None,
    model_key: str | None,
) -> Agent:
    """Raises ValueError, naming the setting to change, when one is missing or wrong."""
    if name == "command":
        if not command or not command.strip():
            raise ValueError("JOBCARD_AGENT is `command`, so JOBCARD_AGENT_COMMAND must be set.")
        preset = Preset(script=command)
    elif name in PRESETS:
        preset = PRESETS[name]
    else:
        known = ", ".join([*PRESETS, "command"])
        raise ValueError(f"JOBCARD_AGENT is {name!r}, but must be one of: {known}.")
    uses_model = name != "command" or model or model_url or model_key
    provider = _provider(model_url or DEFAULT_URL, model_key) if uses_model else None
    return SandboxedAgent(name, preset, _find_program(preset, program), model, provider)


def _provider(url: str, key: str | None) -> Provider:
    key = (key or "").strip()
    if not key:
        raise ValueError(
            "JOBCARD_MODEL_KEY must be set to use a model (JOBCARD_MODEL, JOBCARD_MODEL_URL). "
            "For a server that checks no key, any word will do."
        )
    if not (key.isascii() and key.isprintable()):
        raise ValueError("JOBCARD_MODEL_KEY holds characters that no key has.")
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError(f"JOBCARD_MODEL_URL must be an address such as {DEFAULT_URL}.")
    # Providers print their address both with and without the version.
    return Provider(url.rstrip("/").removesuffix("/v1"), key)


def _find_program(preset: Preset, named: Path | None) -> Path | None:
    if named:
        if not (named.is_file() and os.access(named, os.X_OK)):
            raise ValueError(f"JOBCARD_AGENT_PROGRAM is {named}, which is not an executable file.")
        return named.absolute()
    if not preset.program:
        return None
    if found := shutil.which(preset.program):
        return Path(found).absolute()
    raise ValueError(
        f"`{preset.program}` is not on PATH. Install it, or name it in JOBCARD_AGENT_PROGRAM."
    )
