"""When each service may next have something to claim. Asking this is far cheaper than a claim."""

from typing import Any

from bot.services.publisher import Publisher
from bot.services.scheduler import Scheduler
from bot.services.service import Service
from bot.services.sweeper import Sweeper
from bot.services.worker import Worker
from lab.simulation.database import Database

_TIMES: dict[type[Service[Any]], str] = {
    Scheduler: "SELECT max(due_at, held_until) FROM issues WHERE due_at IS NOT NULL",
    Publisher: "SELECT due_at FROM effects WHERE due_at IS NOT NULL",
    Worker: "SELECT not_before FROM work WHERE state = 'eligible'",
    Sweeper: "SELECT lease_until FROM attempts WHERE lease_until IS NOT NULL",
}


def may_have_work(database: Database, service: Service[Any], now: float) -> bool:
    times = [at for (at,) in database.rows(_TIMES[type(service)])]
    if isinstance(service, Sweeper) and service.due_at is not None:
        times.append(service.due_at)
    return any(at <= now for at in times)


def ledger_timers(database: Database) -> list[float]:
    return [at for query in _TIMES.values() for (at,) in database.rows(query)]
