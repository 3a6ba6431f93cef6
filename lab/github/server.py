"""Puts a request handler on a loopback port."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from lab.github.git.direct import Handle

_LOOPBACK = "127.0.0.1"


@asynccontextmanager
async def serving(handle: Handle, port: int) -> AsyncIterator[str]:
    """Yields the server's origin."""

    async def respond(request: web.BaseRequest) -> web.StreamResponse:
        try:
            # Read from the stream, which has no size limit and undoes gzip and chunking.
            body = await request.content.read()
            reply = await handle(request.method, request.raw_path, request.headers, body)
        except ConnectionResetError:  # A fault, or a sender that died mid-request.
            if request.transport:
                request.transport.abort()
            return web.Response()
        return web.Response(status=reply.status, headers=reply.headers, body=reply.body)

    runner = web.ServerRunner(web.Server(respond, access_log=None), shutdown_timeout=1)
    await runner.setup()
    try:
        await web.TCPSite(runner, _LOOPBACK, port).start()
        yield f"http://{_LOOPBACK}:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()
