"""The address that everything in the lab listens on, and a port on it for another process."""

import secrets
import socket
from contextlib import suppress

LOOPBACK = "127.0.0.1"
# Below the ephemeral range, so that no outgoing connection takes the port while nobody listens.
_PORTS = range(15000, 32000)


def free_port() -> int:
    for _ in range(100):
        port = secrets.choice(_PORTS)
        with socket.socket() as probe, suppress(OSError):
            probe.bind((LOOPBACK, port))
            return port
    raise OSError("Found no free port on loopback.")
