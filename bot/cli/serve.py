"""`jobcard serve`."""

import structlog

from bot.cli.process import configure_logging, stop_signal
from bot.cli.roles import Role
from bot.cli.settings import Settings, load
from bot.cli.wiring import running

log = structlog.get_logger()


async def serve(role: Role) -> None:
    settings = load(Settings)
    configure_logging()
    stop = stop_signal()
    async with running(settings, role) as app:
        log.info("ready", role=role.value, **({"webhook": f"{app.url}/webhook"} if app.url else {}))
        await stop.wait()
        log.info("handing over")
