"""Reads a request's JSON, refusing what is missing or mistyped in GitHub's words."""

from collections.abc import Collection
from datetime import UTC, datetime
from typing import Any, TypeVar

from lab.github.messages import invalid_request

T = TypeVar("T")

_TYPE_NAMES = {
    str: "a string",
    int: "an integer",
    bool: "a boolean",
    list: "an array",
    dict: "an object",
}


def typed(value: object, kind: type[T], name: str) -> T:
    if not isinstance(value, kind):
        raise invalid_request(f"For 'properties/{name}', {value!r} is not {_TYPE_NAMES[kind]}.")
    if isinstance(value, str) and value != value.encode(errors="replace").decode():
        raise invalid_request(f"For 'properties/{name}', the text is not valid Unicode.")
    return value


def check_at_most(unit: str, most: int, supplied: int) -> None:
    if supplied > most:
        raise invalid_request(f"Only {most} {unit} are allowed; {supplied} were supplied.")


class Fields:
    def __init__(self, values: object) -> None:
        self.values: dict[str, Any] = {} if values is None else typed(values, dict, "body")

    def __contains__(self, name: str) -> bool:
        return name in self.values

    def get(self, name: str, kind: type[T]) -> T | None:
        value = self.values.get(name)
        return None if value is None else typed(value, kind, name)

    def need(self, name: str, kind: type[T]) -> T:
        self.need_present(name)
        return typed(self.values[name], kind, name)

    def need_present(self, *names: str) -> None:
        for name in names:
            if name not in self:
                raise invalid_request(f'"{name}" wasn\'t supplied.')

    def choice(self, name: str, allowed: Collection[str]) -> str | None:
        value = self.get(name, str)
        if value is not None and value not in allowed:
            raise invalid_request(f"{value} is not a member of {list(allowed)}.")
        return value

    def each(self, name: str, kind: type[T]) -> list[T]:
        return [typed(value, kind, name) for value in self.get(name, list) or []]

    def inner(self, name: str) -> "Fields":
        return Fields(self.get(name, dict))

    def inner_each(self, name: str) -> list["Fields"]:
        return [Fields(value) for value in self.each(name, dict)]

    def time(self, name: str) -> float | None:
        text = self.get(name, str)
        if text is None:
            return None
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            raise invalid_request(f"{text} is not a valid date-time.") from None
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
