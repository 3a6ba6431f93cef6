"""What one `jobcard serve` process does."""

from enum import StrEnum


class Role(StrEnum):
    ALL = "all"
    # The webhook, the scheduler, the publisher and the sweeper.
    WEB = "web"
    WORKER = "worker"
