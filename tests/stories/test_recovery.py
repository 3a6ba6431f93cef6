"""Workers and publishers that die, freeze or are replaced."""

import pytest

from bot.domain.lifecycles import Cause
from bot.ledger import attempts
from bot.ledger.attempts import Ending
from bot.ports import InfrastructureError
from bot.services import scheduler
from bot.services.leases import LeaseLostError
from bot.services.verifier import Verifier


async def test_a_replaced_workers_write_is_refused_under_its_old_epoch_and_recorded(world):
    await world.start(agent="echo 42 frozen > answer.txt")
    other = await world.new_process(agent="echo 42 successor > answer.txt")
    world.while_agent_works = lambda: other.run_for(world.github, world.clock, 60)
    await world.label_issue()

    lost, successor = (await world.snapshot()).attempts
    assert (lost.state, lost.epoch, lost.artifact_version) == ("lost", 1, None)
    assert (successor.state, successor.epoch) == ("success", 2)
    (refusal,) = await world.logged("refusal")
    assert (refusal.state, refusal.attempt_id) == ("old_epoch", lost.attempt_id)
    assert await world.maintainer.read_file("answer.txt", world.branches[0]) == b"42 successor\n"


async def test_a_replaced_attempts_late_result_is_refused_in_the_same_epoch_and_recorded(world):
    await world.start()
    worker = world.process.worker
    await world.label_issue(worker)
    stalled = await worker.claim()
    await world.wait(60, worker)
    retry = await worker.claim()
    assert retry.attempt.epoch == stalled.attempt.epoch

    async with world.ledger.transaction() as tx:
        assert not await attempts.end(tx, stalled, Ending(Cause.NO_CHANGE))
    await worker.handle(retry)
    await world.settle()

    (refusal,) = await world.logged("refusal")
    assert (refusal.state, refusal.attempt_id) == ("replaced_attempt", stalled.attempt.attempt_id)
    assert await world.causes() == ["lease_expired", "accepted"]


async def test_heartbeats_keep_a_slow_attempt_alive(world):
    await world.start()
    worker = world.process.worker
    await world.label_issue(worker)
    held = await worker.claim()
    for _ in range(4):
        await world.wait(30, worker)
        assert await worker.heartbeat(held)

    assert await world.standing() == ("owned", "working")


async def test_a_stored_candidate_is_never_paid_for_twice(world, monkeypatch):
    await world.start()
    other = await world.new_process()
    verify = Verifier.judge

    async def freeze_then_verify(*arguments):
        monkeypatch.undo()
        await other.run_for(world.github, world.clock, 60)
        return await verify(*arguments)

    monkeypatch.setattr(Verifier, "judge", freeze_then_verify)
    await world.label_issue()

    lost, successor = (await world.snapshot()).attempts
    assert len(world.tasks) == 1
    assert lost.artifact_version == successor.artifact_version
    assert (await world.pull_request())["head"]["sha"] == lost.artifact_version


async def test_a_stored_candidate_outlives_a_second_death_during_recovery(world, monkeypatch):
    await world.start()
    worker = world.process.worker

    async def die(*_):
        raise LeaseLostError

    with monkeypatch.context() as patch:
        patch.setattr(Verifier, "judge", die)
        await world.label_issue()
    await world.wait(60, worker)
    assert await worker.claim()
    await world.wait(60)

    assert await world.causes() == ["lease_expired", "lease_expired", "accepted"]
    assert len(world.tasks) == 1


async def test_work_that_is_handed_over_resumes_at_once(world):
    await world.start()
    await world.label_issue(world.process.worker)
    await world.process.worker.hand_over(await world.process.worker.claim())
    await world.restart()
    await world.settle()

    assert await world.causes() == ["handed_over", "accepted"]


async def test_work_that_kills_every_worker_is_parked(world):
    await world.start()
    worker = world.process.worker
    await world.label_issue(worker)
    while await worker.claim():
        await world.wait(60, worker)

    assert await world.causes() == ["lease_expired"] * 5
    assert await world.standing() == ("blocked", "infrastructure")
    await world.say("/jobcard retry")
    assert len(world.branches) == 1


async def test_a_failure_of_the_machinery_waits_and_uses_no_attempt(world):
    await world.start("verify: true\nbudget: {attempts: 1}")

    async def fail():
        raise InfrastructureError("/private/path is full")

    world.while_agent_works = fail
    await world.label_issue()
    assert await world.standing() == ("eligible", "recovering")

    await world.wait(6)
    assert await world.causes() == ["infrastructure", "accepted"]
    assert "/private/path" not in await world.card()


async def test_an_issue_that_crashes_its_handler_is_parked_and_stops_nothing_else(
    world, monkeypatch
):
    await world.start()
    await world.label_issue()
    decide = scheduler.decide

    def crash_on_the_first(snapshot, *rest):
        return 1 / 0 if snapshot.key.number == 1 else decide(snapshot, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(scheduler, "decide", crash_on_the_first)
        await world.label_issue()
        await world.wait(90)
    assert [work.reason for work in await world.all_work()] == ["internal_error", "checks"]

    await world.wait(300)
    assert [work.reason for work in await world.all_work()] == ["checks", "checks"]


@pytest.mark.parametrize("wakes", [False, True], ids=["dies", "wakes"])
async def test_a_publisher_that_stalls_is_replaced_and_sends_nothing(world, wakes):
    await world.start()
    publisher = world.process.publisher
    await world.file_issue()
    await world.maintainer.comment(world.number, "/jobcard help")
    await world.settle(publisher)
    stalled = await publisher.claim()
    await world.wait(90)
    if wakes:
        await publisher.handle(stalled)
    await world.wait(70)

    assert len(await world.replies()) == len(world.sent("POST", "/comments")) == 1
    assert len(await world.logged("refusal")) == wakes


async def test_work_starts_even_when_a_look_takes_longer_than_a_sweep(world, monkeypatch):
    await world.start(sweep_seconds=1)
    decide = scheduler.decide

    def slowly(*arguments):
        decision = decide(*arguments)
        world.clock.now += 2
        return decision

    monkeypatch.setattr(scheduler, "decide", slowly)
    await world.maintainer.label(await world.file_issue(), "jobcard")
    await world.github.flush()
    await world.process.worker.claim()
    await world.process.scheduler.step()

    assert await world.process.worker.claim()


async def test_a_look_that_wakes_long_after_its_lease_still_plans_the_next(world):
    await world.start()
    looks = world.process.scheduler
    await world.label_issue(by=world.outsider)
    await world.maintainer.unlabel(world.number, "jobcard")
    await world.github.flush()
    frozen = await looks.claim()
    await world.say("/jobcard status")
    await world.wait(200)
    world.faults.drop_webhooks(times=None)
    await world.maintainer.label(world.number, "jobcard")
    await looks.handle(frozen)
    await world.settle()

    assert len(world.tasks) == 2
