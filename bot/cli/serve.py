"""`jobcard serve`."""

from contextlib import ExitStack

import structlog

from bot.cli.first_run.server import needs_setup, set_up, wait_for_setup
from bot.cli.listening import bind
from bot.cli.operator import how_to_sign_in
from bot.cli.process import stop_signal
from bot.cli.process_log import configure_logging
from bot.cli.roles import Role
from bot.cli.settings import LedgerSettings, ServerSettings, Settings, load
from bot.cli.wiring import running

log = structlog.get_logger()


async def serve(role: Role) -> None:
    configure_logging()
    stop = stop_signal()
    folder, listener = load(LedgerSettings).data_dir, None
    with ExitStack() as stack:
        if needs_setup(folder):
            server = load(ServerSettings)
            if role is Role.WORKER:
                await wait_for_setup(folder, stop)
            else:
                listener = stack.enter_context(bind(server))
                await set_up(server, listener, stop)
        if stop.is_set():
            return
        settings = load(Settings)
        async with running(settings, role, listener) as app:
            webhook = {"webhook": f"{app.url}/webhook"} if app.url else {}
            if app.url:
                log.info(how_to_sign_in(settings, settings.public_url or app.url))
            log.info("ready", role=role.value, **webhook)
            await stop.wait()
            log.info("handing over")
