"""Secrets that stand for something for a while: signed links, codes and people's tokens."""

import random
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Tickets(Generic[T]):
    def __init__(
        self,
        now: Callable[[], float],
        randomness: random.Random,
        life_seconds: int,
        prefix: str = "",
    ) -> None:
        self.life_seconds = life_seconds
        self._now = now
        self._random = randomness
        self._prefix = prefix
        self._issued: dict[str, tuple[float, T]] = {}

    def issue(self, value: T) -> str:
        now, text = self._now(), self._prefix + self._random.randbytes(18).hex()
        self._issued = {key: entry for key, entry in self._issued.items() if now < entry[0]}
        self._issued[text] = (now + self.life_seconds, value)
        return text

    def look_up(self, text: str) -> T | None:
        entry = self._issued.get(text)
        return entry[1] if entry and self._now() < entry[0] else None

    def revoke(self, value: T) -> None:
        self._issued = {key: entry for key, entry in self._issued.items() if entry[1] != value}

    def redeem(self, text: str) -> T | None:
        """Works once."""
        value = self.look_up(text)
        self._issued.pop(text, None)
        return value
