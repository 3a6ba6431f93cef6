"""The repositories that the App is installed on, and how far each has been swept."""

from collections.abc import Iterable

from sqlalchemy import bindparam, func, select, update

from bot.domain.records import Installed
from bot.ledger.database import Transaction
from bot.ledger.rows import from_row
from bot.ledger.tables import repositories

_GET = select(repositories).where(repositories.c.repository_id == bindparam("id"))


async def remember(tx: Transaction, installed: Iterable[Installed]) -> None:
    """A late webhook can bring back an old installation. The next sweep puts that right."""
    rows = {each.repository_id: vars(each) for each in installed}
    await tx.store(repositories, [rows[key] for key in sorted(rows)])


async def get(tx: Transaction, repository_id: int) -> Installed:
    return from_row(Installed, (await tx.run(_GET, id=repository_id)).one())


async def named(tx: Transaction, full_name: str) -> list[Installed]:
    """More than one when a name has passed from one repository to another."""
    found = select(repositories).where(func.lower(repositories.c.full_name) == full_name.lower())
    return [from_row(Installed, row) for row in await tx.execute(found)]


async def sweep_marks(tx: Transaction) -> dict[Installed, float | None]:
    return {
        from_row(Installed, row): row.swept_to for row in await tx.execute(select(repositories))
    }


async def mark_swept(tx: Transaction, repository_id: int, swept_to: float) -> None:
    this = repositories.c.repository_id == repository_id
    await tx.execute(update(repositories).where(this).values(swept_to=swept_to))


async def is_welcomed(tx: Transaction, repository_id: int) -> bool:
    this = repositories.c.repository_id == repository_id
    return (await tx.execute(select(repositories.c.welcomed_at).where(this))).scalar() is not None


async def mark_welcomed(tx: Transaction, repository_id: int) -> None:
    this = repositories.c.repository_id == repository_id
    await tx.execute(update(repositories).where(this).values(welcomed_at=tx.now))
