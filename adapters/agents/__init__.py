"""Coding agents, built from the operator's settings."""

import re
from pathlib import Path
from urllib.parse import urlsplit

from adapters.agents.agent import SandboxedAgent
from adapters.agents.presets import PRESETS, Preset
from adapters.agents.programs import find_program
from adapters.gateway.provider import DEFAULT_URLS, Provider
from bot.domain.usage import Protocol

MODEL_FAMILIES: dict[Protocol, str] = {
    "anthropic": "claude",
    "openai": r"gpt-|o\d|codex",
    "gemini": "gemini",
}


def make_agent(
    name: str,
    *,
    command: str | None,
    program: Path | None,
    model: str | None,
    model_url: str | None,
    model_key: str | None,
) -> SandboxedAgent:
    """Raises ValueError, naming the setting to change, when one is missing or wrong."""
    if name == "command":
        if not command or not command.strip():
            raise ValueError("JOBCARD_AGENT is `command`, so JOBCARD_AGENT_COMMAND must be set.")
        preset = Preset(script=command, protocols=tuple(DEFAULT_URLS))
    elif name in PRESETS:
        preset = PRESETS[name]
    else:
        known = ", ".join([*PRESETS, "command"])
        raise ValueError(f"JOBCARD_AGENT is {name!r}, but must be one of: {known}.")
    if preset.needs_model and not model:
        raise ValueError(f"{name} has no default model, so JOBCARD_MODEL must be set.")
    if model and not re.fullmatch(r"\w[\w.:/@+\[\]-]*", model, re.ASCII):
        raise ValueError(f"JOBCARD_MODEL is {model!r}, which is not a model's name.")
    uses_model = name != "command" or model or model_url or model_key
    provider = _provider(preset, model, model_url, model_key) if uses_model else None
    return SandboxedAgent(name, preset, find_program(preset.program, program), model, provider)


def _provider(preset: Preset, model: str | None, url: str | None, key: str | None) -> Provider:
    key = (key or "").strip()
    if not key:
        raise ValueError(
            "JOBCARD_MODEL_KEY must be set to use a model (JOBCARD_MODEL, JOBCARD_MODEL_URL). "
            "For a server that checks no key, any word will do."
        )
    if not (key.isascii() and key.isprintable()):
        raise ValueError("JOBCARD_MODEL_KEY holds characters that no key has.")
    if not url:
        protocol = _makers_protocol(preset, model)
        return Provider(DEFAULT_URLS[protocol], key, (protocol,))
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        example = DEFAULT_URLS[preset.protocols[0]]
        raise ValueError(f"JOBCARD_MODEL_URL must be an address such as {example}.")
    return Provider(url, key, preset.protocols)


def _makers_protocol(preset: Preset, model: str | None) -> Protocol:
    """A wrong guess would show the key to another company."""
    makers = (maker for maker, family in MODEL_FAMILIES.items() if re.match(family, model or ""))
    maker = next(makers, None)
    if maker in preset.protocols:
        return maker
    if maker or preset.needs_model:
        raise ValueError(
            f"JOBCARD_MODEL_URL must name a server that offers {model} by the protocol that this "
            f"agent speaks: {preset.protocols[0]}."
        )
    return preset.protocols[0]
