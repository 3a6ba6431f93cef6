"""What stands around every list and plot: the repository in view, and the pauses over it."""

from dataclasses import dataclass

from bot.domain.records import Installed
from bot.ledger import switches
from bot.ledger.boards import repositories
from bot.ledger.boards.work_items import Scope
from bot.ledger.database import Transaction
from bot.ledger.switches import WHOLE_APP, Pause
from bot.web.dashboard.visits import Visit, not_found


@dataclass(frozen=True)
class Surroundings:
    scope: Scope
    # Set when the view is narrowed to one repository.
    repository: Installed | None
    pauses: dict[int, Pause]

    def is_paused(self, repository_id: int) -> bool:
        return WHOLE_APP in self.pauses or repository_id in self.pauses


async def surroundings(tx: Transaction, visit: Visit, only: int | None = None) -> Surroundings:
    only = visit.number("repository") if only is None else only
    repository = None if only is None else await permitted(tx, visit, only)
    scope = visit.viewer.scope if only is None else frozenset([only])
    pauses = {
        each.repository_id: each
        for each in await switches.listing(tx)
        if scope is None or each.repository_id in scope or each.repository_id == WHOLE_APP
    }
    return Surroundings(scope, repository, pauses)


async def permitted(tx: Transaction, visit: Visit, repository_id: int) -> Installed:
    scope, only = visit.viewer.scope, frozenset([repository_id])
    found = await repositories.page(tx, only if scope is None else only & scope, 0, 1)
    if not found:
        raise not_found()
    return found[0]
