"""What the stand-in saw and sent, for tests and drills to read."""

import asyncio
from dataclasses import dataclass
from typing import Any, TypeVar

from lab.github.messages import Json

T = TypeVar("T")


@dataclass(frozen=True)
class Exchange:
    """A REST or GraphQL request and GitHub's reply, even where a fault then lost the reply."""

    method: str
    path: str
    query: dict[str, str]
    request_body: Any
    status: int
    response_body: Any
    actor: str | None


@dataclass(frozen=True)
class Push:
    """One ref of a git push. `old` and `new` are None where the ref is absent."""

    repository: str
    ref: str
    old: str | None
    new: str | None
    actor: str
    refusal: str | None


@dataclass(eq=False)
class Delivery:
    """`status` is the last answer: None before any attempt, 0 when nothing answered."""

    guid: str
    event: str
    payload: Json
    status: int | None = None

    @property
    def name(self) -> str:
        """Such as `issues.labeled`, or `push` for an event without actions."""
        action = self.payload.get("action")
        return f"{self.event}.{action}" if action else self.event


class Log(list[T]):
    """A list that forgets its oldest entries."""

    def __init__(self, limit: int) -> None:
        super().__init__()
        self._limit = limit

    def add(self, entry: T) -> None:
        self.append(entry)
        if len(self) > self._limit:
            del self[0]


class Changes:
    """A counter that can be waited on."""

    def __init__(self) -> None:
        self.version = 0
        self._next = asyncio.Event()

    def announce(self) -> None:
        self.version += 1
        self._next.set()
        self._next = asyncio.Event()

    async def after(self, version: int) -> None:
        if self.version == version:
            await self._next.wait()
