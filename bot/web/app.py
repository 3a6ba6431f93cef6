"""The HTTP routes of `jobcard serve`."""

from aiohttp import web

from bot.ledger.database import Ledger, LedgerUnavailableError
from bot.services.intake import Intake
from bot.web.dashboard.sessions import is_operator
from bot.web.metrics import Metrics
from bot.web.webhook import MAX_BODY_BYTES, Webhook


def build_app(
    ledger: Ledger,
    webhook_secret: str,
    next_webhook_secret: str | None = None,
    metrics: Metrics | None = None,
) -> web.Application:
    async def healthz(_request: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def readyz(_request: web.Request) -> web.Response:
        try:
            async with ledger.transaction():
                return web.Response(text="ready\n")
        except LedgerUnavailableError:
            return web.Response(status=503, text="the ledger is unreachable\n")

    # aiohttp refuses a body that reaches its limit, and ours is the largest that is allowed.
    app = web.Application(client_max_size=MAX_BODY_BYTES + 1)
    webhook = Webhook(Intake(ledger), metrics or Metrics(), webhook_secret, next_webhook_secret)
    app.router.add_post("/webhook", webhook.receive)
    app.router.add_get("/healthz", healthz)
    app.router.add_get("/readyz", readyz)
    return app


def add_metrics(app: web.Application, ledger: Ledger, metrics: Metrics, token: str) -> None:
    async def scrape(request: web.Request) -> web.Response:
        if not is_operator(request, token):
            raise web.HTTPUnauthorized(
                headers={"WWW-Authenticate": "Bearer"}, text="send the operator token\n"
            )
        return await metrics.scrape(ledger, request)

    app.router.add_get("/metrics", scrape)
