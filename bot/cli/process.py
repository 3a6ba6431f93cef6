"""What long-running commands share: their log, and how they are told to stop."""

import asyncio
import signal

from bot.cli.process_log import configure_logging

__all__ = ["configure_logging", "stop_signal"]


def stop_signal() -> asyncio.Event:
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    return stop
