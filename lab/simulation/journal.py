"""What one history did: its trace, its counts and its first failure."""

import sys
import traceback
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NoReturn

import structlog
from structlog.typing import EventDict

from lab.stepped import VirtualClock


@dataclass(frozen=True, order=True)
class Moment:
    """`tick` orders what happens while the clock stands still."""

    tick: int
    at: float


NEVER = Moment(0, 0)


@dataclass(frozen=True)
class Failure:
    check: str
    message: str


@dataclass
class Outcome:
    seed: int
    trace: list[str] = field(default_factory=list)
    # Keyed by a heading of the summary and a name under it.
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    failure: Failure | None = None


class Journal:
    def __init__(self, seed: int, clock: VirtualClock) -> None:
        self.outcome = Outcome(seed)
        self._clock = clock
        self._started_at = clock.now
        self._tick = 0

    def moment(self) -> Moment:
        self._tick += 1
        return Moment(self._tick, self._clock.now)

    def note(self, who: str, what: str) -> None:
        self.outcome.trace.append(f"{self._clock.now - self._started_at:8.2f}  {who:<16} {what}")

    def count(self, heading: str, name: str) -> None:
        self.outcome.counts[heading, name] += 1

    def fail(self, check: str, message: str) -> None:
        """Does not raise: most checks run inside a service, which would catch the exception."""
        self.note("FAILED", f"{check}: {message}")
        self.outcome.failure = self.outcome.failure or Failure(check, message)

    def exempt(self, window: str) -> None:
        """Something undesirable happened in a window that docs/simulation.md lists."""
        self.note("exempt", window)
        self.count("Exempt windows", window)

    def crashed(self, error: BaseException) -> None:
        self.note("traceback", "".join(traceback.format_exception(error)))
        self.fail("no_crash", repr(error))

    @contextmanager
    def reading_the_log(self) -> Iterator[None]:
        """The services catch their own bugs, so the log is the only place where one shows."""
        before = structlog.get_config()
        everything = structlog.make_filtering_bound_logger(0)
        structlog.configure(processors=[self._read_log], wrapper_class=everything)
        try:
            yield
        finally:
            structlog.configure(**before)

    def _read_log(self, _logger: Any, level: str, line: EventDict) -> NoReturn:
        if level not in ("debug", "info"):
            self.note("log", f"{line['event']} {line.get('error', '')}".rstrip())
        if raised := line.get("exc_info"):
            error = raised if isinstance(raised, BaseException) else sys.exception()
            self.crashed(error or RuntimeError(line["event"]))
        raise structlog.DropEvent
