"""Signs and sends webhooks: in the background, in order, and never again unless asked."""

import asyncio
import hmac
import json
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from itertools import count
from urllib.parse import urlsplit

import aiohttp

from lab.github.faults import Faults
from lab.github.model import App
from lab.github.records import Changes, Delivery, Log

Receiver = Callable[[dict[str, str], bytes], Awaitable[int]]

_PATIENCE = aiohttp.ClientTimeout(total=10)
_LOOPBACK = ("127.0.0.1", "::1", "localhost")
_LARGEST_BYTES = 25 * 1024 * 1024


@dataclass(frozen=True)
class Attempt:
    id: int
    delivery: Delivery
    sent_at: float
    redelivery: bool
    status: int
    headers: dict[str, str]


class Webhooks:
    def __init__(self, app: App, faults: Faults, changes: Changes, record_limit: int) -> None:
        self.url: str | None = None
        self.receiver: Receiver | None = None
        self.deliveries: Log[Delivery] = Log(record_limit)
        self.attempts: Log[Attempt] = Log(record_limit)
        self._app = app
        self._unreachable_url: str | None = None
        self._faults = faults
        self._changes = changes
        self._attempt_ids = count(90_000_000_001)
        self._queue: deque[tuple[Delivery, bool]] = deque()
        self._overtaken: list[Delivery] = []
        self._delayed: list[tuple[float, Delivery]] = []
        self._sender: asyncio.Task[None] | None = None

    def point_at(self, url: str | None) -> None:
        """For an address that came in a request. Beyond loopback, every delivery to it fails."""
        self.url = url
        self._unreachable_url = None if urlsplit(url or "").hostname in _LOOPBACK else url

    def publish(self, delivery: Delivery) -> None:
        self.deliveries.add(delivery)
        self.enqueue(delivery)

    def enqueue(self, delivery: Delivery) -> None:
        if self.url is None and self.receiver is None:
            return
        detour = self._faults.for_webhook(delivery)
        if detour.delay_seconds:
            self._delayed.append((self._faults.now() + detour.delay_seconds, delivery))
        elif detour.overtaken:
            self._overtaken.append(delivery)
        else:
            self._queue += [(delivery, True)] * detour.copies or [(delivery, False)]
            self._release_overtaken()
        self.catch_up()

    def catch_up(self) -> None:
        """Queues the delayed webhooks whose time has come."""
        now = self._faults.now()
        self._queue += [(delivery, True) for due, delivery in self._delayed if due <= now]
        self._delayed = [entry for entry in self._delayed if entry[0] > now]
        # A receiver is called only from `flush`, so that a simulation decides when.
        if self.receiver is None:
            self._start_sending()

    async def flush(self) -> None:
        self._release_overtaken()
        self.catch_up()
        self._start_sending()
        if self._sender and not self._sender.done():
            await asyncio.shield(self._sender)

    async def stop(self) -> None:
        self._queue.clear()
        if self._sender:
            self._sender.cancel()
            await asyncio.wait([self._sender])

    async def send(self, delivery: Delivery, *, arrives: bool = True) -> int:
        body = json.dumps(delivery.payload, separators=(",", ":")).encode()
        headers = self._headers(delivery, body)
        sent_at = self._faults.now()
        status = await self._post(headers, body) if arrives and len(body) <= _LARGEST_BYTES else 0
        again = delivery.status is not None
        self.attempts.add(
            Attempt(next(self._attempt_ids), delivery, sent_at, again, status, headers)
        )
        delivery.status = status
        self._changes.announce()
        return status

    def _release_overtaken(self) -> None:
        while self._overtaken:
            self._queue.append((self._overtaken.pop(), True))

    def _start_sending(self) -> None:
        if self._queue and (self._sender is None or self._sender.done()):
            self._sender = asyncio.create_task(self._drain())

    async def _drain(self) -> None:
        while self._queue:
            delivery, arrives = self._queue.popleft()
            await self.send(delivery, arrives=arrives)

    def _headers(self, delivery: Delivery, body: bytes) -> dict[str, str]:
        secret = self._app.webhook_secret.encode()
        signatures = {
            "X-Hub-Signature": "sha1=" + hmac.new(secret, body, "sha1").hexdigest(),
            "X-Hub-Signature-256": "sha256=" + hmac.new(secret, body, "sha256").hexdigest(),
        }
        return {
            "Content-Type": "application/json",
            "User-Agent": "GitHub-Hookshot/stand-in",
            "X-GitHub-Delivery": delivery.guid,
            "X-GitHub-Event": delivery.event,
            "X-GitHub-Hook-ID": str(self._app.id + 1),
            "X-GitHub-Hook-Installation-Target-ID": str(self._app.id),
            "X-GitHub-Hook-Installation-Target-Type": "integration",
            **(signatures if secret else {}),
        }

    async def _post(self, headers: dict[str, str], body: bytes) -> int:
        if self.receiver:
            return await self.receiver(headers, body)
        if self.url is None or self.url == self._unreachable_url:
            return 0
        try:
            async with aiohttp.request(
                "POST",
                self.url,
                data=body,
                headers=headers,
                timeout=_PATIENCE,
                allow_redirects=False,
            ) as response:
                return response.status
        except (aiohttp.ClientError, TimeoutError):
            return 0
