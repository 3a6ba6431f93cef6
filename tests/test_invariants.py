"""One eventful history passes every check, and each check fails when it is corrupted its way."""

import asyncio
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import pytest

import protocols
from adapters.github.transport import HttpTransport
from bot.domain.invariants import CHECKS, violations
from bot.domain.invariants.attribution import RULED_REASONS
from bot.domain.lifecycles import AttemptState, Cause, EffectState, Reason, Verdict
from bot.ledger import dossiers
from bot.ledger.database import Ledger
from bot.ledger.schema import migrate
from bot.ports import InfrastructureError
from bot.services.verifier import Verifier
from lab.github import StandIn
from lab.stepped import VirtualClock
from tests.support.world import World

CONFIG = "verify: 'echo got $(cat answer.txt); grep -q 42 answer.txt'\nchecks: {required: [test]}"
LEARNS = """if grep -q 'got 43' "$JOBCARD_TASK_FILE"; then echo 42; else echo 43; fi > answer.txt"""
OTHER_COMMIT = "f" * 40
LOST, REJECTED, INTERRUPTED, ACCEPTED, LIVE = range(5)
DECLINED, SECOND_ROUND = range(2)


async def live_through(world):
    await world.start(CONFIG, LEARNS)
    await world.label_issue(world.process.worker, by=world.outsider)
    await world.process.worker.claim()
    await world.wait(60, world.process.worker)
    await world.restart()
    worker = world.process.worker
    judge = Verifier.judge

    async def break_on_the_third(verifier, *rest):
        if verifier._attempt.number == INTERRUPTED + 1:
            raise InfrastructureError("the disk is full")
        return await judge(verifier, *rest)

    with patch.object(Verifier, "judge", break_on_the_third):
        await world.wait(10)
    world.faults.fail("POST", "*/pulls")
    await world.say(f"/jobcard approve {(await world.snapshot()).work.detail}")
    await world.wait(65)
    await world.report()
    await world.maintainer.close_pull_request(2)
    await world.wait(10)
    world.clock.now += 1
    await world.maintainer.comment(world.number, "/jobcard retry")
    await world.settle(worker, world.process.publisher)
    await worker.claim()
    async with world.ledger.transaction() as tx:
        return await dossiers.load(tx, world.key)


@pytest.fixture(scope="module")
def history(tmp_path_factory, app_key):
    root, clock = tmp_path_factory.mktemp("history"), VirtualClock()

    async def record():
        ledger, transport = Ledger(root / "ledger.db", clock), HttpTransport()
        await migrate(ledger)
        github = StandIn(root / "github", clock=clock, private_key_pem=app_key)
        world = World(root, github, clock, lambda: asyncio.sleep(0, ledger), transport)
        try:
            async with github.listening():
                return await live_through(world)
        finally:
            await asyncio.gather(world.close(), transport.close(), ledger.close())

    return asyncio.run(record())


def edit(records, index, **changes):
    def corrupt(dossier):
        edited = list(getattr(dossier, records))
        edited[index] = replace(edited[index], **changes)
        return replace(dossier, **{records: tuple(edited)})

    return corrupt


def edit_request(kind, **changes):
    def corrupt(dossier):
        index = [effect.kind for effect in dossier.effects].index(kind)
        request = replace(dossier.effects[index].request, **changes)
        return edit("effects", index, request=request)(dossier)

    return corrupt


def line_of(dossier, kind, state, detail=""):
    return next(
        index
        for index, logged in enumerate(dossier.log)
        if (logged.event.kind, logged.event.state) == (kind, state)
        and logged.event.detail.startswith(detail)
    )


def edit_line(*which, **changes):
    def corrupt(dossier):
        index = line_of(dossier, *which)
        return edit("log", index, event=replace(dossier.log[index].event, **changes))(dossier)

    return corrupt


def drop_line(*which):
    def corrupt(dossier):
        index = line_of(dossier, *which)
        return replace(dossier, log=dossier.log[:index] + dossier.log[index + 1 :])

    return corrupt


def log_again(*which):
    return lambda d: replace(d, log=(*d.log, d.log[line_of(d, *which)]))


def without(**emptied):
    return lambda dossier: replace(dossier, **emptied)


def pay_again(dossier):
    executing = dossier.log[line_of(dossier, "attempt", "executing")]
    event = replace(executing.event, attempt_id=dossier.attempts[ACCEPTED].attempt_id)
    return replace(dossier, log=(*dossier.log, replace(executing, event=event)))


def forget_open_effects(dossier):
    return replace(dossier, effects=tuple(replace(e, due_at=None) for e in dossier.effects))


def swap_input_states(dossier):
    edited = {
        stored: replace(manifest, commit=OTHER_COMMIT, input_state_id="")
        for stored, manifest in dossier.manifests.items()
    }
    return replace(dossier, manifests=edited)


def let_an_ended_attempt_hold_the_work(dossier):
    accepted = dossier.attempts[ACCEPTED]
    return edit("works", DECLINED, attempt_id=accepted.attempt_id, epoch=accepted.epoch)(dossier)


