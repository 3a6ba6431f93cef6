"""What is known of a layer in which a commit was checked out and `setup` has run."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from adapters.git.candidates import Entry

RECORD_FILE = "environment.json"


@dataclass(frozen=True)
class Environment:
    # The commit that `setup` ran on, and the one whose files are there now.
    built_on: str
    commit: str
    notes: list[str]
    # In whole seconds: later than the time of any file that `setup` saw.
    fresh_from: int = 0
    reached_hosts: list[str] = field(default_factory=list)
    # Tracked files that `setup` changed or removed, as the commit has them.
    rewritten: list[Entry] = field(default_factory=list)
    # Tracked files that it made copies of. A directory ends in a slash.
    copied: list[str] = field(default_factory=list)
    # What it left that the baseline's index does not hold.
    ignored: list[str] = field(default_factory=list)
    repositories: list[str] = field(default_factory=list)

    def save(self, directory: Path) -> None:
        (directory / RECORD_FILE).write_text(json.dumps(asdict(self)))


def load_environment(directory: Path) -> Environment | None:
    """None if the record is missing or damaged."""
    try:
        fields = json.loads((directory / RECORD_FILE).read_text())
        fields["rewritten"] = [Entry(**entry) for entry in fields["rewritten"]]
        return Environment(**fields)
    except (FileNotFoundError, ValueError, TypeError, KeyError):
        return None
