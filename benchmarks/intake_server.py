"""The webhook as `jobcard serve` runs it, log and metrics included, with no service behind it."""

import asyncio
import os

from bot.cli.listening import bind, serving
from bot.cli.process import stop_signal
from bot.cli.process_log import configure_logging
from bot.cli.settings import ServerSettings, load
from bot.cli.storage import open_ledger
from bot.web.app import build_app


async def main():
    configure_logging()
    settings, stop = load(ServerSettings), stop_signal()
    async with open_ledger(settings) as ledger:
        app = build_app(ledger, os.environ["WEBHOOK_SECRET"])
        async with serving(app, bind(settings)):
            await stop.wait()


if __name__ == "__main__":
    asyncio.run(main())
