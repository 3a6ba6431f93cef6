"""One process of the App under drill: the wiring of `jobcard serve`, with the switches put in."""

import asyncio
import os
import socket
import sys
from unittest.mock import patch

from bot.cli import storage, wiring
from bot.cli.process import stop_signal
from bot.cli.process_log import configure_logging
from bot.cli.settings import Settings, load
from bot.services import execution, service, worker
from bot.services.publisher import Publisher
from lab.drill.messages import News, Order
from lab.drill.naive import NaivePublisher
from lab.drill.switches import (
    Switchboard,
    switched_execution,
    switched_ledger,
    switched_publisher,
    switched_runner,
    switched_worker,
)
from lab.drill.trials import Side

# At the App's own pace, the idle polling of this many processes would crowd out their work.
_POLL_SECONDS = 0.75


def run_child(order: Order, channel: socket.socket) -> None:
    board = Switchboard(channel, order.strikes, order.directory)
    board.tell(News.FORKED, os.getpid())
    with (order.directory / f"{order.role}.log").open("a") as log:
        os.dup2(log.fileno(), sys.stderr.fileno())
    os.environ.update(order.environment)
    configure_logging()
    settings = load(Settings)
    publisher = NaivePublisher if order.side is Side.NAIVE else Publisher
    with (
        patch.object(service, "_POLL_SECONDS", _POLL_SECONDS),
        patch.object(storage, "Ledger", switched_ledger(board)),
        patch.object(wiring, "Publisher", switched_publisher(board, publisher)),
        patch.object(wiring, "Worker", switched_worker(board, settings.data_dir)),
        patch.object(execution, "Runner", switched_runner(board)),
        patch.object(worker, "Execution", switched_execution(board)),
    ):
        asyncio.run(_serve(settings, order, board))


async def _serve(settings: Settings, order: Order, board: Switchboard) -> None:
    stop = stop_signal()
    async with wiring.running(settings, order.role) as app:
        board.tell(News.READY, app.url or "")
        await stop.wait()
