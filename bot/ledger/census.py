"""How much live work an installation has. The figure only paces routine looks."""

from cachetools import LRUCache
from sqlalchemy import bindparam, func, select

from bot.ledger.database import Transaction
from bot.ledger.tables import repositories, work
from bot.ledger.works import IS_LIVE

# The more there is, the more a count costs, and the less one item changes it.
_SECONDS_KEPT_PER_ITEM = 0.01
_INSTALLATIONS = 10_000
_LIVE = select(func.count()).where(
    work.c.repository_id.in_(
        select(repositories.c.repository_id).where(
            repositories.c.installation_id == bindparam("installation")
        )
    ),
    IS_LIVE,
)


class Census:
    def __init__(self) -> None:
        self._counts: LRUCache[int, tuple[int, float]] = LRUCache(_INSTALLATIONS)

    async def live_work(self, tx: Transaction, installation_id: int) -> int:
        count, counted_at = self._counts.get(installation_id, (0, 0))
        if not 0 < tx.now - counted_at < count * _SECONDS_KEPT_PER_ITEM:
            count = (await tx.run(_LIVE, installation=installation_id)).scalar()
            self._counts[installation_id] = count, tx.now
        return count
