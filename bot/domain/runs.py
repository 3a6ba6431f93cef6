"""One program's run in a sandbox: its limits and how it ended."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

Ending = Literal[
    "exited", "timed_out", "silent", "output_limit", "memory_limit", "process_limit", "disk_limit"
]

# As an entry in a list of hosts: any host with a public address.
ANY_PUBLIC_HOST = "*"
# How much of a program's output is stored with an attempt or a verdict.
OUTPUT_CHARACTERS = 16_000


@dataclass(frozen=True)
class RunLimits:
    seconds: float
    # The run is ended once it has printed this much.
    output_bytes: int = 64 * 1024 * 1024
    # How much of the output's end is kept.
    kept_bytes: int = 64 * 1024
    # With no output, and no traffic through the gateway or the proxy.
    silent_seconds: float = 900
    memory_bytes: int = 4 * 1024**3
    processes: int = 1_024
    # Written to the checkout and the home directory.
    disk_bytes: int = 10 * 1024**3

    def left_after(self, run: "Run") -> "RunLimits":
        """For commands that share one time limit."""
        return replace(self, seconds=max(self.seconds - run.seconds, 0.1))


@dataclass(frozen=True)
class Run:
    ending: Ending
    # None unless the program exited by itself.
    exit_code: int | None
    # The end of standard output and standard error, interleaved.
    output: str
    seconds: float
    reached_hosts: tuple[str, ...] = ()
    refused_hosts: tuple[str, ...] = ()
    # A host that it was allowed to reach did not answer.
    met_an_outage: bool = False
    # The limits that were in force and what enforced each, in a line.
    enforcement: str = ""


@dataclass(frozen=True)
class Setup:
    """How a repository's dependencies are installed."""

    commands: tuple[str, ...]
    limits: RunLimits
    # Patterns, as in .gitignore, for files that it depends on beyond the usual manifests.
    inputs: tuple[str, ...] = ()
    # What it may reach when it runs on a candidate, beside what it reached on the base.
    hosts: tuple[str, ...] = ()
    # When the base holds an agent's work: the default branch's commit. Only there may `setup`
    # reach any host and be cached; on the base it is then run as on a candidate.
    trusted_commit: str | None = None


@dataclass(frozen=True)
class Report:
    """What an agent says of its run. None of it counts as evidence."""

    outcome: Literal["done", "blocked", "manual"] = "done"
    title: str = ""
    summary: str = ""
    question: str = ""
    # A read-only stage's result, as JSON that has not been checked.
    answer: object = None
    # By the id of a review thread.
    replies: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class AgentRun:
    # Its output is the transcript, with the attempt's key taken out.
    run: Run
    report: Report
    # Set when the model's provider, not the agent, ended the run: a bad key or an outage.
    provider_failure: str | None = None
