"""Imports the App once, and forks a process for each order that arrives on standard input.

When that input ends, which it does however the drill dies, it kills its children and removes the
directory that its argument names. It reaps none before then, so their ids stay safe to signal.
"""

import gc
import importlib
import os
import shutil
import signal
import socket
import sys
import time
import traceback
from pathlib import Path
from typing import NoReturn

import protocols
from lab.drill.child import run_child
from lab.drill.messages import Order

_LARGEST_ORDER_BYTES = 65_536
_IMPORTED_ON_FIRST_USE = ("aiosqlite", "asyncpg", "concurrent.futures.thread")
_REMOVAL_TRIES = 50


def main(directory: Path) -> None:
    for name in _IMPORTED_ON_FIRST_USE:
        importlib.import_module(name)
    for name in ("effects", "authority"):
        protocols.load(name)
    gc.freeze()  # Else each child's collector would touch, and so copy, every shared page.
    orders = socket.socket(fileno=0)
    children = []
    try:
        while (received := socket.recv_fds(orders, _LARGEST_ORDER_BYTES, 1))[0]:
            with socket.socket(fileno=received[1][0]) as channel:
                if (pid := os.fork()) == 0:
                    _become_child(received[0], channel)
                children.append(pid)
    finally:
        for pid in children:
            os.kill(pid, signal.SIGKILL)
        for pid in children:
            os.waitpid(pid, 0)
        _remove(directory)


def _become_child(order: bytes, channel: socket.socket) -> NoReturn:
    try:
        os.setsid()  # Linux shares a busy CPU out by session, and these are separate servers.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        channel.set_inheritable(False)
        run_child(Order.model_validate_json(order), channel)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)


def _remove(directory: Path) -> None:
    """Git and sandboxes outlive a killed process by a moment, and may still be writing."""
    for _ in range(_REMOVAL_TRIES):
        shutil.rmtree(directory, ignore_errors=True)
        if not directory.exists():
            return
        time.sleep(0.1)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
