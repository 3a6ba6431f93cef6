"""Equips a worker: its agents, its sandboxes, and what signs its commits."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey

from adapters.agents import make_agent
from adapters.agents.agent import SandboxedAgent
from adapters.attestations.attestor import SigningAttestor
from adapters.git.drafts import open_draft
from adapters.git.mirror import Mirrors
from adapters.github.commits import GitHubNotary
from adapters.github.host import GitHub
from adapters.prices import PriceList
from adapters.sandbox.jobs import Containment
from adapters.sandbox.workspaces import SandboxWorkspaces
from bot.cli import stored
from bot.cli.attestations import signing_key
from bot.cli.errors import UsageError
from bot.cli.settings import MIB, AgentSettings, Settings, listed
from bot.domain.artifacts import SizeLimits
from bot.domain.runs import RunLimits
from bot.ports import Agent, InfrastructureError
from bot.services.workshop import Workshop

_TRANSCRIPT_BYTES = 2 * MIB


async def make_workshop(settings: AgentSettings, mirrors: Mirrors) -> Workshop:
    try:
        agent, escalation = make_agents(settings)
        prices = PriceList(settings.model_prices)
        containment = Containment(
            private_hosts=listed(settings.private_hosts), cgroup=settings.cgroup
        )
        workspaces = SandboxWorkspaces(
            mirrors,
            toolchains=settings.toolchain_paths,
            containment=containment,
            quota_bytes=settings.cache_mb * MIB,
        )
        await workspaces.check()
    except (ValueError, InfrastructureError) as error:
        raise UsageError(str(error)) from error
    limits = RunLimits(
        seconds=settings.verify_seconds,
        silent_seconds=settings.silent_seconds,
        memory_bytes=settings.memory_mb * MIB,
        processes=settings.processes,
        disk_bytes=settings.disk_mb * MIB,
    )
    return Workshop(
        agent=agent,
        git=mirrors,
        workspaces=workspaces,
        agent_limits=replace(limits, seconds=settings.agent_seconds, kept_bytes=_TRANSCRIPT_BYTES),
        verify_limits=limits,
        sizes=SizeLimits(),
        caps=settings.caps,
        prices=prices,
        transcript_quota_bytes=settings.transcripts_mb * MIB,
        escalation=escalation,
        escalate_after=settings.escalate_after,
        limits=settings.limits,
    )


def make_agents(settings: AgentSettings) -> tuple[Agent, Agent | None]:
    first = {name: getattr(settings, name) for name in stored.AGENT}
    given = {name: value for name in first if (value := getattr(settings, f"escalation_{name}"))}
    agent = _make_agent(first)
    if not given:
        return agent, None
    if "agent_command" in given:
        given.setdefault("agent", "command")
    is_same_agent = given.get("agent", agent.name) == agent.name
    inherited = {**first, "agent": agent.name} if is_same_agent else dict.fromkeys(first)
    try:
        second = _make_agent({**inherited, **given})
        urls = {each.provider.url for each in (agent, second) if each.provider}
        if len(urls) > 1 and "model_key" not in given:
            raise ValueError("JOBCARD_MODEL_KEY must be set: a key is for one provider only.")
        return agent, second
    except ValueError as error:
        raise ValueError(about_escalation(str(error))) from error


def about_escalation(message: str) -> str:
    """The adapters name the first agent's settings, whichever agent they are given."""
    return re.sub(r"JOBCARD_(?=AGENT|MODEL)", "JOBCARD_ESCALATION_", message)


def _make_agent(values: dict[str, Any]) -> SandboxedAgent:
    return make_agent(
        values["agent"] or ("command" if values["agent_command"] else "claude-code"),
        command=values["agent_command"],
        program=values["agent_program"],
        model=values["model"],
        model_url=values["model_url"],
        model_key=values["model_key"].get_secret_value() if values["model_key"] else None,
    )


def with_provenance(
    workshop: Workshop, settings: Settings, app_key: RSAPrivateKey, host: GitHub, mirrors: Mirrors
) -> Workshop:
    key = signing_key(settings.attestation_key_file, app_key)
    return replace(
        workshop,
        notary=GitHubNotary(host, partial(open_draft, mirrors)),
        attestor=SigningAttestor(key, settings.github_host, host.app_id),
    )
