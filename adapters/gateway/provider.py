"""Where a model's provider is, how it is addressed, and how it has been doing."""

import re
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from bot.domain.usage import Protocol

DEFAULT_URLS: dict[Protocol, str] = {
    "anthropic": "https://api.anthropic.com",
    "openai": "https://api.openai.com",
    "gemini": "https://generativelanguage.googleapis.com",
}
# The header that carries the key, and what precedes the key in it.
KEY_HEADERS: dict[Protocol, tuple[str, str]] = {
    "anthropic": ("x-api-key", ""),
    "openai": ("authorization", "Bearer "),
    "gemini": ("x-goog-api-key", ""),
}
# How providers say, with status 400, that the key or its account is the trouble.
ACCOUNT_TROUBLE = re.compile(
    rb"credit balance|usage limit|API_KEY_INVALID|FAILED_PRECONDITION|billing_|model_not_found"
)
# Someone between us and the model stopped waiting, and the model may have gone on.
TIMEOUT_STATUSES = (408, 504, 524)
OUTAGE_SECONDS = 60


@dataclass(frozen=True)
class Provider:
    url: str
    key: str = field(repr=False)
    protocols: Collection[Protocol] = tuple(DEFAULT_URLS)

    def address(self, protocol: Protocol, path: str) -> str:
        """Providers print their address both with and without the version."""
        url = self.url.rstrip("/")
        if protocol == "openai" and re.search(r"[^/]/(v\d\w*|openai)$", url):
            return url + path.removeprefix("/v1")
        return re.sub("/v1(beta)?$", "", url) + path

    def authorisation(self, protocol: Protocol) -> dict[str, str]:
        name, scheme = KEY_HEADERS[protocol]
        return {name: scheme + self.key}


def is_providers_fault(status: int, body: bytes) -> bool:
    """False for errors that the request's own content caused."""
    return bool(ACCOUNT_TROUBLE.search(body)) if status == 400 else status not in (413, 422)


@dataclass
class Health:
    # Called when further retries are not worth the wait.
    on_hopeless: Callable[[], None]
    outage_seconds: float = OUTAGE_SECONDS
    # Why the latest call failed, if the provider was at fault.
    failure: str | None = None
    has_answered: bool = False
    _failing_since: float | None = None

    def record(self, failure: str | None, *, is_lasting: bool = False) -> None:
        self.failure = failure
        if not failure:
            self._failing_since = None
            return
        self._failing_since = self._failing_since or time.monotonic()
        if is_lasting or time.monotonic() - self._failing_since >= self.outage_seconds:
            self.on_hopeless()
