"""Eventful histories pass every check, and each check fails when one is corrupted its way."""

import json
from dataclasses import asdict, replace
from pathlib import Path

import pytest

import protocols
from bot.cli.settings import Settings
from bot.cli.wiring import make_rules
from bot.domain.audit.report import compile_report
from bot.domain.audit.text import as_text
from bot.domain.audit.unknowns import unobservable_assumptions
from bot.domain.inputs import Carry
from bot.domain.invariants import CHECKS, violations
from bot.domain.invariants.attribution import RULED_REASONS
from bot.domain.lifecycles import AttemptState, Cause, EffectState, Reason, Verdict
from bot.domain.stages import FIX_STAGE
from bot.services.injection import inject_faults
from tests.support.corruptions import (
    drop_line,
    edit,
    edit_config,
    edit_line,
    edit_manifest,
    edit_request,
    edit_verdict,
    line_of,
    log_again,
    together,
    without,
)
from tests.support.histories import (
    ACCEPTED,
    FIXED,
    INTERRUPTED,
    LOST,
    MENDED,
    REFRESHED,
    REJECTED,
    REPAIRED,
    REPLAYED,
    REPRODUCED,
    SENT_BACK,
    TRIAGED,
    mishaps,
    pipeline,
    record,
)

OTHER_COMMIT = "f" * 40
DECLINED, SECOND_ROUND = range(2)
KINDS = ("fix", "triage", "review", "backport:stable")


@pytest.fixture(scope="module")
def history(tmp_path_factory, app_key):
    return record(mishaps, tmp_path_factory.mktemp("mishaps"), app_key)["fix"]


@pytest.fixture(scope="module")
def kinds(tmp_path_factory, app_key):
    return record(pipeline, tmp_path_factory.mktemp("pipeline"), app_key)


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


def add_an_indeterminate_proof(dossier):
    proof = replace(dossier.verifications[FAILING], verifier="proof", verdict=Verdict.INDETERMINATE)
    return replace(dossier, verifications=(*dossier.verifications, proof))


def replay_twice_more(dossier):
    for step in "ab":
        last = dossier.attempts[REPLAYED if step == "a" else -1]
        manifest = dossier.manifests[last.input_state_id]
        manifest = manifest.but(carries=Carry(last.artifact_version, manifest.commit))
        again = replace(last, input_state_id=manifest.input_state_id, artifact_version=step * 40)
        manifests = {**dossier.manifests, manifest.input_state_id: manifest}
        dossier = replace(dossier, attempts=(*dossier.attempts, again), manifests=manifests)
    return dossier


def attempt_again(place):
    return lambda d: replace(d, attempts=(*d.attempts, d.attempts[place]))


