"""Reads a call's usage out of its reply, as the reply passes."""

import json
from contextlib import suppress

from adapters.gateway.dialects.base import Dialect, Tally
from bot.domain.usage import Usage

# How JSON of the wrong shape fails.
MALFORMED = (ValueError, LookupError, AttributeError, TypeError, RecursionError)
MAX_EVENT_BYTES = 32 * 1024 * 1024


class ReplyReader:
    def __init__(self, dialect: Dialect, *, is_stream: bool) -> None:
        self._dialect = dialect
        self._is_stream = is_stream
        self._tally = Tally()
        self._pending = bytearray()
        self._events_before_failure = 0

    @property
    def has_failed(self) -> bool:
        return self._tally.has_failed

    @property
    def was_understood(self) -> bool:
        return self._events_before_failure > 0

    @property
    def usage(self) -> Usage | None:
        """None until the reply has given its final counts."""
        if self._tally.is_finished:
            with suppress(*MALFORMED):
                usage = self._dialect.usage(self._tally.counts)
                # A server that does not count says zero.
                return usage if usage.tokens > usage.output_tokens else None
        return Usage() if self.has_failed and not self.was_understood else None

    def feed(self, chunk: bytes) -> None:
        if len(self._pending) < MAX_EVENT_BYTES:
            self._pending += chunk
        if self._is_stream and b"\n" in chunk:
            *lines, self._pending = self._pending.split(b"\n")
            for line in lines:
                # Every provider writes an event's data on one line.
                if line.startswith(b"data:"):
                    self._read(line.removeprefix(b"data:"))

    def finish(self) -> None:
        if self._is_stream:
            self.feed(b"\n")
        else:
            self._read(self._pending)

    def _read(self, data: bytearray) -> None:
        with suppress(*MALFORMED):
            parsed = json.loads(data)
            # Gemini streams an array unless it is asked for events.
            for event in parsed if isinstance(parsed, list) else [parsed]:
                self._dialect.read(event, self._tally)
                self._events_before_failure += not self.has_failed
