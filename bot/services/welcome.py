"""Creates the labels that start work, once in each repository."""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from typing import Protocol

import structlog

from bot.domain.config import BrokenConfig, Config
from bot.domain.records import Installed
from bot.ledger import repositories
from bot.ledger.database import Ledger
from bot.ports import InfrastructureError, RefusedError

log = structlog.get_logger()

_COLOUR = "e0561b"
_MAIN = "Ask Jobcard for a pull request"
_BY_SUFFIX = {"triage": "Ask Jobcard to look into this", "review": "Ask Jobcard for a review"}
# GitHub lets an installation create 80 things a minute and 500 an hour. Cards need most of them.
_MOST_WITHIN_SECONDS = {60: 20, 3600: 150}


class Labels(Protocol):
    async def labels(self, installed: Installed) -> Mapping[str, str | None]:
        """Descriptions, by the label's name in lower case."""

    async def create_label(
        self, installed: Installed, name: str, colour: str, description: str
    ) -> None:
        """Safe to repeat: a repository has one label of a name."""

    def now(self) -> float: ...


class Welcome:
    def __init__(self, ledger: Ledger, host: Labels) -> None:
        self._ledger = ledger
        self._host = host
        self._welcomed: set[int] = set()
        # By installation.
        self._created_at: defaultdict[int, deque[float]] = defaultdict(deque)

    async def is_owed(self, installed: Installed) -> bool:
        if installed.repository_id not in self._welcomed:
            async with self._ledger.reading() as tx:
                if await repositories.is_welcomed(tx, installed.repository_id):
                    self._welcomed.add(installed.repository_id)
        return installed.repository_id not in self._welcomed

    async def offer(self, installed: Installed, config: Config | BrokenConfig) -> None:
        """What cannot be done now is done on a later sweep."""
        # A broken file may not name the labels that are meant.
        if isinstance(config, BrokenConfig) or not await self.is_owed(installed):
            return
        if await self._create(installed, config.labels):
            async with self._ledger.transaction() as tx:
                await repositories.mark_welcomed(tx, installed.repository_id)

    async def _create(self, installed: Installed, names: Sequence[str]) -> bool:
        """False when some are left for later."""
        if not self._has_room(installed, min(len(names), *_MOST_WITHIN_SECONDS.values())):
            return False
        try:
            existing = await self._host.labels(installed)
            # The main label is made last. So with no ledger, it still shows that all were made.
            if _MAIN in existing.values():
                return True
            for name in reversed(names):
                if name.lower() in existing:
                    continue
                if not self._has_room(installed, 1):
                    return False
                await self._create_one(installed, name, is_main=name == names[0])
        except InfrastructureError as error:
            log.warning("could not create labels", repository=installed.full_name, error=str(error))
            # Asking again would only be refused again, as in an archived repository.
            return isinstance(error, RefusedError) and error.status != 404
        return True

    async def _create_one(self, installed: Installed, name: str, *, is_main: bool) -> None:
        self._created_at[installed.installation_id].append(self._host.now())
        other = _BY_SUFFIX.get(name.rpartition(":")[2], "Ask Jobcard to work on this")
        await self._host.create_label(installed, name, _COLOUR, _MAIN if is_main else other)

    def _has_room(self, installed: Installed, wanted: int) -> bool:
        now, times = self._host.now(), self._created_at[installed.installation_id]
        while times and times[0] <= now - max(_MOST_WITHIN_SECONDS):
            times.popleft()
        return all(
            sum(at > now - seconds for at in times) + wanted <= most
            for seconds, most in _MOST_WITHIN_SECONDS.items()
        )