def forget_second_parents(dossier):
    return replace(dossier, artifacts=tuple(replace(a, merged=None) for a in dossier.artifacts))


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
        edit_config("proof", required=True),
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
        edit("attempts", INTERRUPTED, state=AttemptState.FLAWED, cause=Cause.OUTDATED),
        edit("verifications", FAILING, verifier="proof"),
        together(add_an_indeterminate_proof, edit_config("proof", required=True)),
    ],
    "only_rejections_exhaust_the_budget": [
        edit("works", DECLINED, reason=Reason.ATTEMPTS_EXHAUSTED),
        edit("works", DECLINED, reason=Reason.NO_ANSWER),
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
# Of the fix in the history with a pipeline.
LATER_CORRUPTIONS = {
    "repairs_stay_within_the_budget": [edit_config("budget", attempts=1)],
    "replays_are_bounded": [replay_twice_more],
    "reruns_are_bounded": [edit_request("rerun", attempt=2), edit_config("checks", reruns=0)],
    "names_equal_their_derivation": [
        edit_request("branch_deletion", branch="main"),
        edit("works", 0, kind="triage"),
        edit("works", 0, kind="backport:stable", branch=""),
    ],
    "only_merged_branches_are_deleted": [edit("works", 0, reason=Reason.DECLINED)],
    "artifacts_have_the_parents_that_their_inputs_name": [
        forget_second_parents,
        edit_manifest(REFRESHED, merges=OTHER_COMMIT),
        edit_manifest(REPAIRED, commit=OTHER_COMMIT),
    ],
    "success_rests_on_passing_verdicts": [
        edit_verdict(FIXED, "proof", verdict=Verdict.INDETERMINATE),
        edit_verdict(REPRODUCED, "reproduce", verdict=Verdict.FAIL),
    ],
    "each_stage_gives_only_its_own_result": [
        edit("attempts", TRIAGED, artifact_version=OTHER_COMMIT),
        edit("attempts", TRIAGED, stage="deploy"),
        edit("attempts", REPRODUCED, cause=Cause.ACCEPTED),
        edit("attempts", FIXED, cause=Cause.ANSWERED),
        edit("works", 0, branch=""),
    ],
    "no_stage_is_skipped_on_the_way_to_a_push": [
        edit_manifest(REPLAYED, stages=(replace(FIX_STAGE, name="tidy"), FIX_STAGE))
    ],
    "reviews_and_labels_rest_on_an_answer": [
        edit_request("labels", labels=("bug", "jobcard")),
        edit_config("triage", labels=()),
        edit("attempts", TRIAGED, cause=Cause.MALFORMED),
    ],
    "only_a_failed_check_starts_a_repair": [edit_line("ci", "failed", state="cancelled")],
    "finished_stages_are_not_repeated": [
        attempt_again(TRIAGED),
        attempt_again(REPAIRED),
        # The review had used up its one sending back.
        attempt_again(MENDED),
        edit("attempts", SENT_BACK, answer={"send_back": False}),
    ],
}


def failed_checks(dossier):
    return {each.check for each in violations(dossier)}


def test_a_history_of_mishaps_breaks_no_contract(history):
    causes = ["lease_expired", "verify_failed", "infrastructure", "accepted", None]
    assert [attempt.cause for attempt in history.attempts] == causes
    assert [work.reason for work in history.works] == ["declined", "working"]
    assert violations(history) == []


def test_a_history_of_stages_and_follow_ups_breaks_no_contract(kinds):
    stages = ["triage", "reproduce", "fix", "review", "fix", "review", "fix", "fix", "fix"]
    attempts = kinds["fix"].attempts
    assert [each.stage for each in attempts] == stages
    assert [each.purpose for each in attempts[REPLAYED:]] == ["task", "repair", "refresh"]
    assert [kinds[kind].works[-1].reason for kind in KINDS] == ["merged", "done", "done", "checks"]
    assert [violation for each in kinds.values() for violation in violations(each)] == []


def test_each_check_fails_on_records_corrupted_in_its_way(history, kinds):
    assert {*CORRUPTIONS, *LATER_CORRUPTIONS} == set(CHECKS)
    unnoticed = [
        (check, number)
        for sound, table in ((history, CORRUPTIONS), (kinds["fix"], LATER_CORRUPTIONS))
        for check, corruptions in table.items()
        for number, corrupt in enumerate(corruptions, 1)
        if check not in failed_checks(corrupt(sound))
    ]
    assert unnoticed == []


def test_a_review_of_a_commit_that_was_not_read_is_noticed(kinds):
    corrupt = edit_request("review", commit=OTHER_COMMIT)
    assert failed_checks(corrupt(kinds["review"])) == {"reviews_and_labels_rest_on_an_answer"}


def test_a_proof_that_is_not_required_cannot_excuse_a_failing_verify(history):
    failed = failed_checks(add_an_indeterminate_proof(history))
    assert "only_a_failing_verdict_blames_the_code" not in failed


@pytest.mark.parametrize(
    ("kind", "repeated", "topics"),
    [
        ("fix", "pull_request", {"agents_answer", "meaning_of_a_proof", "body_edited"}),
        ("triage", "comment", {"agents_answer"}),
        ("review", "review", {"agents_answer"}),
        ("backport:stable", "pull_request", {"meaning_of_a_proof"}),
    ],
)
async def test_each_kind_of_work_can_be_audited(kinds, kind, repeated, topics):
    dossier, rules = kinds[kind], make_rules(Settings.model_construct())

    report = compile_report(dossier, rules, await inject_faults(dossier, rules))

    assert report.fault_injection.held
    assert report.fault_injection.trials[1].events[0].detail == repeated
    found = {each.topic for each in report.unobservable_assumptions}
    assert found & {"agents_answer", "meaning_of_a_proof", "body_edited"} == topics
    assert json.loads(json.dumps(asdict(report)))["kind"] == kind
    assert f"({kind})" in as_text(report).splitlines()[0]


def test_no_agent_is_asked_about_where_a_change_was_only_carried_over(kinds):
    fix = kinds["fix"]
    runs = [each.question for each in unobservable_assumptions(fix) if each.topic == "agent_run"]
    without_a_run = [each for each in fix.attempts if each.attempt_id not in "".join(runs)]
    assert without_a_run == [fix.attempts[REPLAYED]]


def test_every_contract_has_a_check():
    assert {check.contract for check in CHECKS.values()} == {f"I{n}" for n in range(1, 12)}


def test_the_docs_explain_every_check():
    page = (Path(__file__).parents[1] / "docs/audit.md").read_text()
    assert [name for name, c in CHECKS.items() if f"| {c.contract} | `{name}` |" not in page] == []


def test_the_reasons_that_need_a_ruling_are_those_that_authority_gives():
    rulings = protocols.load("authority")["rulings"].values()
    assert {ruling["then"] for ruling in rulings if "then" in ruling} == RULED_REASONS
