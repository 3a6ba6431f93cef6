"""What is counted for a claim and for a look, and when."""

from dataclasses import replace
from types import SimpleNamespace

from sqlalchemy import update

from bot.domain.lifecycles import Reason
from bot.domain.records import Decision, Installed
from bot.ledger import attempts, issues, repositories, snapshots, tables
from bot.ledger.census import Census
from bot.ledger.database import Ledger
from bot.ledger.schema import migrate
from bot.services.leases import Lease
from bot.services.scheduler import Scheduler
from tests.support.boards import REPOSITORIES, add_history, add_work

INSTALLED = [Installed(n, 1, f"demo/project-{n}") for n in range(1, REPOSITORIES + 1)]


async def test_five_times_the_live_work_costs_a_claim_and_a_waiting_look_no_more(tmp_path, clock):
    ledger, ticks = Ledger(tmp_path / "ledger.db", clock), []
    await migrate(ledger)

    async def steps_of(tx, act):
        ticks.clear()
        tx.connection.driver.set_progress_handler(lambda: ticks.append(1), 10)
        assert await act
        return len(ticks)

    async def costs_after(tx, numbers):
        await add_history(tx, work, numbers, live_share=1)
        await tx.execute(update(tables.issues).values(due_at=tx.now + 3600))
        await snapshots.load(tx, key, census := Census())
        tx.now += 1
        claim = await steps_of(tx, attempts.claim(tx, "worker", lambda *_: "agent", 60))
        return claim, await steps_of(tx, snapshots.load(tx, key, census))

    async with ledger.transaction() as tx:
        await repositories.remember(tx, INSTALLED)
        key, work = await add_work(tx, 1, 10**6, Reason.REVIEW)
        small, large = await costs_after(tx, range(300)), await costs_after(tx, range(300, 1500))
    await ledger.close()

    assert all(0 < after <= 1.3 * before for before, after in zip(small, large, strict=True))


async def test_a_count_of_live_work_is_kept_only_briefly(open_ledger):
    ledger, census = await open_ledger(), Census()
    async with ledger.transaction() as tx:
        await repositories.remember(tx, [INSTALLED[0], Installed(2, 2, "another/project")])
        await add_work(tx, 1, 1)
        assert await census.live_work(tx, 1) == 1
        for repository, number, reason in ((1, 2, "review"), (1, 3, "merged"), (2, 1, "review")):
            await add_work(tx, repository, number, Reason(reason))
        tx.now += 1
        assert await census.live_work(tx, 1) == 2


async def test_work_that_rejoins_the_queue_is_decided_with_its_place_counted(open_ledger):
    class Requeueing(Scheduler):
        async def _decide(self, snapshot, seen):
            seen.answers["repository", ()] = SimpleNamespace(full_name=INSTALLED[0].full_name)
            place = str(snapshot.crowd.place)
            return Decision({work.work_id: replace(work, reason=Reason.RETRYING, detail=place)})

    ledger = await open_ledger()
    async with ledger.transaction() as tx:
        await repositories.remember(tx, INSTALLED)
        await add_work(tx, 1, 1)
        await add_work(tx, 2, 1)
        key, work = await add_work(tx, 1, 2, Reason.CHECKS)

    await Requeueing(ledger, None, None, Lease(60)).handle(issues.Look(key, 1, 0))

    async with ledger.transaction() as tx:
        assert (await snapshots.load(tx, key)).work.detail == "3"
