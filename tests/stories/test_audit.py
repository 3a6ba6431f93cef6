"""`jobcard audit` tells an issue's history from the ledger alone, and changes nothing in it."""

import json

import pytest
from sqlalchemy import select, update

from bot.cli.audit import audit
from bot.cli.errors import UsageError
from bot.domain import sending
from bot.ledger import attempts, dossiers, tables

ALWAYS_OPEN = ("issue_identity", "github_now")


@pytest.fixture
def new_database(new_database, monkeypatch):
    """The command finds the world's newest ledger through the environment."""

    def make():
        url = new_database()
        monkeypatch.setenv("DATABASE_URL", url)
        return url

    return make


@pytest.fixture
def audited(capsys):
    async def run(*, failing=None, as_json=True):
        capsys.readouterr()
        if failing:
            with pytest.raises(UsageError, match=failing):
                await audit("demo/project#1", None, as_json)
        else:
            await audit("demo/project#1", None, as_json)
        printed = capsys.readouterr().out
        return json.loads(printed) if as_json else printed

    return run


def topics(report):
    return {unknown["topic"] for unknown in report["unobservable_assumptions"]}


def logged(trial):
    return [(event["kind"], event["state"]) for event in trial["events"]]


async def every_row(ledger):
    async with ledger.transaction() as tx:
        return [(await tx.execute(select(each))).all() for each in tables.metadata.sorted_tables]


async def test_an_audit_follows_merged_work_from_its_label_and_changes_nothing(world, audited):
    await world.start()
    pull_request = await world.reach_review()
    await world.maintainer.merge(pull_request["number"])
    await world.settle()
    rows, requests = await every_row(world.ledger), len(world.github.exchanges)

    report = await audited()

    assert (await every_row(world.ledger), len(world.github.exchanges)) == (rows, requests)
    assert report["violations"] == []
    moves = [line["state"] for line in report["timeline"] if line["kind"] == "work"]
    assert (moves[0], moves[-1]) == ("accepted", "completed")
    identities, head = report["identity_map"], pull_request["head"]
    assert identities["work_id"][0]["branch"] == head["ref"]
    artifacts = [each["value"] for each in identities["artifact_version"]]
    assert len(artifacts) == 1, "the signed twin has replaced its draft"
    assert head["sha"] in artifacts
    assert {each["artifact_version"] for each in identities["verification_id"]} == {head["sha"]}
    on_pull_requests = report["authority_map"]["facts"]["pull_requests"]
    assert (on_pull_requests["authority"], on_pull_requests["recorded"]) == ("github", "#2")
    assert "pull_request_merged" in on_pull_requests["rulings"][0]
    (opening,) = report["effect_contract"]["pull_request"]["effects"]
    assert (opening["sends"], opening["doubts"], opening["remote_id"]) == (1, 0, 2)
    assert topics(report) == {"agent_run", "meaning_of_a_pass", "ci_results", "body_edited"} | {
        *ALWAYS_OPEN
    }

    late, lost = report["fault_injection"]["trials"]
    assert logged(late) == [("refusal", "replaced_attempt")]
    assert late["resulting_state"] == {"attempt": "success", "work": "completed"}
    assert [state for _, state in logged(lost)] == ["intended", "sending", "unknown", "committed"]
    assert {event["effect_id"] for event in lost["events"]} == {opening["effect_id"]}


async def test_a_rough_history_leaves_other_questions_open(world, audited):
    await world.start("checks: {required: [test]}")
    await world.label_issue(world.process.worker)
    stalled = await world.process.worker.claim()
    world.faults.lose_reply("POST", "*/pulls")
    world.faults.fail("POST", "*/check-runs")
    await world.restart()
    await world.wait(130)

    report = await audited()
    assert topics(report) >= {"worker_lost", "reply_lost", "write_given_up", "no_verify_commands"}
    assert "meaning_of_a_pass" not in topics(report)
    (refusal,) = report["fault_injection"]["trials"][0]["events"]
    assert (refusal["state"], refusal["attempt_id"]) == ("old_epoch", stalled.attempt.attempt_id)
    assert report["authority_map"]["refused_writes"] == []

    assert not await world.process.worker.heartbeat(stalled)
    report = await audited()
    assert topics(report) & {"worker_lost", "worker_stalled"} == {"worker_stalled"}
    assert [each["detail"] for each in report["authority_map"]["refused_writes"]] == ["heartbeat"]


