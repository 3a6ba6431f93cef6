"""One program's run in a sandbox: its limits and how it ended."""

from dataclasses import dataclass
from typing import Literal

Ending = Literal["exited", "timed_out", "output_limit"]


@dataclass(frozen=True)
class RunLimits:
    seconds: float
    # The run is ended once it has printed this much.
    output_bytes: int = 64 * 1024 * 1024
    # How much of the output's end is kept.
    kept_bytes: int = 64 * 1024


@dataclass(frozen=True)
class Run:
    ending: Ending
    # None unless the program exited by itself.
    exit_code: int | None
    # The end of standard output and standard error, interleaved.
    output: str
    seconds: float


@dataclass(frozen=True)
class AgentRun:
    run: Run
    # What the agent says that it did. It counts for nothing as evidence.
    claim: str
    # Set when the model's provider, not the agent, ended the run: a bad key or an outage.
    provider_failure: str | None = None
