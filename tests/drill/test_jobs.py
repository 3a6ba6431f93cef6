from contextlib import AsyncExitStack

import asyncpg
import pytest

from lab.drill import databases
from lab.drill.bench import Bench
from lab.drill.processes import fork_server
from lab.drill.trials import Point, Side, list_trials
from lab.drill.verdict import Tally
from lab.postgres import PostgresError

TRIALS = {str(trial): trial for trial in list_trials(full=False)}


@pytest.fixture
def forks():
    with fork_server() as server:
        yield server


async def test_a_write_that_github_never_takes_is_lost_and_its_point_unreached(forks):
    bench, trial = Bench(forks, databases.SqliteFiles()), TRIALS["reply: recorded"]
    await bench.prepare()

    async with bench.job(Side.GUARDED, [trial]) as job:
        job.github.faults.fail("POST", "*/comments", status=422, containing="Command", times=None)
        outcome = await job.run(lambda: None, patience_seconds=12)

    assert outcome.verdict["reply"] == Tally(lost=1)
    assert outcome.unreached == {trial: Point.RECORDED}
    assert "the job had not ended 12 s after the last blow" in outcome.errors


async def test_with_no_postgresql_installed_a_scratch_database_is_made_and_dropped(
    forks, postgres, monkeypatch
):
    def find_none():
        raise PostgresError("not installed")

    async def scratch_databases():
        return await operators.fetch("SELECT datname FROM pg_database WHERE datname ~ 'drill'")

    url = postgres.create_database()
    monkeypatch.setenv("DATABASE_URL", url)
    monkeypatch.setattr(databases, "find_binaries", find_none)
    async with AsyncExitStack() as stack:
        operators = await asyncpg.connect(url)
        stack.push_async_callback(operators.close)
        chosen = databases.choose_databases(stack, wants_private_cluster=False)
        bench = Bench(forks, chosen)
        await bench.prepare()

        async with bench.job(Side.GUARDED, [TRIALS["push: committed_unanswered"]]) as job:
            outcome = await job.run(lambda: None)
            assert len(await scratch_databases()) == 1

        assert set(outcome.verdict.values()) == {Tally()}
        assert (outcome.unreached, outcome.errors) == ({}, [])
        assert chosen.why_no_restart
        assert await scratch_databases() == []
        assert await operators.fetch("SELECT FROM pg_tables WHERE schemaname = 'public'") == []
