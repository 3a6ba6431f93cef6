"""A new index can lead a database to a worse plan. Steps are counted, as times would be noisy."""

import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import event

from bot.domain.records import Installed
from bot.ledger import repositories
from bot.web.dashboard import lists
from tests.support.boards import REPOSITORIES, add_history, add_work


@pytest.fixture
def new_database(tmp_path):
    return lambda: tmp_path / "ledger.db"


def steps_of(queries, path):
    ticks = []
    with closing(sqlite3.connect(path)) as database:
        database.set_progress_handler(lambda: ticks.append(1), 10)
        for query, parameters in queries:
            if query.startswith("SELECT"):
                database.execute(query, parameters).fetchall()
    return len(ticks)


async def test_five_times_the_history_costs_a_page_no_more(site, tmp_path, monkeypatch):
    monkeypatch.setattr(lists, "_PAGE_ROWS", 10)
    async with site.ledger.transaction() as tx:
        names = [Installed(n, 1, f"demo/project-{n}") for n in range(1, REPOSITORIES + 1)]
        await repositories.remember(tx, names)
        _, work = await add_work(tx, 1, 10**6)
    operator, queries = await site.browser("operator"), []
    engine = site.ledger._reader.sync_engine
    event.listen(engine, "before_cursor_execute", lambda *call: queries.append(call[2:4]))
    paths = ["/", "/work?list=ended", "/trends", "/repositories", f"/work/{work.work_id}"]
    paths += ["/?repository=1", "/trends?repository=1"]

    async def costs_after(numbers):
        async with site.ledger.transaction() as tx:
            await add_history(tx, work, numbers, days=2)
        costs = {}
        for path in paths:
            queries.clear()
            assert (await operator.open(path)).status == 200
            costs[path] = steps_of(queries, tmp_path / "ledger.db")
        return costs

    small, large = await costs_after(range(1, 301)), await costs_after(range(301, 1501))

    assert [path for path in paths if not 0 < large[path] <= 1.3 * small[path]] == []
