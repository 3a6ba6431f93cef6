"""What the gateway must know of a protocol to vet a request, bound it, and read its usage."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar

from bot.domain.usage import Protocol, Usage

Json = dict[str, Any]

# A PDF's size says nothing of its length, so it may fill the largest context that models have.
DOCUMENT_TOKENS = 1_100_000
# For a tool that is only named, and that the provider describes to the model.
BUILT_IN_TOOL_TOKENS = 5_000


class RefusedRequestError(Exception):
    """The message is for the agent."""


@dataclass(frozen=True)
class Piece:
    """A part of a prompt, such as a message or a tool."""

    content: Any
    # Tokens beyond one for each byte of the content. Negative where an image is mostly bytes.
    extra_tokens: int = 0


@dataclass(frozen=True)
class Prompt:
    model: str
    # What decides how the provider turns the pieces into tokens.
    settings: Any
    # Instructions, tools and schemas.
    preamble: list[Piece]
    conversation: list[Piece]
    output_tokens: int | None


@dataclass
class Tally:
    """What a reply has said so far."""

    counts: Json = field(default_factory=dict)
    # The model has stopped, so the counts will not grow.
    is_finished: bool = False
    has_failed: bool = False
    has_output: bool = False


class Dialect(ABC):
    """A method that meets JSON of the wrong shape raises whatever Python does."""

    protocol: ClassVar[Protocol]
    # The paths that generate, and those that only count tokens, for free.
    generating: ClassVar[re.Pattern[str]]
    counting: ClassVar[re.Pattern[str] | None] = None
    # The query's parameters that pass, each with its one value.
    query: ClassVar[dict[str, str]] = {}

    @abstractmethod
    def vet(self, request: Json, path: str) -> tuple[Json, Prompt]:
        """The request as it may be sent. Raises RefusedRequestError."""

    @abstractmethod
    def limit_output(self, request: Json, tokens: int) -> None: ...

    @abstractmethod
    def read(self, event: Json, tally: Tally) -> None:
        """Takes in a whole reply, or one event of a stream."""

    @abstractmethod
    def usage(self, counts: Json) -> Usage: ...

    def vet_count(self, request: Json, path: str) -> Json:
        return self.vet(request, path)[0]

    def count_request(self, request: Json, path: str) -> tuple[str, Json] | None:
        """The path and body with which the provider counts a vetted request's tokens."""
        return None


def only(fields: Json, allowed: Collection[str]) -> Json:
    """Lists name what passes, so that a field invented later cannot raise the price."""
    return {name: value for name, value in fields.items() if name in allowed}


def refuse(what: object) -> RefusedRequestError:
    return RefusedRequestError(f"Jobcard does not allow {str(what)[:200]}.")


def refuse_fields(fields: Json, names: Iterable[str]) -> None:
    for name in names:
        if fields.get(name) not in (None, False, "", []):
            raise refuse(f"`{name}`")


def refuse_several(fields: Json, name: str) -> None:
    if fields.get(name) not in (None, 1):
        raise refuse(f"`{name}` other than 1")


def listed(value: Any) -> list[Any]:
    if value is not None and not isinstance(value, list):
        raise TypeError("not a list")
    return value or []


def count(value: Any) -> int:
    if type(value) is not int or value < 0:
        raise ValueError("not a count")
    return value


def optional_count(fields: Json | None, name: str) -> int:
    return count((fields or {}).get(name) or 0)


def named_limit(value: Any) -> int | None:
    return None if value is None else count(value)


def model_name(value: Any) -> str:
    if not re.fullmatch(r"[!-~]{1,200}", value):
        raise ValueError("not a model's name")
    return str(value)


def in_place_of(encoded: Any, tokens: int) -> int:
    """The extra tokens of a piece whose encoded image or document costs `tokens`."""
    if not isinstance(encoded, str):
        raise TypeError("not encoded")
    return tokens - len(encoded)
