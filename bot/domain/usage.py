"""Calls to a model, as the gateway meters them."""

from dataclasses import dataclass
from typing import Literal

Protocol = Literal["anthropic", "openai", "gemini"]


@dataclass(frozen=True)
class Call:
    """A call that is about to be made."""

    protocol: Protocol
    model: str
    # A true upper bound, cached tokens included.
    input_tokens: int
    # What the request asks for, reasoning included. None when it names no limit.
    output_tokens: int | None


@dataclass(frozen=True)
class Grant:
    call_id: str
    # The gateway holds the request to this many. It may be fewer than were asked for.
    output_tokens: int


@dataclass(frozen=True)
class Usage:
    """What a call used. No token is counted twice: `input_tokens` leaves out the cached ones."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0

    @property
    def tokens(self) -> int:
        cached = self.cache_read_tokens + self.cache_write_tokens
        return self.input_tokens + self.output_tokens + cached
