"""The key, what a statement says, and what `jobcard attestation verify` makes of a file."""

import base64
import json
from dataclasses import replace

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from adapters.attestations import keys
from adapters.attestations.attestor import SigningAttestor
from adapters.attestations.envelopes import seal
from bot.cli.attestations import signing_key, verify
from bot.cli.errors import UsageError
from bot.domain.artifacts import Artifact
from bot.domain.config import Config
from bot.domain.inputs import Carry, Manifest, Purpose, Task
from bot.domain.lifecycles import AttemptState
from bot.domain.records import NO_AGENT, Attempt

KEY, OTHER_KEY = Ed25519PrivateKey.generate(), Ed25519PrivateKey.generate()
COMMIT, TREE, BASE, UPSTREAM = (digit * 40 for digit in "abcd")
MANIFEST = Manifest(7, BASE, Task("Title", "Text", is_from_outsider=False), Config())
ATTEMPT = Attempt("a1", "w1", 1, 1, "ask", "i1", "host-1", "codex", AttemptState.VERIFYING, 0)


def attest(key=KEY, manifest=MANIFEST, models=(), attempt=ATTEMPT):
    artifact = Artifact(COMMIT, TREE, BASE, b"", merged=UPSTREAM)
    attestor = SigningAttestor(key, "github.com", "12")
    return attestor.attest("demo/project", attempt, manifest, artifact, [], models)


def payload_of(envelope):
    return base64.b64decode(json.loads(envelope)["payload"])


def definition_in(envelope):
    return json.loads(payload_of(envelope))["predicate"]["buildDefinition"]


def changed(**fields):
    return json.dumps(json.loads(attest()) | fields)


def rsa_key(p, q, e=65537):
    d = rsa.rsa_recover_private_exponent(e, p, q)
    parts = (rsa.rsa_crt_dmp1(d, p), rsa.rsa_crt_dmq1(d, q), rsa.rsa_crt_iqmp(p, q))
    numbers = rsa.RSAPrivateNumbers(p, q, d, *parts, rsa.RSAPublicNumbers(e, p * q))
    return numbers.private_key(unsafe_skip_rsa_key_validation=True)


@pytest.fixture
def check(tmp_path):
    async def check(text, *, trusted=(KEY,), commit=None):
        (file := tmp_path / "attestation.json").write_text(text)
        pems = [tmp_path / f"{place}.pub" for place in range(len(trusted))]
        for pem, key in zip(pems, trusted, strict=True):
            pem.write_text(keys.as_pem(key.public_key()) if key else "ssh-ed25519 AAAA")
        await verify(file, pems, commit, as_json=True)

    return check


def test_the_derived_key_depends_on_the_apps_key_alone_and_never_changes():
    p, q, another = 2**521 - 1, 2**607 - 1, 2**1279 - 1

    def derived(*primes):
        return keys.key_id(signing_key(None, rsa_key(*primes)).public_key())

    assert derived(p, q) == derived(q, p) != derived(p, another)
    assert derived(p, q).startswith("08344169ffdc90cc")


def test_a_key_file_takes_the_derived_keys_place(tmp_path, app_key):
    file = tmp_path / "key.pem"
    with pytest.raises(UsageError, match="JOBCARD_ATTESTATION_KEY_FILE cannot be read"):
        signing_key(file, None)
    file.write_text(app_key)
    with pytest.raises(UsageError, match="is not an unencrypted Ed25519 private key"):
        signing_key(file, None)

    file.write_bytes(KEY.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))

    assert signing_key(file, None).public_key() == KEY.public_key()


def test_it_names_every_source_and_the_models_but_no_path():
    manifest = MANIFEST.but(carries=Carry(source="e" * 40, since=BASE))
    models = ["vendor/model-1.5", "/srv/models/own.gguf"]
    definition = definition_in(attest(manifest=manifest, models=models))

    sources = {e["name"]: e["digest"]["gitCommit"] for e in definition["resolvedDependencies"]}
    assert sources == {"base": BASE, "merged": UPSTREAM, "carried": "e" * 40}
    named, hashed = definition["internalParameters"]["models"]
    assert (named, hashed[:7]) == ("vendor/model-1.5", "sha256:")


def test_a_merge_does_not_name_the_change_that_is_to_follow_it():
    manifest = MANIFEST.but(merges=UPSTREAM, default_commit=UPSTREAM, carries=Carry("e" * 40, BASE))

    sources = definition_in(attest(manifest=manifest))["resolvedDependencies"]

    assert [each["name"] for each in sources] == ["base", "merged", "target branch"]


def test_a_commit_that_was_found_on_the_branch_is_credited_to_no_agent():
    manifest = MANIFEST.but(adopts=COMMIT, purpose=Purpose.ADOPT)
    envelope = attest(manifest=manifest, models=["model"], attempt=replace(ATTEMPT, agent=NO_AGENT))

    made = definition_in(envelope)["internalParameters"]
    assert (made["purpose"], made.get("agent"), made["models"]) == ("adopt", None, [])


async def test_after_a_rotation_either_key_will_do(check, capsys):
    await check(attest(), trusted=(OTHER_KEY, KEY), commit=COMMIT.upper())

    said = json.loads(capsys.readouterr().out)
    assert (said["verified"], said["commit"]) == (True, COMMIT)
    assert said["key_id"] == keys.key_id(KEY.public_key())
    assert said["statement"] == json.loads(payload_of(attest()))


ALTERED = base64.b64encode(payload_of(attest()).replace(b"codex", b"other")).decode()
REFUSED = {
    "altered after signing": (changed(payload=ALTERED), {}),
    "not signed with any key that was given": (attest(OTHER_KEY), {}),
    f"about commit {COMMIT}, not {BASE}": (attest(), {"commit": BASE}),
    "must be a whole commit id": (attest(), {"commit": COMMIT[:12]}),
    "not an Ed25519 public key": (attest(), {"trusted": [None]}),
    "payloadType is not": (changed(payloadType="text/plain"), {}),
    "signatures: List should have at least 1": (changed(signatures=[]), {}),
    "payload: Data should be valid base64": (changed(payload="?"), {}),
    "not one of Jobcard's statements": (seal(b"{}", KEY), {}),
    "not a DSSE envelope .Invalid JSON": ("[" * 100_000, {}),
    "over the limit of 1,048,576 bytes": (attest() + " " * 2**20, {}),
}


@pytest.mark.parametrize("why", REFUSED)
async def test_verify_says_why_it_refuses(check, capsys, why):
    text, options = REFUSED[why]

    with pytest.raises(UsageError, match=why) as refusal:
        await check(text, **options)

    assert json.loads(capsys.readouterr().out) == {"verified": False, "error": str(refusal.value)}
