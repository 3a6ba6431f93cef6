"""Puts the adapters behind the ports. The one place that knows both."""

import asyncio
import os
import re
import secrets
import socket
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from typing import Any

from aiohttp import web

import protocols
from adapters.agents import make_agent
from adapters.agents.agent import SandboxedAgent
from adapters.git.mirror import Mirrors
from adapters.github.host import GitHub
from adapters.github.labels import GitHubLabels
from adapters.github.signin import GitHubSignIn, web_url
from adapters.github.transport import HttpTransport, Response, Transport
from adapters.prices import PriceList
from adapters.sandbox.jobs import Containment
from adapters.sandbox.workspaces import SandboxWorkspaces
from bot.cli import stored
from bot.cli.errors import UsageError
from bot.cli.operator import operator_token
from bot.cli.process_log import withhold
from bot.cli.provenance import with_provenance
from bot.cli.roles import Role
from bot.cli.settings import AgentSettings, ServerSettings, Settings
from bot.cli.storage import data_dir, open_ledger
from bot.domain.artifacts import SizeLimits
from bot.domain.rules import Rules, read_protocols
from bot.domain.runs import RunLimits
from bot.ledger.database import Ledger
from bot.ports import Agent, InfrastructureError
from bot.services.governor import LedgerGovernor
from bot.services.janitor import Janitor
from bot.services.leases import Lease
from bot.services.lock_breaker import break_locks
from bot.services.publisher import Publisher
from bot.services.scheduler import Scheduler
from bot.services.service import Service
from bot.services.sweeper import Sweeper
from bot.services.tracing import log_event
from bot.services.welcome import Welcome
from bot.services.worker import Worker
from bot.services.workshop import Workshop
from bot.web.app import add_metrics, build_app
from bot.web.dashboard.app import add_dashboard
from bot.web.dashboard.site import Site
from bot.web.metrics import Metrics

_CONCURRENT_LOOKS = 4
_CONCURRENT_WRITES = 4
_BACKLOG = 1024
_MIB = 1024 * 1024
_TRANSCRIPT_BYTES = 2 * _MIB


@dataclass(frozen=True)
class Running:
    ledger: Ledger
    # None for a process that only works.
    url: str | None


def _listed(text: str) -> tuple[str, ...]:
    return tuple(text.replace(",", " ").split())


def make_rules(settings: ServerSettings) -> Rules:
    effects, authority = read_protocols(protocols.load("effects"), protocols.load("authority"))
    return Rules(
        host=settings.github_host,
        effects=effects,
        authority=authority,
        max_attempts=settings.max_attempts,
        limits=settings.limits,
        caps=settings.caps,
        lag_seconds=settings.lag_seconds,
        checks_grace_seconds=settings.checks_grace_seconds,
        checks_start_seconds=settings.checks_start_seconds,
        sweep_seconds=settings.sweep_seconds,
        context_repositories=_listed(settings.context_repositories),
    )


