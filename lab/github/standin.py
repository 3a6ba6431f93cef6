"""The stand-in as a test, a drill or the demo holds it."""

import asyncio
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from lab.github.acts import Acts
from lab.github.frontdoor import FrontDoor
from lab.github.git import trees
from lab.github.git.direct import PushResult, push_with_lease
from lab.github.git.disk import DiskStore
from lab.github.git.memory import MemoryStore
from lab.github.git.objects import Signature, write_commit
from lab.github.git.store import GitStore
from lab.github.git.wire import RefUpdate
from lab.github.messages import Reply
from lab.github.model import HEADS, Repository
from lab.github.records import Delivery
from lab.github.server import serving
from lab.github.webhooks import Receiver
from lab.github.world import World

T = TypeVar("T")
Files = Mapping[str, str | bytes | None]

DEFAULT_PERMISSIONS: Mapping[str, str] = {
    **dict.fromkeys(("actions", "checks", "contents", "issues", "pull_requests"), "write"),
    **dict.fromkeys(("metadata", "statuses"), "read"),
}
DEFAULT_EVENTS = (
    *("check_run", "check_suite", "issue_comment", "issues"),
    *("pull_request", "pull_request_review", "pull_request_review_comment"),
    *("push", "repository", "status", "workflow_run"),
)


class StandIn:
    """`root` is where copies of repositories go; one kept in memory never touches it.

    Unless `registered`, there is no App until a browser has been through the manifest flow.
    """

    def __init__(
        self,
        root: Path,
        *,
        clock: Callable[[], float] = time.time,
        seed: int = 0,
        permissions: Mapping[str, str] = DEFAULT_PERMISSIONS,
        events: Iterable[str] = DEFAULT_EVENTS,
        private_key_pem: str | None = None,
        enterprise: bool = False,
        registered: bool = True,
        record_limit: int = 5000,
    ) -> None:
        self._root = root
        self._world = world = World(
            clock=clock,
            seed=seed,
            permissions=permissions,
            events=events,
            private_key_pem=private_key_pem,
            record_limit=record_limit,
        )
        world.app.registered = registered
        self._door = FrontDoor(world, enterprise=enterprise)
        self.app = world.app
        self.ci_app = world.ci
        self.faults = world.faults
        self.behaviours = world.behaviours
        self.acts = Acts(world, lambda: self._door.urls)
        self.exchanges = world.exchanges
        self.pushes = world.pushes
        self.deliveries = world.webhooks.deliveries

    @property
    def api_url(self) -> str:
        return self._door.urls.api

    @property
    def web_url(self) -> str:
        return self._door.urls.web

    @property
    def webhook_url(self) -> str | None:
        return self._world.webhooks.url

    @webhook_url.setter
    def webhook_url(self, url: str | None) -> None:
        self._world.webhooks.url = url

    def send_webhooks_to(self, receiver: Receiver | None) -> None:
        """Instead of HTTP, `flush` calls `receiver(headers, body)`, which returns a status."""
        self._world.webhooks.receiver = receiver

    @asynccontextmanager
    async def listening(self, port: int = 0) -> AsyncIterator["StandIn"]:
        try:
            async with serving(self.handle, port) as origin:
                self._door.urls = replace(self._door.urls, web=origin)
                try:
                    yield self
                finally:
                    self.faults.clear()  # A held request would keep the server from stopping.
        finally:
            await self._world.webhooks.stop()
            for repository in self._world.repositories.values():
                repository.git.close()

    async def handle(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes = b""
    ) -> Reply:
        """Raises ConnectionLost where a fault would cut the connection."""
        return await self._door.handle(method, url, headers, body)

    async def add_repository(
        self, name: str, source: Path, private: bool = False, *, maintainer: str | None = None
    ) -> Repository:
        """A bare copy of `source`, with the App installed if there is one. No webhook is sent."""
        self._root.mkdir(parents=True, exist_ok=True)
        path = Path(tempfile.mkdtemp(suffix=".git", dir=self._root))
        store = await asyncio.to_thread(DiskStore.copy_of, source, path)
        return self._add(name, store, private, maintainer)

    def add_memory_repository(
        self, name: str, files: Files, private: bool = False, *, maintainer: str | None = None
    ) -> Repository:
        """As `add_repository`, from one commit of `files` on `main`. Git cannot fetch it."""
        repository = self._add(name, MemoryStore(), private, maintainer)
        first = self.create_commit(
            name, None, files, "Initial commit", author=maintainer or "maintainer"
        )
        repository.git.set_ref(HEADS + repository.default_branch, first)
        return repository

    def repository(self, name: str) -> Repository:
        """The true state, for reading: no fault touches it."""
        return self.acts.repository(name)

    def clone_url(self, name: str) -> str:
        return f"{self._door.urls.web}/{self.repository(name).full_name}.git"

    def installation_id(self, name: str) -> int:
        return self.acts.installation(self.repository(name).owner.login).id

    def installation_token(self, name: str) -> str:
        """A token with all of the App's permissions, without the cost of signing a JWT."""
        installation = self.acts.installation(self.repository(name).owner.login)
        return self._world.tokens.mint(installation, dict(installation.permissions), None).text

    def create_commit(
        self,
        name: str,
        parent: str | None,
        files: Files,
        message: str,
        *,
        author: str | None = None,
    ) -> str:
        """Stores a commit, by default the App's, and moves no ref. None removes a file."""
        store = self.repository(name).git
        account = self._world.accounts[author] if author else self.app.account
        signature = Signature(account.login, account.email, int(self._world.now()))
        tree = trees.put_files(store, trees.tree_of(store, parent), files)
        return write_commit(store, tree, [parent] if parent else [], message, signature, signature)

    async def push(
        self, name: str, branch: str, new: str | None, *, expected: str | None, token: str
    ) -> PushResult:
        """Compare-and-swap, through all that a real push meets. None means no branch."""
        update = RefUpdate(HEADS + branch, expected, new)
        return await push_with_lease(self.handle, self.clone_url(name), token, update)

    async def flush(self) -> None:
        """Lands the late writes that are due, then waits until queued webhooks were sent."""
        await self._door.catch_up()
        await self._world.webhooks.flush()

    async def redeliver(self, delivery: Delivery) -> int:
        """Sends it again at once, past the queue and any fault. Returns the answer's status."""
        return await self._world.webhooks.send(delivery)

    async def changed(self) -> None:
        """Waits for the next write, act or webhook attempt."""
        await self._world.changes.after(self._world.changes.version)

    async def until(self, look: Callable[[], Awaitable[T | None]]) -> T:
        """Looks after every change until the result is truthy. Misses no change meanwhile."""
        while True:
            version = self._world.changes.version
            if found := await look():
                return found
            await self._world.changes.after(version)

    def _add(self, name: str, store: GitStore, private: bool, maintainer: str | None) -> Repository:
        repository = self._world.add_repository(name, store, private=private, maintainer=maintainer)
        if self.app.registered:
            self._world.ensure_installation(repository.owner).repository_ids.add(repository.id)
        return repository
