"""A stateful stand-in for GitHub, as awkward as the real one. See docs/stand-in.md."""

from lab.github.behaviours import Behaviours
from lab.github.faults import Faults, Hold
from lab.github.keys import generate_private_key
from lab.github.messages import ConnectionLost, Reply
from lab.github.model import Repository
from lab.github.records import Delivery, Exchange, Push
from lab.github.standin import StandIn

__all__ = [
    "Behaviours",
    "ConnectionLost",
    "Delivery",
    "Exchange",
    "Faults",
    "Hold",
    "Push",
    "Reply",
    "Repository",
    "StandIn",
    "generate_private_key",
]
