"""Whose turn it is, and how much is asked of GitHub."""

from dataclasses import replace
from itertools import pairwise

import pytest

from adapters.github.host import GitHub
from bot.domain.admission import Limits, Share, place_in_line, turns
from bot.domain.config import Config
from bot.domain.inputs import Manifest, Task
from bot.domain.lifecycles import Cause, Reason
from bot.domain.polling import due_for_sweep
from bot.domain.quota import WriteLimits
from bot.domain.records import Decision, Installed, IssueKey, Work
from bot.ledger import attempts, issues, repositories, snapshots, works
from bot.ledger.attempts import Ending
from bot.services.governor import LedgerGovernor
from tests.support.world import BOT, CONFIG

MANIFEST = Manifest(1, "0" * 40, Task("Title", "Text", False), Config())


async def queue(ledger, repository, count, installation=1, reason=Reason.QUEUED, first=1):
    async with ledger.transaction() as tx:
        await repositories.remember(tx, [Installed(repository, installation, f"o/{repository}")])
        keys = [IssueKey(repository, number) for number in range(first, first + count)]
        await issues.wake(tx, keys)
        await snapshots.commit(
            tx, await snapshots.load(tx, keys[0]), Decision(manifests=[MANIFEST])
        )
        for key in keys:
            work = Work(
                f"{repository}-{key.number}", "fix", 1, "", "jobcard", "ask", "me", reason, tx.now
            )
            work = replace(
                work, input_state_id=MANIFEST.input_state_id, rank=tx.now + key.number / 1000
            )
            await works.store(tx, key, [work])
            await issues.finish_look(tx, issues.Look(key, 1, 0), tx.now + 10_000)


async def claim(ledger, clock, limits):
    clock.now += 1
    async with ledger.transaction() as tx:
        return await attempts.claim(tx, "worker", lambda *_: "agent", 1_000, limits)


async def claims(ledger, clock, limits, count):
    held = [await claim(ledger, clock, limits) for _ in range(count)]
    return [each and each.work.work_id for each in held]


async def test_one_issue_starts_in_the_next_free_slot_behind_anothers_500(open_ledger, clock):
    ledger, one_slot = await open_ledger(), Limits(fleet=1)
    await queue(ledger, 1, 500)
    running = await claim(ledger, clock, one_slot)
    await queue(ledger, 2, 1)
    assert await claim(ledger, clock, one_slot) is None

    async with ledger.transaction() as tx:
        assert (await snapshots.load(tx, IssueKey(2, 1))).crowd.place == 2
        await attempts.end(tx, running, Ending(Cause.NO_CHANGE))

    assert await claims(ledger, clock, Limits(), 3) == ["2-1", "1-2", "1-3"]


async def test_limits_hold_for_a_repository_an_installation_and_the_fleet(open_ledger, clock):
    ledger = await open_ledger()
    for repository, installation in ((1, 1), (2, 1), (3, 2)):
        await queue(ledger, repository, 5, installation)
    limits = Limits(repository=2, installation=3)

    assert await claims(ledger, clock, limits, 6) == ["1-1", "2-1", "3-1", "1-2", "3-2", None]
    assert await claims(ledger, clock, Limits(fleet=7), 2) == ["2-2", None]


async def test_interrupted_work_goes_first_has_a_slot_kept_and_is_paced(open_ledger, clock):
    ledger = await open_ledger()
    await queue(ledger, 1, 3)
    assert await claims(ledger, clock, Limits(fleet=2), 2) == ["1-1", None]
    await queue(ledger, 1, 3, reason=Reason.RECOVERING, first=10)
    assert await claims(ledger, clock, Limits(fleet=2), 2) == ["1-10", None]

    paced = Limits(retries_per_minute=2)
    assert await claims(ledger, clock, paced, 2) == ["1-11", "1-2"]
    clock.now += 60
    assert await claims(ledger, clock, paced, 1) == ["1-12"]


