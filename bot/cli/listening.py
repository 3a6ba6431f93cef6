"""The socket that `jobcard serve` listens on, for set-up and then for the App."""

import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from bot.cli.errors import UsageError
from bot.cli.settings import ServerSettings

_BACKLOG = 1024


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
async def serving(
    app: web.Application, listener: socket.socket, shutdown_seconds: float = 2
) -> AsyncIterator[None]:
    # GitHub sends no compressed bodies, and one would be inflated before its signature is checked.
    runner = web.AppRunner(
        app, access_log=None, shutdown_timeout=shutdown_seconds, auto_decompress=False
    )
    await runner.setup()
    try:
        await web.SockSite(runner, listener, backlog=_BACKLOG).start()
        yield
    finally:
        await runner.cleanup()
