"""What `jobcard init` reads of a project, and what it proposes for it."""

import json
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bot.cli.errors import UsageError

_MAX_BYTES = 1024 * 1024


@dataclass(frozen=True)
class Proposal:
    kind: str
    setup: list[str]
    verify: list[str]
    # For the person who asked.
    notes: list[str] = field(default_factory=list)


class Table:
    """Nested data, in which whatever is missing or of another type reads as empty."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def __getitem__(self, key: str) -> "Table":
        return Table(self._value.get(key) if isinstance(self._value, dict) else None)

    def __bool__(self) -> bool:
        return self._value is not None

    def __str__(self) -> str:
        return "" if self._value is None else str(self._value)

    @property
    def names(self) -> list[str]:
        return list(self._value) if isinstance(self._value, dict) else []


@dataclass(frozen=True)
class Project:
    """Its files are only read: nothing of the project runs."""

    root: Path

    def has(self, pattern: str) -> bool:
        return any(self.root.glob(pattern))

    def text(self, name: str) -> str:
        """Its first megabyte."""
        path = self.root / name
        if not path.is_file():
            return ""
        try:
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                return file.read(_MAX_BYTES)
        except OSError as error:
            raise UsageError(f"{path} cannot be read: {error}") from error

    def toml(self, name: str) -> Table:
        return self._parsed(name, tomllib.loads)

    def json(self, name: str) -> Table:
        return self._parsed(name, json.loads)

    def _parsed(self, name: str, parse: Callable[[str], Any]) -> Table:
        text = self.text(name)
        if len(text) == _MAX_BYTES:
            raise UsageError(f"{self.root / name} is over the limit of 1 MiB")
        try:
            return Table(parse(text) if text.strip() else None)
        except (ValueError, RecursionError) as error:
            raise UsageError(f"{self.root / name} cannot be understood: {error}") from None