# Places among the verdicts. Each of the two candidates has the gate's, then the verifier's.
FAILING, GATE, PASSING = 1, 2, 3
CORRUPTIONS = {
    "live_work_has_a_next_look": [without(due_at=None)],
    "accepted_work_is_kept": [lambda d: replace(d, works=d.works[:1])],
    "ended_work_stays_ended": [log_again("work", "eligible")],
    "epochs_never_fall": [edit("works", DECLINED, epoch=1), edit_line("work", "waiting", epoch=0)],
    "epoch_rises_with_a_new_owner_or_cancellation": [
        edit("attempts", REJECTED, epoch=1),
        edit("works", DECLINED, epoch=2),
    ],
    "no_write_under_an_old_epoch": [edit_line("attempt", "success", epoch=1)],
    "only_its_sender_answers_a_send": [edit_line("effect", "committed", "push", actor="replaced")],
    "ended_work_publishes_nothing": [log_again("effect", "sending", "push")],
    "only_the_holder_is_live": [
        edit("attempts", LOST, state=AttemptState.EXECUTING),
        edit("works", SECOND_ROUND, reason=Reason.QUEUED),
        let_an_ended_attempt_hold_the_work,
    ],
    "no_write_by_a_replaced_attempt": [
        log_again("attempt", "flawed"),
        log_again("verification", "pass"),
        drop_line("attempt", "lost"),
    ],
    "one_live_round": [edit("works", DECLINED, reason=Reason.REVIEW)],
    "each_round_has_its_own_ask": [lambda d: edit("works", SECOND_ROUND, ask=d.works[0].ask)(d)],
    "retries_continue_the_work": [
        edit("attempts", ACCEPTED, number=1),
        edit("attempts", ACCEPTED, epoch=3),
    ],
    "names_equal_their_derivation": [
        edit("works", DECLINED, branch="jobcard/1-000000000000"),
        edit("attempts", LOST, executor="another"),
        edit("verifications", GATE, verification_id="0" * 32),
        edit("effects", 0, slot="attempt-2"),
        swap_input_states,
    ],
    "effect_paths_are_legal": [
        drop_line("effect", "intended", "push"),
        edit_line("effect", "unknown", state="sending"),
    ],
    "doubt_ends_only_by_a_look_up": [
        drop_line("effect", "refused", "pull_request"),
        edit_line("effect", "refused", "pull_request", detail="pull_request: no longer wanted"),
    ],
    "committed_effects_are_not_repeated": [log_again("effect", "intended", "pull_request")],
    "open_effects_are_due": [forget_open_effects],
    "deferring_to_github_is_on_record": [
        drop_line("ruling", "pull_request_closed"),
        edit_line("effect", "committed", "push", actor="scheduler"),
    ],
    "pushes_only_extend_the_branch": [edit_request("push", expected=OTHER_COMMIT)],
    "verdicts_name_what_their_attempt_made": [
        edit("verifications", PASSING, artifact_version=OTHER_COMMIT),
        edit("verifications", PASSING, input_state_id="0" * 32),
    ],
    "success_rests_on_passing_verdicts": [
        edit("verifications", PASSING, verdict=Verdict.INDETERMINATE),
        edit("verifications", PASSING, artifact_version=OTHER_COMMIT),
        edit("verifications", GATE, verdict=Verdict.FAIL),
    ],
    "only_accepted_artifacts_are_published": [
        edit_request("push", commit=OTHER_COMMIT),
        edit_request("ready", commit=OTHER_COMMIT),
        edit_line("effect", "intended", "pull_request", input_state_id="0" * 32),
        edit_line("work", "owned", "publishing", input_state_id="0" * 32),
        drop_line("attempt", "success"),
    ],
    "pushes_have_their_approval": [edit_line("approval", "approved", detail=OTHER_COMMIT)],
    "only_a_failing_verdict_blames_the_code": [
        edit("verifications", FAILING, verdict=Verdict.INDETERMINATE),
        edit("attempts", INTERRUPTED, state=AttemptState.FLAWED, cause=Cause.VERIFY_FAILED),
    ],
    "only_rejections_exhaust_the_budget": [
        edit("works", DECLINED, reason=Reason.ATTEMPTS_EXHAUSTED)
    ],
    "queued_work_can_be_claimed": [
        edit("works", SECOND_ROUND, reason=Reason.QUEUED, input_state_id=None)
    ],
    "age_counts_from_the_last_move": [lambda d: edit("works", DECLINED, since=d.now)(d)],
    "only_live_attempts_have_a_lease": [
        without(leases={}),
        lambda d: replace(d, leases={each.attempt_id: d.now for each in d.attempts}),
    ],
    "candidates_are_stored": [without(artifacts=())],
    "a_stored_candidate_is_not_paid_for_twice": [pay_again],
    "records_match_the_log": [
        drop_line("work", "cancelled"),
        drop_line("attempt", "lost"),
        drop_line("verification", "fail"),
        edit("effects", 0, state=EffectState.UNKNOWN),
    ],
    "events_name_their_cause": [
        edit_line("work", "owned", actor=""),
        edit_line("attempt", "success", input_state_id=None),
        edit_line("effect", "committed", "push", detail="push"),
    ],
}


def test_an_eventful_history_breaks_no_contract(history):
    causes = ["lease_expired", "verify_failed", "infrastructure", "accepted", None]
    assert [attempt.cause for attempt in history.attempts] == causes
    assert [work.reason for work in history.works] == ["declined", "working"]
    assert violations(history) == []


@pytest.mark.parametrize("check", CHECKS)
def test_each_check_fails_on_records_corrupted_in_its_way(history, check):
    for number, corrupt in enumerate(CORRUPTIONS[check], 1):
        failed = {each.check for each in violations(corrupt(history))}
        assert check in failed, f"corruption {number} went unnoticed"


def test_every_contract_has_a_check():
    assert {check.contract for check in CHECKS.values()} == {f"I{n}" for n in range(1, 12)}


def test_the_docs_explain_every_check():
    page = (Path(__file__).parents[1] / "docs/audit.md").read_text()
    assert [name for name, c in CHECKS.items() if f"| {c.contract} | `{name}` |" not in page] == []


def test_the_reasons_that_need_a_ruling_are_those_that_authority_gives():
    rulings = protocols.load("authority")["rulings"].values()
    assert {ruling["then"] for ruling in rulings if "then" in ruling} == RULED_REASONS
