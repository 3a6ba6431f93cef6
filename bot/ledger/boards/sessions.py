"""Who is signed in to the dashboard. It is kept here so that every web process knows."""

from sqlalchemy import delete, select

from bot.ledger.database import Transaction
from bot.ledger.tables import sessions


async def store(tx: Transaction, digest: str, sealed: str, seconds: float) -> None:
    await tx.execute(delete(sessions).where(sessions.c.expires_at <= tx.now))
    await tx.store(sessions, [{"digest": digest, "sealed": sealed, "expires_at": tx.now + seconds}])


async def get(tx: Transaction, digest: str) -> str | None:
    found = select(sessions.c.sealed).where(
        sessions.c.digest == digest, sessions.c.expires_at > tx.now
    )
    return (await tx.execute(found)).scalar()


async def remove(tx: Transaction, digest: str) -> bool:
    """True for only one of several who try at once."""
    return (await tx.execute(delete(sessions).where(sessions.c.digest == digest))).rowcount == 1
