"""Timestamps and node ids."""

import base64
import time


def timestamp(seconds: float | None) -> str | None:
    """Whole seconds, so that two acts can share one."""
    return None if seconds is None else time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def node_id(prefix: str, key: int | str) -> str:
    encoded = base64.urlsafe_b64encode(str(key).encode(errors="replace")).decode()
    return f"{prefix}_{encoded.rstrip('=')}"
