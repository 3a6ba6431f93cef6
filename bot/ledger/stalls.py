"""Sessions whose process froze, or was cut off, in the middle of a statement."""

from sqlalchemy import text

from bot.ledger.database import Transaction
from bot.ledger.postgresql import APPLICATION

# PostgreSQL counts such a session as active, so before version 17 no timeout of its own ends it.
_END = text("""
    SELECT pg_terminate_backend(pid) AS has_ended FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user AND application_name = :name
      AND state = 'active' AND wait_event_type = 'Client'
      AND state_change < clock_timestamp() - make_interval(secs => :seconds)
""")


async def end_sessions(tx: Transaction, seconds: float) -> int:
    """Ends Jobcard's own that have waited this long for their process, and so frees their locks."""
    if not tx.is_postgresql:
        return 0
    ended = await tx.execute(_END, {"name": APPLICATION, "seconds": seconds})
    return sum(row.has_ended for row in ended)