async def test_a_new_ledger_admits_that_it_did_not_see_the_branch_made(world, audited):
    await world.start()
    await world.label_issue()
    await world.lose_the_ledger()
    await world.wait(61)

    report = await audited()
    assert topics(report) >= {"ledger_lost", "adopted_branch"}
    assert "agent_run" not in topics(report)


async def test_work_can_be_audited_before_during_and_without_an_attempt(world, audited):
    await world.start("verfy: true")
    worker = world.process.worker
    await world.label_issue()
    blocked = await audited()
    await world.say("/jobcard stop")
    cancelled = await audited()
    await world.maintainer.commit_file(".github/jobcard.yml", "verify: true\n")
    await world.maintainer.comment(world.number, "/jobcard retry")
    await world.settle(worker)
    queued = await audited()
    held = await worker.claim()
    running = await audited()

    for report in (blocked, cancelled, queued, running):
        late, _ = report["fault_injection"]["trials"]
        assert logged(late)[-2:] == [("attempt", "lost"), ("refusal", "replaced_attempt")]
    assert queued["identity_map"]["attempt_id"] == []
    assert "not_started" in topics(queued) - topics(running)
    assert running["authority_map"]["may_write"] == held.attempt.attempt_id
    assert await worker.heartbeat(held)


async def test_without_its_guards_the_ledger_fails_the_injected_faults(world, audited, monkeypatch):
    await world.start()
    await world.label_issue(world.process.worker)
    monkeypatch.setattr(attempts, "FENCED_WRITE", attempts.write_if(attempts.IS_CURRENT_EPOCH))
    monkeypatch.setattr(
        sending, "in_doubt", lambda effect, reply, now: sending.unsent(effect, reply, None, now)
    )

    injection = (await audited(failing="did not hold"))["fault_injection"]

    late, lost = injection["trials"]
    assert (injection["held"], late["held"], lost["held"]) == (False, False, False)
    assert late["resulting_state"]["attempt"] == "success"
    assert any("no_write_by_a_replaced_attempt" in breach for breach in late["breaches"])
    assert lost["resulting_state"]["sends"] > 1


async def test_records_that_were_tampered_with_fail_the_audit_until_mended(world, audited):
    async def point_the_verdicts_at(commit):
        async with world.ledger.transaction() as tx:
            await tx.execute(update(tables.verifications).values(artifact_version=commit))

    await world.start()
    await world.label_issue()
    await point_the_verdicts_at("f" * 40)

    printed = await audited(failing="demo/project#1 break I7, I11", as_json=False)
    assert "I7 success_rests_on_passing_verdicts" in printed

    await point_the_verdicts_at((await world.pull_request())["head"]["sha"])
    assert "checks pass" in await audited(as_json=False)


async def test_the_text_fits_a_terminal_and_foreign_words_stay_words(world, audited):
    await world.start()
    await world.label_issue(title="\x1b]0;owned\x07 [bold]Loud[/] \u202e" + "x" * 150)

    printed = await audited(as_json=False)

    assert max(map(len, printed.splitlines())) <= 80
    assert printed.replace("\n", "").isprintable()
    assert "[bold]Loud[/]" in printed
    assert "late_completion: I2, I3 held" in printed


async def test_each_issues_dossier_holds_its_own_records_only(world):
    await world.start()
    await world.label_issue()
    await world.label_issue(title="Another", body="Also 42.")

    async with world.ledger.transaction() as tx:
        first, second = [each for each in await dossiers.load_all(tx) if each.works]
        assert second == await dossiers.load(tx, world.key)
    assert len(first.attempts) == len(first.manifests) == 1
    assert len(first.artifacts) == 1, "the signed twin has replaced its draft"
    assert not [each for each in first.verifications if each in second.verifications]
    with pytest.raises(UsageError, match="no work on demo/project#99"):
        await audit("demo/project#99", None, as_json=True)
