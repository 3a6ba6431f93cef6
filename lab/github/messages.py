"""Requests, replies and GitHub's error bodies, with no tie to an HTTP library."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self
from urllib.parse import parse_qsl, unquote, urlsplit

Json = dict[str, Any]

JSON_TYPE = "application/json; charset=utf-8"


class ConnectionLost(ConnectionResetError):
    """A fault cut the connection. The request may or may not have taken effect."""


@dataclass(frozen=True)
class Request:
    method: str
    origin: str
    path: str
    query: dict[str, str]
    headers: dict[str, str]
    body: bytes

    @classmethod
    def parse(
        cls, method: str, url: str, headers: Mapping[str, str], body: bytes, default_origin: str
    ) -> Self:
        parts = urlsplit(url)
        lowered = {name.lower(): value for name, value in headers.items()}
        host = lowered.get("host") or parts.netloc
        scheme = lowered.get("x-forwarded-proto") or parts.scheme or "http"
        origin = f"{scheme}://{host}" if host else default_origin
        query = dict(parse_qsl(parts.query))
        return cls(method.upper(), origin, unquote(parts.path), query, lowered, body)

    @property
    def reads(self) -> bool:
        return self.method in ("GET", "HEAD")

    def json(self) -> Any:
        try:
            return json.loads(self.body) if self.body.strip() else None
        except ValueError:
            raise ApiError(400, "Problems parsing JSON") from None


@dataclass
class Reply:
    """Header names are lower case."""

    status: int
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""

    def json(self) -> Any:
        return json.loads(self.body) if self.body else None


@dataclass
class Answer:
    """A reply whose body is still data: JSON, raw bytes, or None for no body."""

    status: int
    content: Any = None
    headers: dict[str, str] = field(default_factory=dict)

    def encode(self) -> Reply:
        if self.content is None or isinstance(self.content, bytes):
            return Reply(self.status, dict(self.headers), self.content or b"")
        headers = {"content-type": JSON_TYPE, **self.headers}
        return Reply(self.status, headers, json.dumps(self.content).encode())


class ApiError(Exception):
    def __init__(
        self, status: int, message: str, headers: dict[str, str] | None = None, **extra: Any
    ) -> None:
        super().__init__(message)
        self.status = status
        self.message = message
        self.headers = headers or {}
        self.extra = extra

    def answer(self) -> Answer:
        content = {
            "message": self.message,
            **self.extra,
            "documentation_url": "https://docs.github.com/rest",
            "status": str(self.status),
        }
        return Answer(self.status, content, dict(self.headers))


def not_found() -> ApiError:
    return ApiError(404, "Not Found")


def moved(status: int, location: str) -> ApiError:
    return ApiError(status, "Moved Permanently", {"location": location}, url=location)


def invalid_request(detail: str) -> ApiError:
    return ApiError(422, f"Invalid request.\n\n{detail}")


def validation_failed(resource: str, code: str, **detail: str) -> ApiError:
    errors = [{"resource": resource, "code": code, **detail}]
    return ApiError(422, "Validation Failed", errors=errors)