async def make_workshop(settings: AgentSettings, mirrors: Mirrors) -> Workshop:
    try:
        agent, escalation = make_agents(settings)
        prices = PriceList(settings.model_prices)
        containment = Containment(
            private_hosts=_listed(settings.private_hosts), cgroup=settings.cgroup
        )
        workspaces = SandboxWorkspaces(
            mirrors,
            toolchains=settings.toolchain_paths,
            containment=containment,
            quota_bytes=settings.cache_mb * _MIB,
        )
        await workspaces.check()
    except (ValueError, InfrastructureError) as error:
        raise UsageError(str(error)) from error
    limits = RunLimits(
        seconds=settings.verify_seconds,
        silent_seconds=settings.silent_seconds,
        memory_bytes=settings.memory_mb * _MIB,
        processes=settings.processes,
        disk_bytes=settings.disk_mb * _MIB,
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
        transcript_quota_bytes=settings.transcripts_mb * _MIB,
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
        message = re.sub(r"JOBCARD_(?=AGENT|MODEL)", "JOBCARD_ESCALATION_", str(error))
        raise ValueError(message) from error


def _make_agent(values: dict[str, Any]) -> SandboxedAgent:
    return make_agent(
        values["agent"] or ("command" if values["agent_command"] else "claude-code"),
        command=values["agent_command"],
        program=values["agent_program"],
        model=values["model"],
        model_url=values["model_url"],
        model_key=values["model_key"].get_secret_value() if values["model_key"] else None,
    )


@asynccontextmanager
async def running(
    settings: Settings, role: Role, listener: socket.socket | None = None
) -> AsyncIterator[Running]:
    """Runs the role's services. On the way out, it hands over whatever they hold."""
    key, rules, lease = settings.app_key(), make_rules(settings), Lease(settings.lease_seconds)
    withhold(settings.secrets)
    name = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(3)}"
    mirrors = Mirrors(data_dir(settings) / "mirrors", settings.cache_mb * _MIB)
    workshop = None if role is Role.WEB else await make_workshop(settings, mirrors)
    async with AsyncExitStack() as stack:
        ledger = await stack.enter_async_context(open_ledger(settings))
        ledger.listeners.append(log_event)
        transport = HttpTransport()
        stack.push_async_callback(transport.close)
        metrics = Metrics()
        counted = _counted(transport, metrics)
        governor = LedgerGovernor(ledger, limits) if (limits := settings.write_limits) else None
        host = GitHub(settings.github_api_url, settings.app_id, key, counted, governor=governor)
        services: list[tuple[Service[Any], int]] = []
        url = None
        if workshop:
            workshop = with_provenance(workshop, settings, key, host, mirrors)
            services.append((Worker(ledger, host, workshop, lease, name), settings.workers))
        if role is not Role.WORKER:
            listener = stack.enter_context(listener or bind(settings))
            app = _make_app(settings, ledger, rules, metrics, transport)
            await stack.enter_async_context(_serving(app, listener))
            url = url_of(settings, listener)
            services += [
                (Scheduler(ledger, host, rules, lease), _CONCURRENT_LOOKS),
                (Publisher(ledger, host, mirrors, rules, lease, name), _CONCURRENT_WRITES),
                # One slot sweeps; the other keeps expiring leases meanwhile.
                (Sweeper(ledger, host, rules, name, Welcome(ledger, GitHubLabels(host))), 2),
            ]
        stop = asyncio.Event()
        jobs = [service.run(slots, stop) for service, slots in services]
        if role is not Role.WORKER:
            jobs += [Janitor(ledger, settings.retention_days).run(stop), break_locks(ledger, stop)]
        loops = asyncio.gather(*jobs)
        try:
            yield Running(ledger, url)
        finally:
            stop.set()
            await loops


def _counted(transport: Transport, metrics: Metrics) -> Transport:
    async def exchange(method: str, url: str, headers: Mapping[str, str], body: bytes) -> Response:
        try:
            response = await transport(method, url, headers, body)
        except InfrastructureError:
            metrics.note_reply(None, {})
            raise
        metrics.note_reply(*response[:2])
        return response

    return exchange


def _make_app(
    settings: Settings, ledger: Ledger, rules: Rules, metrics: Metrics, transport: Transport
) -> web.Application:
    next_secret = settings.next_webhook_secret
    app = build_app(
        ledger,
        settings.webhook_secret.get_secret_value(),
        next_secret.get_secret_value() if next_secret else None,
        metrics,
    )
    token = operator_token(settings)
    withhold([token])
    add_metrics(app, ledger, metrics, token)
    api_url, sign_in = settings.github_api_url, None
    if settings.client_id and settings.client_secret:
        secret = settings.client_secret.get_secret_value()
        sign_in = GitHubSignIn(api_url, settings.client_id, secret, transport)
    add_dashboard(app, Site(ledger, rules, token, web_url(api_url), sign_in, settings.public_url))
    return app


def bind(settings: ServerSettings) -> socket.socket:
    try:
        found = socket.getaddrinfo(settings.host, settings.port, type=socket.SOCK_STREAM)
        # A name with addresses of both kinds, such as localhost, gets its IPv4 one.
        family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        is_dual = settings.host == "::" and socket.has_dualstack_ipv6()
        return socket.create_server(
            address, family=family, backlog=_BACKLOG, dualstack_ipv6=is_dual
        )
    except (OSError, UnicodeError) as error:
        raise UsageError(f"cannot listen on {settings.host}:{settings.port}: {error}") from error


def url_of(settings: ServerSettings, listener: socket.socket) -> str:
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    return f"http://{host}:{listener.getsockname()[1]}"


@asynccontextmanager
async def _serving(app: web.Application, listener: socket.socket) -> AsyncIterator[None]:
    # GitHub sends no compressed bodies, and one would be inflated before its signature is checked.
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=2, auto_decompress=False)
    await runner.setup()
    try:
        await web.SockSite(runner, listener, backlog=_BACKLOG).start()
        yield
    finally:
        await runner.cleanup()
