"""A question and its answer, whatever the protocol."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from bot.domain.usage import Usage

Json = dict[str, Any]


@dataclass(frozen=True)
class Question:
    tools: list[str]
    tool_results: int
    output_limit: int | None


@dataclass(frozen=True)
class Answer:
    id: str
    model: str
    text: str
    # With no name, the model calls no tool.
    tool: str | None
    arguments: Json
    usage: Usage

    @property
    def prompt_tokens(self) -> int:
        return self.usage.tokens - self.usage.output_tokens

    @property
    def reasoning_tokens(self) -> int:
        return self.usage.output_tokens // 3


@dataclass(frozen=True)
class Wire:
    """One protocol, from the provider's side."""

    key_header: str
    read: Callable[[Json], Question]
    whole: Callable[[Answer], Json]
    # Takes the request too. An event that is not JSON is given as a string.
    events: Callable[[Answer, Json], Iterable[Json | str]]
    charges_for_cache_writes: bool = False