async def test_status_lists_all_live_work_and_only_what_ended_last(open_ledger, clock):
    ledger = await open_ledger()
    await queue(ledger, 1, 3)
    for number in (4, 5, 6):
        clock.now += 1
        await queue(ledger, 1, 1, reason=Reason.MERGED, first=number)

    async with ledger.reading() as tx:
        some, every = await works.current(tx, 2), await works.current(tx, None)
    assert [each.key.number for each in some] == [1, 2, 3, 5, 6]
    assert len(list(every)) == 6


async def test_an_urgent_issue_overtakes_only_what_has_waited_under_an_hour(world):
    await world.start(CONFIG + "priority: urgent\n")
    worker = world.process.worker
    await world.label_issue(worker, title="Old")
    world.clock.now += 3_700
    await world.label_issue(worker, title="Recent")
    await world.label_issue(worker, title="Urgent")
    await world.maintainer.label(world.number, "urgent")
    await world.wait(3, worker)
    assert "number 2 in line" in await world.card()

    await world.settle()
    assert [task.split("\n# ")[1].split()[0] for task in world.tasks] == ["Old", "Urgent", "Recent"]


@pytest.mark.parametrize("limit", ["queue_size", "repository_queue_size"])
async def test_work_that_finds_the_queue_full_is_told_so_unless_it_has_begun(world, limit):
    await world.start(**{limit: 1})
    worker = world.process.worker
    await world.label_issue()
    await world.label_issue(worker)
    await world.label_issue(worker)
    assert "The queue is full" in await world.card()

    await world.maintainer.comment(1, "/jobcard retry")
    await world.settle(worker)
    reasons = sorted(each.reason for each in await world.all_work())
    assert reasons == ["queue_full", "queued", "queued"]

    await world.wait(70)

    assert len(await world.maintainer.pull_requests()) == 3


async def test_a_burst_of_labels_trips_no_limit_and_every_commit_is_signed(world, monkeypatch):
    def governed(*arguments):
        governor = LedgerGovernor(world.ledger, WriteLimits(), world.clock)
        return GitHub(*arguments, governor=governor)

    monkeypatch.setattr("tests.support.world.GitHub", governed)
    await world.start("checks: {required: [test]}")
    world.faults.quotas_are_enforced = True
    world.github.behaviours.edits_count_as_creations = True
    numbers = [await world.file_issue() for _ in range(14)]
    for number in numbers:
        await world.maintainer.label(number, "jobcard")
    await world.wait(200)

    ours = [each for each in world.github.exchanges if each.actor == BOT]
    assert (
        sum(each.method in ("POST", "PATCH") and "graphql" not in each.path for each in ours) > 80
    )
    assert {403, 429}.isdisjoint(each.status for each in ours)
    assert len(await world.maintainer.pull_requests()) == len(world.tasks) == len(numbers)
    assert len(world.sent("POST", "/git/commits")) == len(numbers)


def test_every_idle_repository_has_its_turn_and_few_are_read_in_an_hour():
    reachable = [Installed(number, 1, f"o/{number}") for number in range(1_000)]
    changed_at = {each.repository_id: float(each.repository_id + 1) for each in reachable}

    def swept_within(hours):
        minutes = pairwise(range(0, hours * 3600 + 1, 60))
        return {r.repository_id for m in minutes for r in due_for_sweep(reachable, changed_at, *m)}

    assert len(swept_within(1)) == 80
    assert set(range(960, 1_000)) <= swept_within(1)
    assert len(swept_within(24)) == 1_000


def test_the_repository_with_the_fewest_runs_goes_first_however_lately_it_was_served():
    busy = Share(1, 1, running=2, fresh=True, recovering=False, served_at=0)
    idle = Share(2, 1, running=0, fresh=True, recovering=False, served_at=100)

    assert list(turns([busy, idle], Limits(), 0)) == [(2, False), (1, False)]


def test_a_place_in_line_counts_the_turns_of_other_repositories():
    assert place_in_line(0, [500]) == 2
    assert place_in_line(9, [500, 3]) == 23
