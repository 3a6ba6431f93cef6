"""Commits show as Verified, and each comes with a signed statement of how it was made."""

import base64
import hashlib
import json
import re

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_public_key
from google.protobuf import json_format
from in_toto_attestation.predicates.provenance.v1.provenance_pb2 import Provenance
from in_toto_attestation.v1 import statement_pb2
from in_toto_attestation.v1.statement import Statement
from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import VerificationError
from securesystemslib.signer import SSlibKey

from bot.services.leases import Lease
from lab.install import app_settings
from lab.model import ScriptedModel
from tests.stories.test_budgets import CALL
from tests.stories.test_budgets import start as start_with_model
from tests.support.processes import jobcard
from tests.support.world import BOT, CONFIG, FIXES


async def published_commit(world):
    sha = (await world.pull_request())["head"]["sha"]
    return await world.maintainer.request("GET", f"git/commits/{sha}")


async def attestation_on(world, sha):
    (run,) = [each for each in await world.maintainer.check_runs(sha) if each["name"] == "Jobcard"]
    return re.search(r"```json\n(.*)\n```", run["output"]["summary"])[1]


async def test_the_commit_that_is_approved_is_the_signed_one_and_others_can_check_its_origin(
    world, new_database, tmp_path
):
    await world.start(config=f"{CONFIG}approval: always\n")
    base = world.repository.tip("main")
    await world.label_issue(title="The answer is wrong", body="Rosebud says it should be 42.")
    assert world.branches == []
    await world.say(approval := re.search(r"/jobcard approve \w+", await world.card())[0])

    commit, snapshot = await published_commit(world), await world.snapshot()
    assert commit["sha"].startswith(approval.split()[-1])
    assert commit["verification"]["verified"]
    assert (commit["author"]["name"], commit["committer"]["name"]) == (BOT, "GitHub")
    assert {each.artifact_version for each in snapshot.verifications} == {commit["sha"]}

    # The operator publishes the key. The attestation comes from the pull request.
    operator = app_settings(world.github, tmp_path / "app.pem")
    _, printed, _ = await jobcard("attestation", "key", "--json", **operator)
    public = json.loads(printed)
    key = SSlibKey.from_crypto(load_pem_public_key(public["public_key"].encode()), public["key_id"])
    text = await attestation_on(world, commit["sha"])
    envelope = Envelope.from_dict(json.loads(text))
    assert envelope.verify([key], threshold=1) == {key.keyid: key}

    # These parsers refuse any field that in-toto and SLSA do not define.
    parsed = json_format.Parse(envelope.payload, statement_pb2.Statement())
    Statement.copy_from_pb(parsed).validate()
    provenance = json_format.ParseDict(json_format.MessageToDict(parsed.predicate), Provenance())
    definition, details = provenance.build_definition, provenance.run_details
    (attempt,), task = snapshot.attempts, snapshot.manifest.task
    assert parsed.subject[0].digest == {
        "gitCommit": commit["sha"],
        "gitTree": commit["tree"]["sha"],
    }
    assert [each.digest["gitCommit"] for each in definition.resolved_dependencies] == [base]
    asked, made = definition.external_parameters, definition.internal_parameters
    assert (asked["repository"], asked["inputStateId"]) == ("demo/project", attempt.input_state_id)
    assert (
        asked["taskSha256"] == hashlib.sha256(f"{task.title}\n\n{task.text}".encode()).hexdigest()
    )
    assert (made["workId"], made["agent"]) == (attempt.work_id, "command")
    assert details.metadata.invocation_id == attempt.attempt_id
    assert {
        (each.name, each.annotations["verificationId"], each.annotations["verdict"])
        for each in details.byproducts
    } == {(each.verifier, each.verification_id, each.verdict) for each in snapshot.verifications}
    for private in ("Rosebud", "answer", str(tmp_path), "ghs_"):
        assert private.encode() not in envelope.payload

    altered = envelope.payload.replace(commit["sha"].encode(), base.encode())
    forged = {**json.loads(text), "payload": base64.b64encode(altered).decode()}
    with pytest.raises(VerificationError):
        Envelope.from_dict(forged).verify([key], threshold=1)

    issue, ledger = f"demo/project#{world.number}", {"DATABASE_URL": new_database.urls[0]}
    _, shown, _ = await jobcard("attestation", "show", issue, **ledger)
    assert shown == f"{text}\n"
    (file := tmp_path / "attestation.json").write_text(shown)
    (pem := tmp_path / "jobcard.pub").write_text(public["public_key"])
    code, said, _ = await jobcard(
        "attestation", "verify", file, "--key", pem, "--commit", commit["sha"]
    )
    assert code == 0
    assert "verify: pass" in said


async def test_writes_that_the_ledger_took_but_did_not_answer_can_be_repeated(world, monkeypatch):
    async def twice(lease, write):
        await write()
        return await write()

    monkeypatch.setattr(Lease, "outlast", twice)
    await world.start()
    await world.reach_review()

    assert (await published_commit(world))["verification"]["verified"]
    assert await world.causes() == ["accepted"]


async def test_a_lost_reply_while_signing_costs_no_second_run_of_the_agent(world):
    world.faults.lose_reply("POST", "*/git/commits", status=502)
    async with ScriptedModel() as model:
        await start_with_model(world, model, f"{CALL}; {FIXES}")
        await world.label_issue()
    assert world.branches == []

    await world.wait(10)

    commit = await published_commit(world)
    assert commit["verification"]["verified"]
    assert await world.causes() == ["infrastructure", "accepted"]
    assert len(world.tasks) == 1
    envelope = Envelope.from_dict(json.loads(await attestation_on(world, commit["sha"])))
    made = json.loads(envelope.payload)["predicate"]["buildDefinition"]["internalParameters"]
    assert (made["agent"], made["models"]) == ("command", ["house"])


async def test_when_signing_keeps_failing_the_commit_goes_out_unsigned_and_the_card_says_so(world):
    await world.start()
    world.faults.fail("POST", "*/git/trees", status=502, times=None)
    await world.label_issue()

    await world.wait(320)

    commit = await published_commit(world)
    assert commit["verification"]["reason"] == "unsigned"
    assert "does not show as Verified. GitHub kept failing" in await world.card()
    assert await attestation_on(world, commit["sha"])
    assert len(world.tasks) == 1


async def test_a_change_that_was_replayed_still_names_the_agent_that_wrote_it(world):
    await world.start()
    world.while_agent_works = lambda: world.maintainer.commit_file("other.txt", "x\n")
    await world.label_issue()

    envelope = json.loads(await attestation_on(world, (await published_commit(world))["sha"]))
    definition = json.loads(base64.b64decode(envelope["payload"]))["predicate"]["buildDefinition"]
    assert await world.causes() == ["accepted", "accepted"]
    assert definition["internalParameters"]["agent"] == "command"
