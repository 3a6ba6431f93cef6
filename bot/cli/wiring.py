"""Puts the adapters behind the ports, and runs the services of one process."""

import asyncio
import os
import secrets
import socket
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import Any

from aiohttp import web

import protocols
from adapters.git.mirror import Mirrors
from adapters.github.host import GitHub
from adapters.github.labels import GitHubLabels
from adapters.github.signin import GitHubSignIn, web_url
from adapters.github.transport import HttpTransport, Response, Transport
from bot.cli.listening import bind, serving, url_of
from bot.cli.operator import operator_token
from bot.cli.process_log import withhold
from bot.cli.roles import Role
from bot.cli.settings import MIB, ServerSettings, Settings, listed
from bot.cli.storage import data_dir, open_ledger
from bot.cli.workshop import make_workshop, with_provenance
from bot.domain.rules import Rules, read_protocols
from bot.ledger.database import Ledger
from bot.ports import InfrastructureError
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
from bot.web.app import add_metrics, build_app
from bot.web.dashboard.app import add_dashboard
from bot.web.dashboard.site import Site
from bot.web.metrics import Metrics

_CONCURRENT_LOOKS = 4
_CONCURRENT_WRITES = 4


@dataclass(frozen=True)
class Running:
    ledger: Ledger
    # None for a process that only works.
    url: str | None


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
        context_repositories=listed(settings.context_repositories),
    )


@asynccontextmanager
async def running(
    settings: Settings, role: Role, listener: socket.socket | None = None
) -> AsyncIterator[Running]:
    """Runs the role's services. On the way out, it hands over whatever they hold."""
    key, rules, lease = settings.app_key(), make_rules(settings), Lease(settings.lease_seconds)
    withhold(settings.secrets)
    name = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(3)}"
    mirrors = Mirrors(data_dir(settings) / "mirrors", settings.cache_mb * MIB)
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
            await stack.enter_async_context(serving(app, listener))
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
